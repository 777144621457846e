"""The search for a good clustering of the sample."""

import numpy as np
from scipy.sparse import csr_matrix

from docclust_spark.clustering.corpus import Corpus, Vectors
from docclust_spark.clustering.methods.damped import Damped
from docclust_spark.clustering.spectral import dense_kmeans, embed, spread_out, unit
from docclust_spark.clustering.splitting import fill_empty
from docclust_spark.clustering.sums import Totals, unit_rows
from docclust_spark.settings.clustering import ClusteringSettings


def search(
    corpus: Corpus, sample: Vectors, settings: ClusteringSettings, seeds: csr_matrix | None
) -> tuple[np.ndarray, list[dict]]:
    """Each sample document's cluster, the seeded ones first, and the candidates that were tried."""
    rng, matrix = np.random.default_rng(settings.seed), sample.matrix
    seeded = 0 if seeds is None else seeds.shape[0]
    k = max(
        seeded, min(len(sample), min(20, int((len(sample) / 2) ** 0.5) or 1) if settings.k == "auto" else settings.k)
    )
    clusters = np.full(len(sample), -1, np.int32)
    if seeds is not None:
        clusters = Damped.from_totals(Totals(seeds, np.ones(seeded))).nearest(matrix).cluster
        clusters = fill_empty(matrix, clusters, np.arange(seeded, k))
    elif settings.start == "spectral":
        clusters = dense_kmeans(unit(embed(matrix, min(2 * k, 128), rng)), k, rng)
    else:
        rows = rng.permutation(len(sample))[:k] if settings.start == "random" else spread_out(unit_rows(matrix), k, rng)
        clusters[rows] = np.arange(k)
    if settings.method == "damped":
        for _ in range(12):
            clusters = Damped.from_totals(Totals.of(matrix, clusters, k)).choose(sample, clusters).cluster
    return fill_empty(matrix, clusters, np.setdiff1d(np.arange(seeded, k), clusters)), []
