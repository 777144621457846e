"""Caches and broadcasts, and releasing them."""

from typing import Self, TypeVar

from pyspark import RDD, Broadcast, SparkContext, StorageLevel
from pyspark.serializers import BatchedSerializer, CPickleSerializer

T = TypeVar("T")


def one_by_one(rdd: RDD[T]) -> RDD[T]:
    """Pickle each element alone. `zip` pairs two such RDDs inside the JVM; others it first rewrites in Python."""
    return rdd._reserialize(BatchedSerializer(CPickleSerializer(), 1))


class Held:
    """What one job keeps on the cluster."""

    def __init__(self, context: SparkContext) -> None:
        self.context = context
        self._cached: list[RDD] = []
        self._broadcasts: list[Broadcast] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def cache(self, rdd: RDD[T]) -> RDD[T]:
        """Elements stay as pickled bytes, in memory or else on disk, with no second encoding by the JVM."""
        self._cached.append(one_by_one(rdd).persist(StorageLevel.MEMORY_AND_DISK_DESER))
        return self._cached[-1]

    def broadcast(self, value: T) -> Broadcast[T]:
        self._broadcasts.append(self.context.broadcast(value))
        return self._broadcasts[-1]

    def release(self) -> None:
        """Nothing made from these can be computed afterwards."""
        while self._cached:
            self._cached.pop().unpersist()
        while self._broadcasts:
            self._broadcasts.pop().destroy()
