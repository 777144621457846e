"""Cutting a cluster in two."""

import numpy as np
from scipy.sparse import csr_matrix


def bisect(matrix: csr_matrix) -> np.ndarray:
    """Which side of the documents' main axis of variation each lies on. Both sides hold a document."""
    side = np.random.default_rng(0).standard_normal(matrix.shape[0]).astype(np.float32)
    for _ in range(12):
        side = matrix @ (matrix.T @ (side - side.mean()))
        side /= max(np.abs(side).max(), 1e-30)
    upper = side > side.mean()
    return upper if 0 < upper.sum() < len(upper) else np.arange(len(upper)) % 2 == 1


def fill_empty(matrix: csr_matrix, clusters: np.ndarray, empty: np.ndarray) -> np.ndarray:
    """Give each of the `empty` clusters the smaller side of the largest cluster, while one can be split."""
    clusters = clusters.copy()
    for cluster in empty:
        sizes = np.bincount(clusters[clusters >= 0], minlength=1)
        if sizes.max() < 2:
            break
        members = np.flatnonzero(clusters == sizes.argmax())
        upper = bisect(matrix[members])
        clusters[members[upper if 2 * upper.sum() <= len(upper) else ~upper]] = cluster
    return clusters
