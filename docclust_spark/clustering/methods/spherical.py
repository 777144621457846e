"""Spherical k-means (Dhillon and Modha, 2001): a centroid is its cluster's sum, scaled to length 1."""

from typing import Self

from docclust_spark.clustering.centroids import Centroids
from docclust_spark.clustering.sums import Totals, unit_rows


class Spherical(Centroids):
    @classmethod
    def from_totals(cls, totals: Totals) -> Self:
        return cls(unit_rows(totals.sums))
