"""Documents counted by cluster and by the value of a field, block by block, in bounded memory."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

FEW_VALUES = 50
_LONGEST = 200  # characters of a value that are compared


@dataclass(frozen=True)
class Crosstab:
    """`cells` has the columns cluster, value and count. It is None once there are more than `limit` values."""

    cells: pa.Table | None
    limit: int

    @classmethod
    def of(cls, clusters: np.ndarray, values: pa.ChunkedArray, limit: int = FEW_VALUES) -> Self:
        """`clusters` is -1 for unassigned documents. A null value counts as an empty one."""
        try:
            values = pc.utf8_slice_codeunits(pc.fill_null(values.cast(pa.string()), ""), 0, _LONGEST)
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, structs and bytes have no one spelling
            return cls(None, limit)
        ones = np.ones(len(clusters), np.int64)
        return cls._summed(pa.table({"cluster": clusters.astype(np.int64), "value": values, "count": ones}), limit)

    def __add__(self, other: Self) -> Self:
        if self.cells is None or other.cells is None:
            return type(self)(None, self.limit)
        return self._summed(pa.concat_tables([self.cells, other.cells]), self.limit)

    @classmethod
    def _summed(cls, cells: pa.Table, limit: int) -> Self:
        if len(pc.unique(cells["value"])) > limit:
            return cls(None, limit)
        sums = cells.group_by(["cluster", "value"], use_threads=False).aggregate([("count", "sum")])
        return cls(pa.table({"cluster": sums["cluster"], "value": sums["value"], "count": sums["count_sum"]}), limit)


def value_totals(cells: pa.Table) -> dict[str, int]:
    """The documents with each value, commonest first."""
    totals = cells.group_by("value").aggregate([("count", "sum")])
    totals = totals.sort_by([("count_sum", "descending"), ("value", "ascending")])
    return dict(zip(totals["value"].to_pylist(), totals["count_sum"].to_pylist(), strict=True))


def by_cluster(cells: pa.Table, columns: dict[str, int], width: int) -> dict[int, list[int]]:
    """Each cluster's counts in `width` columns. Values that `columns` does not place are left out."""
    places = pc.index_in(cells["value"], pa.array(list(columns), pa.string()))
    cells = cells.filter(places.is_valid())
    clusters, rows = np.unique(cells["cluster"].to_numpy(), return_inverse=True)
    counts = np.zeros((len(clusters), width), np.int64)
    placed = np.array(list(columns.values()), np.int64)[places.drop_null().to_numpy()]
    np.add.at(counts, (rows, placed), cells["count"].to_numpy())
    return dict(zip(clusters.tolist(), counts.tolist(), strict=True))
