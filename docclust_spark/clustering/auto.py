"""Choosing k: merge many clusters down to two, and score every size on the way.

A document's gain is how much closer it is to the rest of its cluster than to the rest of the sample. Text has topics
within topics, so gains never stop growing with k. Cutting a mixture into k unrelated topics multiplies cosines by
sqrt(k), and cutting within a topic by less. So the score is the typical gain over sqrt(k), which peaks where the
topics run out. Typical is not the mean, which a few tight stories or threads would drive up.
"""

from collections import defaultdict
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from docclust_spark.clustering.corpus import Corpus, Vectors
from docclust_spark.clustering.merging import BETWEEN_MERGES, merge_closest
from docclust_spark.clustering.refining import Partition, refine
from docclust_spark.clustering.starts import first_clusters
from docclust_spark.clustering.sums import Totals

CEILINGS = (48, 128, 320)  # the next is tried only when the best k is near the last
RUNS = 2


def choose_k(corpus: Corpus, sample: Vectors, seed: int) -> tuple[int, list[dict[str, Any]]]:
    """The best k, and every candidate's score."""
    scores: dict[int, float] = {1: 0.0}
    best, floor = 1, 2
    for ceiling in CEILINGS:
        most = min(ceiling, len(sample) // 2)
        if most < 2:
            break
        found = defaultdict(list)
        for path in corpus.map(_descend, sample, [(most, floor, [seed, run]) for run in range(RUNS)]):
            for k, score in path.items():
                found[k].append(score)
        scores |= {k: round(float(np.mean(values)), 6) for k, values in found.items()}
        best, floor = max(sorted(scores), key=scores.__getitem__), ceiling // 2
        if most < ceiling or best < 0.7 * ceiling:
            break
    return best, [{"k": k, "score": scores[k], "chosen": k == best} for k in sorted(scores)]


def _descend(sample: Vectors, task: tuple[int, int, list[int]]) -> dict[int, float]:
    most, least, seed = task
    together = np.zeros(len(sample), np.int32)
    baseline = Partition(sample, together, Totals.of(sample.matrix, together, 1)).scores
    scores = {}
    with threadpool_limits(1):
        clusters = first_clusters(sample.matrix, most, "spectral", np.random.default_rng(seed))
        partition = refine(sample, clusters, 2 * BETWEEN_MERGES)
        while partition.k >= least:
            scores[partition.k] = typical(partition.scores - baseline) / partition.k**0.5
            partition = refine(sample, merge_closest(partition, max(1, partition.k // 8)), BETWEEN_MERGES + 1)
    return scores


def typical(gains: np.ndarray) -> float:
    return float(np.median(gains))
