"""Latent semantic analysis: any classic method, run among the sample's leading singular vectors."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix
from scipy.sparse.linalg import svds

from docclust_spark.clustering.centroids import Assignment, Centroids, Choice
from docclust_spark.clustering.corpus import Vectors
from docclust_spark.clustering.methods import METHODS, method_class
from docclust_spark.clustering.sums import GRID, Totals
from docclust_spark.errors import UsageError
from docclust_spark.settings.clustering import ClusteringSettings

MAX_CELLS = 2**26  # 256 MB for the basis, which every executor holds


def lsa_basis(matrix: csr_matrix, dimensions: int) -> np.ndarray:
    """terms x dimensions: the leading right singular vectors. There are fewer where the matrix has lower rank."""
    dimensions = min(dimensions, *matrix.shape)
    if dimensions * matrix.shape[1] > MAX_CELLS:
        raise UsageError(
            f"lsa = {dimensions} is too large for {matrix.shape[1]:,} terms: "
            f"lower it to {MAX_CELLS // matrix.shape[1]}, or lower max_terms."
        )
    if 2 * dimensions >= min(matrix.shape):
        _, values, axes = np.linalg.svd(matrix.toarray(), full_matrices=False)
    else:
        first = np.random.default_rng(0).standard_normal(min(matrix.shape)).astype(np.float32)
        _, values, axes = svds(matrix, dimensions, tol=1e-3, v0=first)
    order = np.argsort(-values, kind="stable")[:dimensions]
    return np.ascontiguousarray(axes[order[values[order] > 1e-4 * values.max()]].T, np.float32)


def project(matrix: csr_matrix, basis: np.ndarray) -> csr_matrix:
    """Rows in the LSA space: of length 1 and on the grid, like any document. Those at right angles to it are empty."""
    points = matrix @ basis
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    points = np.where(lengths > 1e-5, points / np.maximum(lengths, 1e-5), 0)
    return csr_matrix((np.rint(points * GRID) / GRID).astype(np.float32))


@dataclass(frozen=True, eq=False)
class Lsa(Centroids):
    """`rows` are those of `inner`, the method that works in the space of `basis`."""

    inner: Centroids
    basis: np.ndarray

    @classmethod
    def from_totals(cls, totals: Totals) -> Self:
        raise NotImplementedError("the LSA space comes from documents, which sums do not hold: use start()")

    @classmethod
    def start(cls, sample: Vectors, clusters: np.ndarray, k: int, settings: ClusteringSettings) -> Self:
        assert settings.lsa
        if settings.method == "medoids" and settings.metric == "jaccard":
            raise UsageError("The jaccard metric compares sets of terms, which an LSA space does not have.")
        # Damping takes roots of weights, and coordinates here may be negative.
        method = method_class("spherical" if settings.method == "damped" else settings.method)
        basis = lsa_basis(sample.matrix, settings.lsa)
        inner = method.start(Vectors(project(sample.matrix, basis), sample.keys), clusters, k, settings)
        return cls(inner.rows, inner, basis)

    def assign_chunk(self, matrix: csr_matrix) -> Assignment:
        return self.inner.assign_chunk(project(matrix, self.basis))

    def choose(self, vectors: Vectors, clusters: np.ndarray) -> Choice:
        points = project(vectors.matrix, self.basis)
        choice = self.inner.choose(Vectors(points, vectors.keys), clusters)
        totals = Totals.of(points, choice.cluster, self.k)
        return choice._replace(partial=choice.partial | {"lsa sums": totals.sums.toarray(), "lsa sizes": totals.sizes})

    def update(self, totals: Totals) -> Self:
        sums, sizes = totals.partial["lsa sums"].copy(), totals.partial["lsa sizes"]
        empty = np.flatnonzero(sizes == 0)  # the loop has reseeded these, in term space
        sums[empty] = project(totals.sums[empty].astype(np.float32), self.basis).toarray()
        return self._around(self.inner.update(Totals(csr_matrix(sums), np.maximum(sizes, 1), totals.partial)))

    def take(self, clusters: np.ndarray) -> Self:
        return self._around(self.inner.take(clusters))

    def _around(self, inner: Centroids) -> Self:
        return replace(self, rows=inner.rows, inner=inner)

    def to_tables(self) -> dict[str, pa.Table]:
        """`lsa` has a row for each term."""
        method = next(name for name in METHODS if method_class(name) is type(self.inner))
        coordinates = pa.FixedSizeListArray.from_arrays(pa.array(self.basis.ravel()), self.basis.shape[1])
        basis = pa.table({"coordinates": coordinates, "method": pa.repeat(method, len(self.basis))})
        return self.inner.to_tables() | {"lsa": basis}

    @classmethod
    def from_tables(cls, tables: dict[str, pa.Table]) -> Self:
        stored = tables["lsa"]
        inner = method_class(stored["method"][0].as_py()).from_tables(tables)
        basis = stored["coordinates"].combine_chunks().flatten().to_numpy().reshape(stored.num_rows, -1)
        return cls(inner.rows, inner, basis)
