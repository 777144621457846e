"""Leaving local optima by merging: from too many clusters down to k, and after splitting a few."""

import numpy as np

from docclust_spark.clustering.methods.damped import Focused
from docclust_spark.clustering.refining import Anchors, Partition, refine
from docclust_spark.clustering.splitting import split

BETWEEN_MERGES = 3  # iterations
TO_CONVERGE = 12


def merge_costs(partition: Partition) -> np.ndarray:
    """clusters x clusters: how unlike each pair is, weighted so that small clusters merge before large ones.

    With A[i, j] the mean score of cluster i's documents for cluster j, the likeness is sqrt(Aij Aji / (Aii Ajj)).
    The weight is the root of Ward's, ni nj / (ni + nj): Ward's own would rather cut a large topic in two than keep a
    small one.
    """
    totals, sizes = partition.totals, np.maximum(partition.totals.sizes, 1)
    centroids, clusters = Focused.from_totals(totals), partition.clusters
    own = centroids.left_out(partition.sample.matrix, clusters)
    own = np.bincount(clusters + 1, own, partition.k + 1)[1:]
    ratios = centroids.table.products(totals.sums.astype(np.float32)) / np.maximum(own, 1e-9)[:, None]
    likeness = np.minimum(np.sqrt(ratios * ratios.T), 1)
    return (1 - likeness) * np.sqrt(np.outer(sizes, sizes) / np.add.outer(sizes, sizes))


def merge_closest(partition: Partition, pairs: int, seeded: int = 0) -> np.ndarray:
    """The clustering after merging up to this many disjoint pairs. Two seeded clusters never merge."""
    costs, target = merge_costs(partition), np.append(np.arange(partition.k, dtype=np.int32), -1)
    costs[np.tril_indices(partition.k)] = costs[:seeded, :seeded] = np.inf
    for _ in range(pairs):
        low, high = np.unravel_index(costs.argmin(), costs.shape)
        if np.isinf(costs[low, high]):
            break
        target[high] = low
        costs[[low, high]] = costs[:, [low, high]] = np.inf
    return target[partition.clusters].astype(np.int32)


def merge_down(partition: Partition, k: int, anchors: Anchors | None = None) -> Partition:
    """Merge a few pairs at a time, letting the documents settle in between, until at most k clusters are left."""
    while (surplus := partition.k - k) > 0:
        pairs = min(surplus, max(1, partition.k // 8))
        merged = merge_closest(partition, pairs, len(anchors or ()))
        partition = refine(partition.sample, merged, TO_CONVERGE if pairs == surplus else BETWEEN_MERGES, anchors)
    return partition


def split_and_merge(partition: Partition, rounds: int, rng: np.random.Generator) -> Partition:
    """Split the loosest clusters, merge as many close pairs, refine, and keep the change if the score has risen."""
    sample, k, tried = partition.sample, partition.k, np.zeros(partition.k, bool)
    for _ in range(rounds):
        looseness = np.bincount(partition.clusters + 1, 1 - partition.scores, k + 1)[1:]
        looseness[tried | (partition.totals.sizes < 4)] = 0
        loosest = np.argsort(-looseness, kind="stable")[: min(max(1, k // 8), np.count_nonzero(looseness))]
        if k == 1 or not len(loosest):
            break
        clusters, tried[loosest] = partition.clusters, True
        for new, cluster in enumerate(loosest, k):
            clusters = split(sample.matrix, clusters, cluster, new, int(rng.integers(2**32)))
        changed = merge_down(refine(sample, clusters, 2 * BETWEEN_MERGES), k)
        if changed.k == k and changed.score > partition.score:
            partition = changed
    return partition
