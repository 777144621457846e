"""The default method: spherical k-means with damped centroids, in which no document votes for itself.

With S the sum of a cluster's vectors, its centroid is sqrt(S / sum(S)), term by term: a unit vector that a few heavy
terms cannot dominate. While fitting, a document x scores its own cluster as if that were S - x. Otherwise the rare
terms that it brought along would hold it wherever it started.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from docclust_spark.clustering.centroids import Centroids, Choice, chunks, table_to_matrix
from docclust_spark.clustering.corpus import Vectors
from docclust_spark.clustering.sums import Totals, row_sums, with_values

ROUNDING = np.float32(1 + 2**-20)  # makes S - x vanish in float32 where x is the only holder of a term


@dataclass(frozen=True, eq=False)
class Damped(Centroids):
    masses: np.ndarray  # sum(S) of each cluster

    tolerance = 0.005
    least_gain = 0.002

    @classmethod
    def from_totals(cls, totals: Totals) -> Self:
        sums = totals.sums
        masses = row_sums(sums.data, sums.indptr)
        shares = sums.data.astype(np.float32)
        shares /= np.repeat(masses.astype(np.float32), np.diff(sums.indptr))
        return cls(with_values(sums, np.sqrt(shares, out=shares)), masses)

    def choose(self, vectors: Vectors, clusters: np.ndarray) -> Choice:
        chosen, best = np.empty(len(vectors), np.int32), np.empty(len(vectors), np.float32)
        for rows, chunk in chunks(vectors.matrix, self.k):
            scores = self.scores(chunk, clusters[rows])
            chosen[rows] = scores.argmax(axis=1)
            best[rows] = scores[np.arange(len(scores)), chosen[rows]]
        return Choice(np.where(best > 0, chosen, clusters), best, {})

    def scores(self, matrix: csr_matrix, clusters: np.ndarray) -> np.ndarray:
        """documents x clusters: cosines, each document being left out of its own cluster."""
        scores = self.table.products(matrix)
        members = np.flatnonzero(clusters >= 0)
        if len(members):
            scores[members, clusters[members]] = self._left_out(matrix, np.maximum(clusters, 0))[members]
        return scores

    def _left_out(self, matrix: csr_matrix, clusters: np.ndarray) -> np.ndarray:
        """x . sqrt(S - x) / sqrt(sum(S - x))"""
        lengths, masses = np.diff(matrix.indptr), self.masses[clusters]
        rest = self.table.weights(matrix.indices, np.repeat(clusters, lengths))
        rest *= rest
        rest *= np.repeat(masses.astype(np.float32), lengths)
        rest -= matrix.data * ROUNDING
        np.sqrt(np.maximum(rest, 0, out=rest), out=rest)
        rest *= matrix.data
        others = masses - row_sums(matrix.data, matrix.indptr)
        return row_sums(rest, matrix.indptr) / np.sqrt(np.maximum(others, 1e-6))

    def take(self, clusters: np.ndarray) -> Self:
        return type(self)(self.rows[clusters], self.masses[clusters])

    def to_tables(self) -> dict[str, pa.Table]:
        return {"centroids": super().to_tables()["centroids"].append_column("mass", pa.array(self.masses))}

    @classmethod
    def from_tables(cls, tables: dict[str, pa.Table]) -> Self:
        return cls(table_to_matrix(tables["centroids"]), tables["centroids"]["mass"].to_numpy())
