"""Cutting clusters in two."""

import numpy as np
from scipy.sparse import csr_matrix

PASSES = 12


def bisect(matrix: csr_matrix, seed: int = 0) -> np.ndarray:
    """Which side of the documents' main axis of variation each lies on. Of two or more, each side gets some."""
    by_term, side = matrix.T, np.random.default_rng(seed).standard_normal(matrix.shape[0], np.float32)
    for _ in range(PASSES):
        side = matrix @ (by_term @ (side - side.mean()))
        side /= max(np.abs(side).max(), 1e-30)
    upper = side > side.mean()
    return upper if 0 < upper.sum() < len(upper) else np.arange(len(upper)) % 2 == 1


def split(matrix: csr_matrix, clusters: np.ndarray, cluster: int, new: int, seed: int = 0) -> np.ndarray:
    """The clustering in which the smaller side of `cluster` has become `new`."""
    members = np.flatnonzero(clusters == cluster)
    upper = bisect(matrix[members], seed)
    clusters = clusters.copy()
    clusters[members[upper if 2 * upper.sum() <= len(upper) else ~upper]] = new
    return clusters


def fill_empty(matrix: csr_matrix, clusters: np.ndarray, empty: np.ndarray) -> np.ndarray:
    """Give each of the `empty` clusters one side of the largest cluster, for as long as that can be split."""
    for new in empty:
        sizes = np.bincount(clusters[clusters >= 0], minlength=1)
        if sizes.max() < 2:
            break
        clusters = split(matrix, clusters, int(sizes.argmax()), new)
    return clusters
