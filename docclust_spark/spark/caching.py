"""Caches and broadcasts, and releasing them."""

import pickle
from collections.abc import Iterable, Iterator
from typing import Any, Self, TypeVar

from pyspark import RDD, Broadcast, SparkContext, StorageLevel
from pyspark.serializers import BatchedSerializer, CPickleSerializer, NoOpSerializer, pack_long

T = TypeVar("T")

_FIRST_KEY = 2**32  # so that Py4J sends keys as longs


def one_by_one(rdd: RDD[T]) -> RDD[T]:
    """Pickle each element alone. `zip` pairs two such RDDs inside the JVM; others it first rewrites in Python."""
    return rdd._reserialize(BatchedSerializer(CPickleSerializer(), 1))


class Parts:
    """Several outputs of one pass, cached together. `parts[i]` is the values that came as `(i, value)`.

    The JVM picks a part out, so that a small one is read without the large ones passing through Python.
    """

    def __init__(self, pairs: RDD[tuple[int, Any]], count: int) -> None:
        def frames(part: Iterable[tuple[int, Any]]) -> Iterator[bytes]:
            for number, value in part:
                yield pack_long(_FIRST_KEY + number)
                yield pickle.dumps([value], pickle.HIGHEST_PROTOCOL)

        context: Any = pairs.context
        self._context = context
        self._count = count
        # The two steps by which `partitionBy` gives the JVM keys that it can read.
        framed = pairs.mapPartitions(frames)._reserialize(NoOpSerializer())
        self._keyed = context._jvm.PairwiseRDD(framed._jrdd.rdd()).asJavaPairRDD()
        self._keyed.persist(context._getJavaStorageLevel(StorageLevel.MEMORY_AND_DISK_DESER))

    def __getitem__(self, number: int) -> RDD:
        # A sample of all of one key and none of the others is a filter that needs no JVM code of ours.
        shares = {_FIRST_KEY + other: float(other == number) for other in range(self._count)}
        values = self._context._jvm.PythonRDD.valueOfPair(self._keyed.sampleByKey(False, shares, 0))
        return RDD(values, self._context, BatchedSerializer(CPickleSerializer(), 1))

    def unpersist(self) -> None:
        self._keyed.unpersist(False)


class Held:
    """What one job keeps on the cluster."""

    def __init__(self, context: SparkContext) -> None:
        self.context = context
        self._cached: list[RDD | Parts] = []
        self._broadcasts: list[Broadcast] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def cache(self, rdd: RDD[T]) -> RDD[T]:
        """Elements stay as pickled bytes, in memory or else on disk, with no second encoding by the JVM."""
        self._cached.append(cached := one_by_one(rdd).persist(StorageLevel.MEMORY_AND_DISK_DESER))
        return cached

    def cache_parts(self, pairs: RDD[tuple[int, Any]], count: int) -> Parts:
        self._cached.append(parts := Parts(pairs, count))
        return parts

    def broadcast(self, value: T) -> Broadcast[T]:
        self._broadcasts.append(self.context.broadcast(value))
        return self._broadcasts[-1]

    def release(self) -> None:
        """Nothing made from these can be computed afterwards."""
        while self._cached:
            self._cached.pop().unpersist()
        while self._broadcasts:
            self._broadcasts.pop().destroy()
