"""Lloyd's k-means: plain means, Euclidean distance."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from docclust_spark.clustering.centroids import Assignment, Centroids, Choice, best_two, chunks
from docclust_spark.clustering.corpus import Vectors
from docclust_spark.clustering.sums import Totals, squared_lengths, with_values


class Lloyd(Centroids):
    @classmethod
    def from_totals(cls, totals: Totals) -> Self:
        sizes = np.repeat(np.maximum(totals.sizes, 1), np.diff(totals.sums.indptr))
        return cls(with_values(totals.sums, (totals.sums.data / sizes).astype(np.float32)))

    @cached_property
    def squares(self) -> np.ndarray:
        return squared_lengths(self.rows)

    def _closeness(self, products: np.ndarray) -> np.ndarray:
        """-|x - c|^2 = 2 x.c - |c|^2 - 1, since x has length 1."""
        return 2 * products - (self.squares + 1)

    def choose(self, vectors: Vectors, clusters: np.ndarray) -> Choice:
        chosen, best = np.empty(len(vectors), np.int32), np.empty(len(vectors))
        for rows, chunk in chunks(vectors.matrix, self.k):
            closeness = self._closeness(self.table.products(chunk))
            chosen[rows], best[rows] = closeness.argmax(axis=1), closeness.max(axis=1)
        return Choice(chosen, best, {})

    def assign_chunk(self, matrix: csr_matrix) -> Assignment:
        """Clusters are ranked by distance, but the similarities reported are cosines, as for the other methods."""
        products = self.table.products(matrix)
        closeness = np.where(products.any(axis=1, keepdims=True), self._closeness(products), -np.inf)
        ranked = best_two(closeness, floor=-np.inf)
        lengths = np.sqrt(np.maximum(self.squares, 1e-30))

        def cosine(cluster: np.ndarray) -> np.ndarray:
            cosines = products[np.arange(len(cluster)), cluster] / lengths[cluster]
            return np.where(cluster >= 0, cosines, 0).astype(np.float32)

        return ranked._replace(similarity=cosine(ranked.cluster), second_similarity=cosine(ranked.second_cluster))
