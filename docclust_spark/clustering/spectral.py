"""The spectral start: k-means among the sample's leading singular vectors, where topics are far easier to find."""

import numpy as np
from scipy.sparse import csr_matrix

from docclust_spark.clustering.sums import row_sums, with_values


def embed(matrix: csr_matrix, dimensions: int, rng: np.random.Generator, passes: int = 4) -> np.ndarray:
    """documents x dimensions, strongest first: a randomized SVD (Halko, Martinsson and Tropp, 2011).

    Each document is first divided by the root of its summed similarity to the others, as in spectral clustering, so
    that one large or tight topic does not take all the dimensions.
    """
    degrees = matrix @ np.asarray(matrix.sum(axis=0)).ravel()
    scale = 1 / np.sqrt(np.maximum(degrees, 1e-6))
    scaled = with_values(matrix, matrix.data * np.repeat(scale, np.diff(matrix.indptr)))
    own = row_sums(scaled.data**2, scaled.indptr)[:, None]
    basis = rng.standard_normal((matrix.shape[0], dimensions + 10), np.float32)
    for _ in range(passes):
        image = scaled @ (scaled.T @ basis)
        values, axes = np.linalg.eigh((image.T @ image).astype(np.float64))
        strong = np.flatnonzero(values > 1e-6 * values[-1])[::-1]
        basis = image @ (axes[:, strong] / np.sqrt(values[strong])).astype(np.float32)
    return (basis * values[strong].astype(np.float32) ** 0.25)[:, :dimensions]


def unit(points: np.ndarray) -> np.ndarray:
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)


def spread_out(points: np.ndarray | csr_matrix, k: int, rng: np.random.Generator) -> np.ndarray:
    """k distinct rows of unit `points`, by greedy k-means++ (Arthur and Vassilvitskii, 2007)."""
    count = points.shape[0]
    distances, chosen = np.full(count, 2, np.float32), np.zeros(k, np.int64)
    for index in range(k):
        odds = np.maximum(distances, 1e-9, dtype=np.float64)
        odds[chosen[:index]] = 0
        odds = odds.cumsum()
        trials = odds.searchsorted(rng.random(2 + int(np.log(k))) * odds[-1], side="right")
        cosines = points[trials] @ points.T
        after = np.minimum(distances, 1 - (cosines if isinstance(cosines, np.ndarray) else cosines.toarray()))
        best = after.sum(axis=1).argmin()
        chosen[index], distances = trials[best], after[best]
    return chosen


def dense_kmeans(points: np.ndarray, k: int, rng: np.random.Generator, restarts: int = 3) -> np.ndarray:
    """The best of a few runs of spherical k-means on unit `points`."""
    few = points[: max(3000, 10 * k)]
    runs = [_converge(few, few[spread_out(few, k, rng)]) for _ in range(restarts)]
    return _converge(points, max(runs, key=lambda run: run[0])[1])[2]


def _converge(points: np.ndarray, centres: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    score, ones, steps = -np.inf, np.ones(len(points), np.float32), np.arange(len(points) + 1)
    for _ in range(30):
        clusters = (points @ centres.T).argmax(axis=1).astype(np.int32)
        sums = csr_matrix((ones, clusters, steps), shape=(len(points), len(centres))).T @ points
        previous, score, centres = score, float(np.linalg.norm(sums, axis=1).sum()), unit(sums)
        if score - previous < 1e-3 * score:
            break
    return score, centres, clusters
