"""A Spark session for a command, and its failures in plain words."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from py4j.protocol import Py4JError
from pyspark import SparkContext
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from docclust_spark import errors
from docclust_spark.errors import DocclustError
from docclust_spark.spark.launch import start_spark, submitted_spark
from docclust_spark.spark.workers import check_workers

_MORE_MEMORY = "Raise spark.driver.memory, or spark.executor.memory on a cluster"
_TASK_ERROR = re.compile(r"^docclust_spark\.errors\.(\w+): (.*?)(?:\n\s*\n|\n\tat |\Z)", re.MULTILINE | re.DOTALL)
_EXCEPTION_LINE = re.compile(r"^(?:Caused by: |: )?([\w.$]*(?:Error|Exception)\b.*)$", re.MULTILINE)


@contextmanager
def spark_session(master: str | None = None, conf: Sequence[str] = (), catalog: bool = False) -> Iterator[SparkSession]:
    """`conf` holds KEY=VALUE settings. A session that already runs, and spark-submit's settings, are left alone.

    A job that uses the `catalog` gets Hive's, as Spark's shells do: the default one is forgotten at exit.
    """
    running = SparkContext._active_spark_context is not None
    with plain_errors():
        if running:
            spark = SparkSession.builder.getOrCreate()
        elif "PYSPARK_GATEWAY_PORT" in os.environ:
            spark = submitted_spark(catalog)
        else:
            logging.getLogger().addHandler(logging.NullHandler())  # Py4J logs a traceback there if the JVM dies
            spark = start_spark(master, conf, catalog)
        try:
            check_workers(spark)
            yield spark
        finally:
            if not running:
                spark.stop()


@contextmanager
def plain_errors() -> Iterator[None]:
    """Raise what went wrong in a task or in the JVM, without Spark's stack traces. DOCCLUST_DEBUG=1 keeps them."""
    try:
        yield
    except (Py4JError, PySparkException, ConnectionRefusedError) as failure:
        if os.environ.get("DOCCLUST_DEBUG"):
            raise
        if _jvm_has_ended():
            raise DocclustError(
                f"Spark's JVM ended early, which usually means too little memory. {_MORE_MEMORY}."
            ) from None
        text = str(failure)
        if own := _TASK_ERROR.search(text):
            raise getattr(errors, own[1], DocclustError)(own[2].strip()) from None
        causes = _EXCEPTION_LINE.findall(text)
        cause = causes[-1] if causes else text.strip().partition("\n")[0]
        if "OutOfMemoryError" in text:
            cause += f". {_MORE_MEMORY}"
        raise DocclustError(
            f"Spark failed: {cause}\nSet DOCCLUST_DEBUG=1 for Spark's log and stack trace."
        ) from failure


def _jvm_has_ended() -> bool:
    process = getattr(SparkContext._gateway, "proc", None)  # there is none under spark-submit
    return process is not None and process.poll() is not None


def active_or_new() -> SparkSession:
    if SparkContext._active_spark_context or "PYSPARK_GATEWAY_PORT" in os.environ:
        return SparkSession.builder.getOrCreate()
    return start_spark()


def running_tasks(spark: SparkSession) -> tuple[int, int]:
    """Finished and all tasks of the stages that are running."""
    tracker = spark.sparkContext.statusTracker()
    stages = [stage for number in tracker.getActiveStageIds() if (stage := tracker.getStageInfo(number))]
    return sum(stage.numCompletedTasks for stage in stages), sum(stage.numTasks for stage in stages)
