"""Choosing k: merge many clusters down to two, and score every size on the way.

A document's gain is how much closer it is to the rest of its cluster than to the rest of the sample. Text has topics
within topics, so gains never stop growing with k. But cutting a mixture into k unrelated topics multiplies cosines by
sqrt(k), and cutting within a topic by less, so the gain over sqrt(k) peaks where the topics run out.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from docclust_spark.clustering.corpus import Corpus, Vectors
from docclust_spark.clustering.merging import BETWEEN_MERGES, merge_closest
from docclust_spark.clustering.refining import Partition, baseline_scores, refine
from docclust_spark.clustering.starts import first_clusters
from docclust_spark.clustering.sums import squared_lengths

CEILINGS = (48, 128, 320)  # the next is tried only when the best k is near the last
RUNS = 2


class Measures(NamedTuple):
    score: float
    error: float  # the score's standard error
    modularity: float


def choose_k(corpus: Corpus, sample: Vectors, seed: int) -> tuple[int, list[dict[str, Any]]]:
    """The best k, and what every candidate scored."""
    tried, best, least = {1: Measures(0.0, 0.0, 0.0)}, 1, 2
    for ceiling in CEILINGS if len(sample) >= 4 else ():
        most, found = min(ceiling, len(sample) // 2), defaultdict(list)
        for path in corpus.map(_descend, sample, [(most, least, [seed, run]) for run in range(RUNS)]):
            for k, measures in path.items():
                found[k].append(measures)
        tried |= {k: Measures(*np.mean(runs, axis=0).round(6).tolist()) for k, runs in found.items()}
        best, least = _best(tried), ceiling // 2
        if most < ceiling or best < 0.7 * ceiling:
            break
    return best, [{"k": k, **tried[k]._asdict(), "chosen": k == best} for k in sorted(tried)]


def _descend(sample: Vectors, task: tuple[int, int, list[int]]) -> dict[int, Measures]:
    """The measures of each k: in long strides from `most` to `least`, then short ones around the best."""
    most, least, seed = task
    baseline = baseline_scores(sample)
    path: dict[int, Measures] = {}
    clusterings = {}

    def walk(partition: Partition, last: int, stride: float) -> None:
        while partition.k >= last:
            gains = partition.gains(baseline) / partition.k**0.5
            path[partition.k] = Measures(gains.mean(), gains.std() / len(gains) ** 0.5, modularity(partition))
            clusterings[partition.k] = partition.clusters
            if partition.k == last:
                break
            merged = merge_closest(partition, max(1, int(stride * partition.k)))
            partition = refine(sample, merged, BETWEEN_MERGES + 1)

    with threadpool_limits(1):
        clusters = first_clusters(sample.matrix, most, "spectral", np.random.default_rng(seed))
        walk(refine(sample, clusters, 2 * BETWEEN_MERGES), least, 1 / 8)
        if path and (best := _best(path)) >= 15:
            above = min((k for k in path if k > best), default=best)
            walk(Partition.of(sample, clusterings[above]), best - best // 8 + 1, 1 / 48)
    return path


def _best(path: dict[int, Measures]) -> int:
    """The smallest k that scores within a standard error of the highest."""
    # Below the peak of modularity, clusters join topics that are less alike than two documents taken by chance.
    fewest = max(sorted(path), key=lambda k: path[k].modularity)
    allowed = {k: measures for k, measures in path.items() if k >= fewest}
    highest = max(allowed.values())
    return min(k for k, measures in allowed.items() if measures.score >= highest.score - highest.error)


def modularity(partition: Partition) -> float:
    """Newman and Girvan's, for the graph that joins every two documents by their dot product."""
    sums = partition.totals.sums
    loops = np.bincount(partition.clusters + 1, squared_lengths(partition.sample.matrix), partition.k + 1)[1:]
    volumes = sums @ (sums.T @ np.ones(partition.k)) - loops
    total = max(volumes.sum(), 1e-12)
    return float((np.square(sums.data).sum() - loops.sum()) / total - np.square(volumes / total).sum())
