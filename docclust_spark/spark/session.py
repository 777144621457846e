"""A Spark session for a command: the submitter's own, or a quiet one sized for this machine."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from py4j.protocol import Py4JError, Py4JJavaError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.find_spark_home import _find_spark_home
from pyspark.sql import SparkSession

from docclust_spark import errors
from docclust_spark.errors import DocclustError, UsageError
from docclust_spark.spark.java import find_java
from docclust_spark.spark.workers import check_workers

_MASTER = re.compile(r"local(\[(\*|[1-9]\d*)(,\s*\d+)?\])?|local-cluster\[.+\]|yarn|(spark|k8s)://.+")
_HIVE = ("spark.sql.catalogImplementation", "hive")
_PROPERTY = re.compile(r"^[ \t]*(spark\.[^\s=:]+)[ \t=:]+(.*?)\s*$", re.MULTILINE)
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
            spark = _submitted_spark(catalog)
        else:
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
    except (Py4JError, PySparkException) as failure:
        if os.environ.get("DOCCLUST_DEBUG"):
            raise
        text = str(failure)
        if own := _TASK_ERROR.search(text):
            raise getattr(errors, own[1], DocclustError)(own[2].strip()) from None
        causes = _EXCEPTION_LINE.findall(text) if isinstance(failure, Py4JJavaError) else []
        cause = causes[-1] if causes else text.strip().partition("\n")[0]
        if "OutOfMemoryError" in text:
            cause += ". Raise spark.driver.memory, or spark.executor.memory on a cluster"
        raise DocclustError(
            f"Spark failed: {cause}\nSet DOCCLUST_DEBUG=1 for Spark's log and stack trace."
        ) from failure


def active_or_new() -> SparkSession:
    if SparkContext._active_spark_context or "PYSPARK_GATEWAY_PORT" in os.environ:
        return SparkSession.builder.getOrCreate()
    return start_spark()


def _submitted_spark(catalog: bool) -> SparkSession:
    SparkContext._ensure_initialized()  # connects to the JVM, whose settings SparkConf then shows
    conf = SparkConf().setIfMissing("spark.log.level", "ERROR")
    if catalog:
        conf.setIfMissing(*_HIVE)
    return SparkSession.builder.config(conf=conf).getOrCreate()


def start_spark(master: str | None = None, conf: Sequence[str] = (), catalog: bool = False) -> SparkSession:
    """Start a JVM that prints nothing. Settings: docclust's, then spark-defaults.conf, then the arguments."""
    if wrong := [pair for pair in conf if "=" not in pair]:
        raise UsageError(f"--conf takes KEY=VALUE, not {wrong[0]!r}.")
    defaults, given = _spark_defaults(), dict(pair.split("=", 1) for pair in conf)
    master = master or (defaults | given).get("spark.master", "local[*]")
    if not _MASTER.fullmatch(master):
        raise UsageError(
            f"{master!r} is not a Spark master. Use local[*], local[N], spark://HOST:PORT, yarn or k8s://URL."
        )
    os.environ["JAVA_HOME"] = str(find_java().resolve().parent.parent)
    settings = {"spark.app.name": "docclust", "spark.ui.showConsoleProgress": "false"} | dict([_HIVE] * catalog)
    if master.startswith("local"):
        os.environ["PYSPARK_PYTHON"] = sys.executable
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        settings |= _local_settings()
    settings = {key: value for key, value in settings.items() if key not in defaults} | given | {"spark.master": master}

    with tempfile.TemporaryFile() as log:
        try:
            with _stderr_to(log):
                return SparkSession.builder.config(map=dict(settings)).getOrCreate()
        except PySparkException:
            log.seek(0)
            raise DocclustError("Spark did not start:\n" + log.read(2000).decode(errors="replace")) from None


def _spark_defaults() -> dict[str, str]:
    folder = os.environ.get("SPARK_CONF_DIR") or Path(_find_spark_home(), "conf")
    file = Path(folder, "spark-defaults.conf")
    return dict(_PROPERTY.findall(file.read_text())) if file.exists() else {}


def _local_settings() -> dict[str, str]:
    # The work is done by Python processes. The JVM holds caches, which spill to disk, so its heap can be modest.
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2**20
    heap = max(1024, min(memory // 4, 1536 + 512 * (os.cpu_count() or 1)))
    return {
        "spark.driver.memory": f"{heap}m",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.defaultJavaOptions": "-XX:+UseG1GC -Xmn128m -XX:MetaspaceSize=256m -XX:TieredStopAtLevel=1 -XX:-UsePerfData",
        "spark.ui.enabled": "false",
        "spark.locality.wait": "0",
        "spark.buffer.size": str(2**20),
        "spark.shuffle.compress": "false",
        "spark.broadcast.compress": "false",
    }


@contextmanager
def _stderr_to(log: IO[bytes]) -> Iterator[None]:
    """The JVM inherits standard error when it starts, and keeps writing there."""
    if os.environ.get("DOCCLUST_DEBUG"):
        yield
        return
    sys.stderr.flush()
    original = os.dup(2)
    os.dup2(log.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)


def running_tasks(spark: SparkSession) -> tuple[int, int]:
    """Finished and all tasks of the stages that are running."""
    tracker = spark.sparkContext.statusTracker()
    stages = [stage for number in tracker.getActiveStageIds() if (stage := tracker.getStageInfo(number))]
    return sum(stage.numCompletedTasks for stage in stages), sum(stage.numTasks for stage in stages)
