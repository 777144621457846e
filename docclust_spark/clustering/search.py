"""The search for a good clustering of the sample, which the passes over the corpus then only polish."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from docclust_spark.clustering.auto import choose_k
from docclust_spark.clustering.corpus import Corpus, Vectors
from docclust_spark.clustering.merging import BETWEEN_MERGES, TO_CONVERGE, merge_down, split_and_merge
from docclust_spark.clustering.refining import Partition, refine
from docclust_spark.clustering.seeding import find_anchors, grow
from docclust_spark.clustering.splitting import fill_empty
from docclust_spark.clustering.starts import MANY, first_clusters
from docclust_spark.clustering.sums import Totals
from docclust_spark.settings.clustering import ClusteringSettings

MOST_SURPLUS = 20
LIGHT_WORK = 4e7  # an iteration's multiply-adds, below which more restarts and rounds cost next to nothing
HEAVY_WORK = 2e8


class Start(NamedTuple):
    clusters: np.ndarray  # of each document of the sample, or -1
    origins: np.ndarray  # the seed of each cluster, or -1; seeded clusters come first
    candidates: list[dict[str, Any]]


def search(corpus: Corpus, sample: Vectors, settings: ClusteringSettings, seeds: csr_matrix | None) -> Start:
    """As many clusters as were asked for, if there are that many documents."""
    origins, anchors = np.empty(0, np.int64), None
    if seeds is not None and seeds.shape[0]:
        seeds = csr_matrix(seeds, dtype=np.float64)
        matched = find_anchors(sample, seeds).clusters
        origins = np.unique(matched[matched >= 0])
        anchors = find_anchors(sample, seeds[origins]) if len(origins) else None

    rows, linked = _linked(sample)
    k, candidates = choose_k(corpus, linked, settings.seed) if settings.k == "auto" else (settings.k, [])
    k = min(max(k, len(origins)), len(sample))
    clusters = np.full(len(sample), -1, np.int32)
    if settings.method != "damped" and settings.start != "spectral" and not anchors:
        clusters = first_clusters(sample.matrix, k, settings.start, np.random.default_rng(settings.seed))
    elif len(linked):
        clusters[rows] = _discover(corpus, linked, replace(settings, k=min(k, len(linked) // 2)))
    if anchors:
        clusters = grow(sample, anchors, clusters, None if settings.k == "auto" else k)
    if settings.k != "auto" or clusters.max() < 0:
        clusters = _complete(sample, clusters, k)
    further = int(clusters.max()) + 1 - len(origins)
    return Start(clusters, np.append(origins, np.full(further, -1)), candidates)


def _linked(sample: Vectors) -> tuple[np.ndarray, Vectors]:
    """The documents that share a term with another, and only the shared terms. The rest say nothing about topics."""
    shared = sample.matrix[:, np.bincount(sample.matrix.indices, minlength=sample.matrix.shape[1]) > 1]
    rows = np.flatnonzero(np.diff(shared.indptr))
    return rows, Vectors(shared, sample.keys)[rows]


def _discover(corpus: Corpus, sample: Vectors, settings: ClusteringSettings) -> np.ndarray:
    k = int(settings.k)
    if k == 1:
        return np.zeros(len(sample), np.int32)
    if settings.method != "damped":
        return first_clusters(sample.matrix, k, settings.start, np.random.default_rng(settings.seed))
    work = sample.matrix.nnz * (k + 40)  # leaving out and updating cost as much as 40 clusters
    restarts, rounds = (4, 3) if work < LIGHT_WORK else (2, 2) if work < HEAVY_WORK else (2, 0)
    tasks = [(k, settings.start, rounds, [settings.seed, run]) for run in range(restarts if k <= MANY else 1)]
    return max(corpus.map(_run, sample, tasks), key=lambda run: run[0])[1]


def _run(sample: Vectors, task: tuple[int, str, int, list[int]]) -> tuple[float, np.ndarray]:
    """One restart. It begins with too many clusters, so that no topic is missed, and merges what was cut in two."""
    k, start, rounds, seed = task
    rng = np.random.default_rng(seed)
    surplus = min(k // 2 + 1, MOST_SURPLUS, len(sample) - k) if k <= MANY else 0
    with threadpool_limits(1):
        partition = merge_down(
            refine(sample, first_clusters(sample.matrix, k + surplus, start, rng), 2 * BETWEEN_MERGES), k
        )
        if partition.k < k:
            clusters = fill_empty(sample.matrix, partition.clusters, np.arange(partition.k, k))
            partition = refine(sample, clusters, TO_CONVERGE if k <= MANY else 1)
        if k <= MANY:
            partition = split_and_merge(partition, rounds, rng)
        clusters = fill_empty(sample.matrix, partition.clusters, np.arange(partition.k, k))
    return Partition(sample, clusters, Totals.of(sample.matrix, clusters, k)).score, clusters


def _complete(sample: Vectors, clusters: np.ndarray, k: int) -> np.ndarray:
    """Fill the clusters still missing: with documents that are like no other, and then by splitting."""
    empty = np.setdiff1d(np.arange(k), clusters)
    alone = np.flatnonzero(clusters < 0)[: len(empty)]
    clusters[alone] = empty[: len(alone)]
    return fill_empty(sample.matrix, clusters, empty[len(alone) :])
