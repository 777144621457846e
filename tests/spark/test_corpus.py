import numpy as np
import pytest
from scipy import sparse

from docclust_spark.clustering.corpus import LocalCorpus, Vectors
from docclust_spark.clustering.loop import Move
from docclust_spark.clustering.methods import method_class
from docclust_spark.clustering.sums import Totals
from docclust_spark.errors import UsageError
from docclust_spark.spark import corpus
from docclust_spark.spark.caching import one_by_one
from docclust_spark.spark.reduce import gather
from docclust_spark.spark.session import plain_errors


def test_sweeps_on_spark_equal_sweeps_in_memory_even_after_losing_the_states(spark, monkeypatch):
    monkeypatch.setattr(corpus, "LINEAGE", 2)
    random = np.random.default_rng(0)
    matrix = sparse.csr_matrix((random.integers(0, 9, (90, 30)) * (random.random((90, 30)) < 0.3) / 16).astype("f4"))
    vectors = Vectors(matrix, np.arange(90, dtype=np.uint64))
    blocks = [vectors[start : start + 18] for start in range(0, 90, 18)]
    shapes = np.array([(number, len(block), block.matrix.nnz) for number, block in enumerate(blocks)])
    spread = corpus.SparkCorpus(one_by_one(spark.sparkContext.parallelize(blocks, 5)), shapes)
    local = LocalCorpus(vectors)

    for sweep in range(4):
        step = Move(method_class("damped").from_totals(Totals.of(matrix, random.integers(0, 4, 90), 4)))
        found, expected = spread.sweep(step), local.sweep(step)
        assert (found["sums"] != expected["sums"]).nnz == 0
        assert found["moved"] == expected["moved"] > 0
        if sweep == 2:
            spread._states._jrdd.unpersist(True)
    assert spread.vectors.getNumPartitions() == 1
    assert min(spread.traffic.values()) > 0
    spread.release()


def test_gather_merges_many_partitions(spark):
    assert sorted(gather(spark.sparkContext.parallelize([[n] for n in range(200)], 9))) == list(range(200))


def test_an_error_in_a_task_arrives_as_its_message(spark):
    def fail(_):
        raise UsageError("No field 'x'.\nFields seen: y")

    with pytest.raises(UsageError) as raised, plain_errors():
        spark.sparkContext.parallelize([1], 1).map(fail).collect()
    assert str(raised.value) == "No field 'x'.\nFields seen: y"
