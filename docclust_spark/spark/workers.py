"""First tasks, which find out in seconds whether the workers can do the job.

The tasks are nested functions, which Spark sends by value: a worker needs nothing but Python to run them.
"""

import os
import re
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

from pyspark.sql import SparkSession

from docclust_spark.errors import DocclustError, UsageError

T = TypeVar("T")

# Importing also finds a broken build, and costs nothing where the tasks that follow would import it anyway.
IMPORTED = ("docclust_spark", "numpy", "scipy", "pyarrow", "lxml", "regex", "xxhash", "threadpoolctl")
LOCATED = ("nltk", "chardet", "dateutil")


def check_workers(spark: SparkSession) -> None:
    """Raise, naming every library that some worker lacks. Readers of rarer formats name their own."""
    if _is_local(spark) and spark.sparkContext.pythonExec == sys.executable:
        return

    def missing(_: int) -> list[tuple[str, str]]:
        def found(name: str) -> bool:
            try:
                return bool(import_module(name) if name in IMPORTED else find_spec(name))
            except ImportError:
                return False

        return [(name, sys.executable) for name in IMPORTED + LOCATED if not found(name)]

    lacking = dict(sorted(pair for pairs in _on_workers(spark, missing) for pair in pairs))
    if lacking:
        raise DocclustError(
            f"The workers' Python ({min(lacking.values())}) lacks {', '.join(lacking)}. Install what is missing there, "
            "or send it with --py-files or --archives: scripts/ship builds both (see docs/deploy.md)."
        )


def check_shared(spark: SparkSession, marker: Path, output: str) -> None:
    """Tasks write local paths themselves. On a disk of their own, their files would be lost without an error."""
    path = str(marker)
    if not _is_local(spark) and not all(_on_workers(spark, lambda _: os.path.exists(path))):
        raise UsageError(
            f"The workers do not see {output}, which is on the driver's disk. "
            "Write to storage that all machines share, such as hdfs://, s3a:// or a network mount."
        )


def _is_local(spark: SparkSession) -> bool:
    return re.fullmatch(r"local(\[.*\])?", str(spark.sparkContext.master)) is not None


def _on_workers(spark: SparkSession, task: Callable[[int], T]) -> list[T]:
    slots = spark.sparkContext.defaultParallelism
    return spark.sparkContext.parallelize(range(slots), slots).map(task).collect()
