"""scikit-learn's text clustering, as a skilled user would set it up."""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.feature_extraction.text import TfidfVectorizer


def vectorize(texts: Iterable[str]) -> sparse.csr_matrix:
    vectorizer = TfidfVectorizer(stop_words="english", min_df=3, max_df=0.5, sublinear_tf=True, dtype=np.float32)
    return vectorizer.fit_transform(texts)


def fit(vectors: sparse.csr_matrix | np.ndarray, k: int, minibatch: bool, seed: int) -> np.ndarray:
    if minibatch:
        return MiniBatchKMeans(k, batch_size=4096, max_iter=20, n_init=1, random_state=seed).fit_predict(vectors)
    return KMeans(k, max_iter=20, n_init=1, random_state=seed).fit_predict(vectors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("output", type=Path)
    parser.add_argument("-k", type=int, required=True)
    parser.add_argument("--minibatch", action="store_true")
    args = parser.parse_args()

    table = pq.read_table(args.corpus, columns=["id", "text"])
    texts = (text for chunk in table["text"].chunks for text in chunk.to_pylist())
    clusters = fit(vectorize(texts), args.k, args.minibatch, seed=0)
    (args.output / "documents").mkdir(parents=True)
    pq.write_table(pa.table({"id": table["id"], "cluster": clusters}), args.output / "documents" / "part-0.parquet")


if __name__ == "__main__":
    main()
