"""MLlib's text clustering pipeline, as a skilled user would set it up."""

import argparse
import time
from pathlib import Path

from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.clustering import KMeans
from pyspark.ml.feature import IDF, CountVectorizer, Normalizer, RegexTokenizer, StopWordsRemover
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql


def fit(documents: DataFrame, k: int, distance: str, solver: str, seed: int) -> tuple[PipelineModel, DataFrame]:
    """The fitted pipeline and its assignments. Counts and vectors are cached, so the text is tokenized only twice."""
    counter = Pipeline(
        stages=[
            RegexTokenizer(inputCol="text", outputCol="tokens", pattern=r"\W+", minTokenLength=2),
            StopWordsRemover(inputCol="tokens", outputCol="words", locale="en_US"),
            CountVectorizer(inputCol="words", outputCol="counts", minDF=3, maxDF=0.5),
        ]
    ).fit(documents)
    counts = counter.transform(documents).select("id", "counts").cache()
    weigher = Pipeline(
        stages=[IDF(inputCol="counts", outputCol="weights"), Normalizer(inputCol="weights", outputCol="features")]
    ).fit(counts)
    vectors = weigher.transform(counts).select("id", "features")
    if distance == "cosine":  # KMeans fails on the cosine of a document with no terms
        vectors = vectors.where(sql.size(sql.unwrap_udt("features")["values"]) > 0)
    vectors = vectors.cache()
    kmeans = KMeans(k=k, maxIter=20, distanceMeasure=distance, solver=solver, seed=seed, predictionCol="cluster")
    model = kmeans.fit(vectors)
    return PipelineModel([*counter.stages, *weigher.stages, model]), model.transform(vectors)


def session(master: str) -> SparkSession:
    return SparkSession.builder.master(master).config("spark.driver.memory", "8g").getOrCreate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("output", type=Path)
    parser.add_argument("-k", type=int)
    parser.add_argument("--distance", default="euclidean")
    parser.add_argument("--solver", default="row")
    parser.add_argument("--master", default="local[*]")
    parser.add_argument("--save", action="store_true", help="also save the pipeline, and note how long that took")
    parser.add_argument("--load", help="transform with this saved pipeline instead of fitting one")
    args = parser.parse_args()

    spark = session(args.master)
    documents = spark.read.parquet(args.corpus)
    if args.load:
        assigned = PipelineModel.load(args.load).transform(documents)
    else:
        pipeline, assigned = fit(documents, args.k, args.distance, args.solver, seed=0)
    assigned.select("id", "cluster").write.parquet(str(args.output / "documents"))
    if args.save:
        started = time.perf_counter()
        pipeline.save(str(args.output / "pipeline"))
        (args.output / "untimed-seconds").write_text(str(time.perf_counter() - started))
    spark.stop()


if __name__ == "__main__":
    main()
