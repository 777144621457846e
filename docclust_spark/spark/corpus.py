"""The k-means loop's corpus on Spark: cached blocks of vectors, and each document's cluster beside them."""

import os
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from pyspark import RDD
from scipy import sparse

from docclust_spark.clustering.corpus import Partial, Step, Vectors, add_partials
from docclust_spark.spark.caching import Held, Parts
from docclust_spark.spark.reduce import Merger, reduce_tree

BLOCK_CELLS = 2**21  # non-zero weights in a block that was joined from small ones
PARTITION_CELLS = 2**25
LINEAGE = 12  # sweeps between cuts of the lineage
_STATES, _SUMS = range(2)


class SparkCorpus:
    """`shapes` has a row for each block of `vectors`: its partition, documents and non-zero weights.

    States are never checkpointed. After losing an executor, Spark computes them again from the kept broadcasts.
    """

    def __init__(self, vectors: RDD[Vectors], shapes: np.ndarray) -> None:
        self.size = int(shapes[:, 1].sum())
        self.traffic: dict[str, int] = {}  # of the last sweep
        self._context = vectors.context
        self._layout, self._history = Held(self._context), Held(self._context)
        self._source, self._shapes = vectors, shapes
        self._vectors: RDD[Vectors] | None = None
        self._states: RDD | None = None
        self._last: Parts | None = None  # the last sweep's cache
        self._sweeps = 0

    @property
    def vectors(self) -> RDD[Vectors]:
        if self._vectors is None:
            spread = _evenly_spread(self._source, self._shapes)
            self._vectors = self._source if spread is None else self._layout.cache(spread)
        return self._vectors

    def sweep(self, step: Step) -> Partial:
        # Kept until `reset`: lost states need it, and an executor cannot fetch a Python broadcast twice (SPARK-28486).
        shared = self._history.broadcast(step)

        def advance(pairs: Iterable[tuple[Vectors, Any]]) -> Iterator[tuple[int, Any]]:
            partials = Merger(add_partials)
            for vectors, state in pairs:
                state, partial = shared.value(vectors, state)
                partials.add(partial)
                yield _STATES, state
            yield from ((_SUMS, sums) for sums in partials.merged())

        states = self._states
        pairs = self.vectors.map(lambda vectors: (vectors, None)) if states is None else self.vectors.zip(states)
        old, self._last = self._last, self._history.cache_parts(pairs.mapPartitions(advance), 2)
        self._states = self._last[_STATES]
        (total,) = reduce_tree(self._last[_SUMS], add_partials).map(pickle.dumps).collect()
        self.traffic = {"broadcast_bytes": os.path.getsize(shared._path), "reduced_bytes": len(total)}

        if old is not None:
            old.unpersist()
        self._sweeps += 1
        if self._sweeps % LINEAGE == 0:
            self._states = self._history.cache(_behind_a_shuffle(self._states))
        return pickle.loads(total)

    def reset(self) -> None:
        self._history.release()
        self._states, self._last, self._sweeps = None, None, 0

    def map(self, function: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any]) -> list[Any]:
        if len(items) <= 1 or self._shapes[:, 2].sum() < 50_000:  # quicker than a Spark job
            return [function(shared, item) for item in items]
        sent = self._context.broadcast(shared)
        try:
            return self._context.parallelize(items, len(items)).map(lambda item: function(sent.value, item)).collect()
        finally:
            sent.destroy()

    def release(self) -> None:
        """Free the states, the broadcasts and any copy of the vectors."""
        self.reset()
        self._layout.release()
        self._vectors = None


def joined(parts: list[Vectors]) -> Vectors:
    if len(parts) == 1:
        return parts[0]
    return Vectors(sparse.vstack([part.matrix for part in parts], "csr"), np.concatenate([part.keys for part in parts]))


def _evenly_spread(vectors: RDD[Vectors], shapes: np.ndarray) -> RDD[Vectors] | None:
    """The vectors in a few even partitions; None unless they are so poorly laid out that the shuffle repays itself."""
    loads = np.bincount(shapes[:, 0], shapes[:, 2], vectors.getNumPartitions())
    cores, cells = vectors.context.defaultParallelism, int(loads.sum())
    wanted = min(cores * -(-cells // (cores * PARTITION_CELLS)), -(-cells // BLOCK_CELLS))
    scattered = len(loads) > 2 * cores and loads.mean() < BLOCK_CELLS / 4
    if not scattered and loads.max() <= 2 * cells / wanted + BLOCK_CELLS:
        return None

    def deal(partition: int, part: Iterable[Vectors]) -> Iterator[tuple[int, tuple[tuple[int, int], Vectors]]]:
        for number, block in enumerate(part):
            yield partition + number, ((partition, number), block)

    def rejoin(pairs: Iterable[tuple[int, tuple[tuple[int, int], Vectors]]]) -> Iterator[Vectors]:
        # Sorted, so that a partition computed again matches its states, whatever order the shuffle delivers in.
        blocks = [block for _, block in sorted((numbered for _, numbered in pairs), key=lambda pair: pair[0])]
        groups = np.cumsum([block.matrix.nnz for block in blocks]) // BLOCK_CELLS
        for group in np.unique(groups):
            yield joined([blocks[index] for index in np.flatnonzero(groups == group)])

    return vectors.mapPartitionsWithIndex(deal).partitionBy(wanted).mapPartitions(rejoin)


def _behind_a_shuffle(states: RDD) -> RDD:
    """The same states. A task carries its lineage only as far back as the last shuffle."""
    packed = states.mapPartitionsWithIndex(lambda partition, part: [(partition, list(part))])
    return packed.partitionBy(states.getNumPartitions()).flatMap(lambda pair: pair[1])
