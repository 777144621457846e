"""Reductions of few, large values. A `merge` function turns a list of values into one of the same kind."""

import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import reduce
from typing import Any, Generic, TypeVar

from pyspark import RDD

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_FAN_IN = 8  # values merged at a time, which bounds the memory of a task and of the driver
_BRANCHES = 32


def add_all(values: list[Any]) -> Any:
    return reduce(operator.add, values)


class Merger(Generic[V]):
    """Merges as the digits of a counter carry, so that a growing value is not merged again for every new one."""

    def __init__(self, merge: Callable[[list[V]], V]) -> None:
        self._merge = merge
        self._levels: list[list[V]] = []

    def add(self, value: V) -> None:
        for level in self._levels:
            level.append(value)
            if len(level) < _FAN_IN:
                return
            value = self._merge(level.copy())
            level.clear()
        self._levels.append([value])

    def merged(self) -> list[V]:
        """One value, or none if none was added."""
        values = [value for level in reversed(self._levels) for value in level]
        return [self._merge(values)] if len(values) > 1 else values


def merge_by_key(pairs: Iterable[tuple[K, V]], merge: Callable[[list[V]], V]) -> Iterator[tuple[K, V]]:
    mergers: dict[K, Merger[V]] = defaultdict(lambda: Merger(merge))
    for key, value in pairs:
        mergers[key].add(value)
    for key in list(mergers):
        yield key, mergers.pop(key).merged()[0]


def reduce_by_key(pairs: RDD[tuple[K, V]], merge: Callable[[list[V]], V], partitions: int) -> RDD[tuple[K, V]]:
    """One merged value for each key. An integer key k goes to partition k % partitions."""

    def merged(part: Iterable[tuple[K, V]]) -> Iterator[tuple[K, V]]:
        return merge_by_key(part, merge)

    return pairs.mapPartitions(merged).partitionBy(partitions).mapPartitions(merged)


def reduce_tree(values: RDD[V], merge: Callable[[list[V]], V], most: int = 1) -> RDD[V]:
    """At most `most` values. Each level of the tree merges neighbouring partitions on the executors."""
    pairs = values.mapPartitionsWithIndex(lambda index, part: merge_by_key(((index, value) for value in part), merge))
    while (partitions := pairs.getNumPartitions()) > most:
        branches = pairs.map(lambda pair: (pair[0] // _BRANCHES, pair[1]))
        pairs = reduce_by_key(branches, merge, -(-partitions // _BRANCHES))
    return pairs.values()


def gather(values: RDD[V], merge: Callable[[list[V]], V] = add_all) -> V | None:
    """All values merged, or None if there are none. The driver receives a few of them, however many partitions."""
    collected = reduce_tree(values, merge, _FAN_IN).collect()
    return merge(collected) if collected else None


def reducers(rdd: RDD) -> int:
    """How many partitions to reduce into: one a core, and more for a corpus of many partitions."""
    partitions = rdd.getNumPartitions()
    return max(1, min(partitions, rdd.context.defaultParallelism), partitions // 64)


def grouped(pairs: RDD[tuple[int, Any]], keys: int) -> RDD[tuple[int, list[Any]]]:
    """The values of each key, in a partition of its own. `groupByKey` would spill and pickle them again."""

    def group(key: int, part: Iterable[tuple[int, Any]]) -> list[tuple[int, list[Any]]]:
        values = [value for _, value in part]
        return [(key, values)] if values else []

    return pairs.partitionBy(keys).mapPartitionsWithIndex(group)
