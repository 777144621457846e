"""What a person asked to change, checked against the clusters of a result."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from docclust_spark.errors import UsageError
from docclust_spark.labelling.describe import Name, given_names
from docclust_spark.terminal import printable


@dataclass(frozen=True)
class EditPlan:
    """The clusters after an edit: the old ones that remain, in order, then the smaller side of each split."""

    ids: np.ndarray
    sources: list[list[int]]  # for each cluster, the rows of the old clusters that it comes from
    halves: list[tuple[int, int]]  # for each split, the rows of its larger and its smaller side
    names: dict[int, Name]  # by row
    kept_labels: dict[int, str]  # by row, where a cluster is not edited
    notes: list[str]

    @classmethod
    def of(
        cls,
        clusters: pa.Table,
        next_id: int,
        split: Sequence[int],
        merge: Sequence[Sequence[int]],
        rename: Mapping[int, str],
    ) -> Self:
        """A merged cluster takes the first id of its group, and the larger side of a split keeps the old id."""
        labels = dict(zip(clusters["cluster"].to_pylist(), clusters["label"].to_pylist(), strict=True))
        _check(labels, split, merge, rename)
        heir = {cluster: cluster for cluster in labels} | {cluster: group[0] for group in merge for cluster in group}
        groups = {cluster: [cluster] for cluster in labels if heir[cluster] == cluster}
        groups |= {group[0]: list(group) for group in merge}
        added = dict(enumerate(sorted(split), next_id))
        groups |= {new: [old] for new, old in added.items()}
        row_of, old_row_of = ({cluster: row for row, cluster in enumerate(ids)} for ids in (groups, labels))

        given = given_names(clusters)
        names = {new: _inherited([given[old] for old in group if old in given]) for new, group in groups.items()}
        names |= {new: (*names[new][:-1], "") for new in added}  # in the same category, with no name of its own
        _once([heir[cluster] for cluster in rename], "is given two names")
        names |= {heir[cluster]: (*names[heir[cluster]][:-1], name) for cluster, name in rename.items()}
        _check_names(names, [heir[cluster] for cluster in rename])

        edited = {*split, *(group[0] for group in merge)}
        taken = {name[-1].casefold() for name in names.values()}
        untouched = [cluster for cluster in groups if cluster in labels and cluster not in edited]
        return cls(
            ids=np.array(list(groups), np.int32),
            sources=[[old_row_of[old] for old in group] for group in groups.values()],
            halves=[(row_of[old], row_of[new]) for new, old in added.items()],
            names={row_of[cluster]: name for cluster, name in names.items() if any(name)},
            kept_labels={row_of[old]: labels[old] for old in untouched if labels[old].casefold() not in taken},
            notes=[
                *(f"split {old} into {old} and {new}" for new, old in added.items()),
                *(f"merged {', '.join(map(str, group[1:]))} into {group[0]}" for group in merge),
                *(f"renamed {heir[cluster]} to {name}" for cluster, name in rename.items()),
            ],
        )

    @property
    def changed(self) -> list[int]:
        """The rows that need a new centroid."""
        merged = (row for row, sources in enumerate(self.sources) if len(sources) > 1)
        return sorted({*merged, *(row for pair in self.halves for row in pair)})


def _inherited(names: list[Name]) -> Name:
    """The first name that a person gave, or else the first category."""
    return next((name for name in names if name[-1]), names[0] if names else ("",))


def _check(
    known: Mapping[int, str], split: Sequence[int], merge: Sequence[Sequence[int]], rename: Mapping[int, str]
) -> None:
    if not (split or merge or rename):
        raise UsageError("Nothing to do: give --split, --merge or --rename.")
    moved = [*split, *(cluster for group in merge for cluster in group)]
    for cluster in (*moved, *rename):
        if cluster not in known:
            raise UsageError(f"The result has no cluster {cluster}. `docclust show` lists the clusters.")
    if any(len(group) < 2 for group in merge):
        raise UsageError("A merge needs two or more clusters, such as --merge 4,7.")
    _once(moved, "is listed twice. One edit can split a cluster or merge it, once")
    for cluster, name in rename.items():
        if not name.strip() or printable(name) != name or name.encode(errors="replace").decode() != name:
            raise UsageError(f"The name for cluster {cluster} must be one line of text, and not empty.")


def _once(clusters: Iterable[int], complaint: str) -> None:
    for cluster, count in Counter(clusters).items():
        if count > 1:
            raise UsageError(f"Cluster {cluster} {complaint}.")


def _check_names(names: Mapping[int, Name], renamed: Iterable[int]) -> None:
    for cluster in renamed:
        for other, name in names.items():
            if other != cluster and name == names[cluster]:
                raise UsageError(
                    f"Clusters {cluster} and {other} would both be named {name[-1]}. Merge them, or use another name."
                )
