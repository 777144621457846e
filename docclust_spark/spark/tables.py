"""Catalog, Delta and Iceberg tables: as input, and as a place for assigned documents."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from docclust_spark.errors import UsageError
from docclust_spark.settings import Settings
from docclust_spark.settings.lake import check_batch
from docclust_spark.spark.arrow import sql_settings
from docclust_spark.storage.folder import Folder, open_folder
from docclust_spark.storage.table_roots import CATALOG_PREFIX, table_root

_WITH_LOG = ("delta", "iceberg")


def table_frame(spark: SparkSession, path: str, settings: Settings) -> DataFrame | None:
    """The rows of a table that meet --where. None if the input is plain files."""
    if path.startswith(CATALOG_PREFIX):
        with _blaming(f"Cannot read {path}"):
            return filtered(spark.table(path.removeprefix(CATALOG_PREFIX)), settings)
    folder = open_folder(path, spark)
    table = table_root(folder)
    return filtered(_through_log(spark, folder, *table), settings) if table else None


def filtered(frame: DataFrame, settings: Settings) -> DataFrame:
    if not settings.where:
        return frame
    with _blaming(f"--where does not fit the input, whose columns are {', '.join(frame.columns)}"):
        return frame.where(settings.where)


def _through_log(spark: SparkSession, folder: Folder, root: Folder, kind: str) -> DataFrame:
    refusal = f"{root} is a table in {kind.title()} format, whose files also hold deleted rows"
    if folder.url != root.url:
        raise UsageError(f"{refusal}. Name the table, not a path inside it, and choose rows with --where.")
    if kind not in _WITH_LOG:
        raise UsageError(f"{refusal}. Name it by its catalog: table:NAME.")
    if kind == "iceberg" and not (root / "metadata" / "version-hint.text").exists():
        raise UsageError(f"{refusal}, and only its catalog knows which version is current. Name it as table:NAME.")
    try:
        return spark.read.format(kind).load(root.url)
    except (Py4JJavaError, AnalysisException) as error:
        if not re.search("DATA_SOURCE_NOT_FOUND|DELTA_CONFIGURE_SPARK_SESSION", str(error)):
            raise
        raise UsageError(
            f"{refusal}. To read its log, Spark needs the {kind.title()} jars and settings: see docs/deploy.md."
        ) from None


def check_table(spark: SparkSession, settings: Settings) -> None:
    """Refuse a --table whose batches could not be replaced one at a time."""
    check_batch(settings)
    if settings.table is None:
        return
    with _blaming(f"Cannot write to --table {settings.table}"):
        if not spark.catalog.tableExists(settings.table):
            return
        columns = {name.lower() for name in spark.table(settings.table).columns}
        if not columns >= {"id", "cluster", "batch", "model_id"}:
            raise UsageError(f"--table {settings.table} lacks one of the columns id, cluster, batch and model_id.")
        if _provider(spark, settings.table) not in _WITH_LOG:
            partitions = [c.name.lower() for c in spark.catalog.listColumns(settings.table) if c.isPartition]
            if partitions != ["batch"]:
                raise UsageError(
                    f"--table {settings.table} must be partitioned by batch alone, or be Delta or Iceberg."
                )


def write_batch(spark: SparkSession, frame: DataFrame, settings: Settings, model_id: str) -> None:
    """Make `frame` the rows of one batch of --table, creating the table if need be. Other batches stay."""
    table, key = str(settings.table), str(settings.batch)
    if clash := {"batch", "model_id"} & {name.lower() for name in frame.columns}:
        raise UsageError(f"--table adds the column {min(clash)}, so a field of that name cannot be kept.")
    rows = frame.withColumns({"model_id": F.lit(model_id), "batch": F.lit(key)})
    with _blaming(f"Cannot write to --table {table}"):
        if not spark.catalog.tableExists(table):
            # Created empty: a killed CREATE ... AS SELECT leaves a folder that blocks the next attempt.
            columns, source = rows._jdf.schema().toDDL(), spark.conf.get("spark.sql.sources.default")
            definition = f"({columns}) USING {source} PARTITIONED BY (batch)"
            spark.sql(f"CREATE TABLE IF NOT EXISTS IDENTIFIER({_literal(table)}) {definition}")
        check_table(spark, settings)
        rows = _in_order_of(spark, table, rows, key)
        if _provider(spark, table) in _WITH_LOG:
            rows.writeTo(table).overwrite(F.col("batch") == key)
        elif frame.isEmpty():
            spark.sql(f"ALTER TABLE IDENTIFIER({_literal(table)}) DROP IF EXISTS PARTITION (batch = {_literal(key)})")
        else:
            # Dynamic mode stages each job apart. Static mode would delete first, and pick up a killed job's files.
            dynamic = {"spark.sql.sources.partitionOverwriteMode": "dynamic"}
            with sql_settings(spark, dynamic | {"hive.exec.dynamic.partition.mode": "nonstrict"}):
                rows.write.option("partitionOverwriteMode", "dynamic").insertInto(table, overwrite=True)


def _in_order_of(spark: SparkSession, table: str, rows: DataFrame, key: str) -> DataFrame:
    """Inserts go by position. Columns that only the table has are left null."""
    types = {field.name.lower(): field.dataType for field in spark.table(table).schema}
    given = {name.lower(): F.col("`{}`".format(name.replace("`", "``"))) for name in rows.columns}
    if extra := [name for name in given if name not in types]:
        raise UsageError(f"--table {table} has no column {extra[0]}. Add it, or keep the same fields as before.")
    kind = types["batch"].simpleString()
    if spark.sql(f"SELECT string(try_cast({_literal(key)} AS {kind}))").collect()[0][0] != key:
        raise UsageError(f"--batch {key} is not a value of the table's batch column, whose type is {kind}.")
    given["batch"] = given["batch"].cast(kind)
    return rows.select(*(given.get(name, F.lit(None).cast(types[name])).alias(name) for name in types))


def _provider(spark: SparkSession, table: str) -> str:
    facts = spark.sql(f"DESCRIBE TABLE EXTENDED IDENTIFIER({_literal(table)})").collect()
    return next((fact[1].lower() for fact in reversed(facts) if fact[0] == "Provider"), "")


def _literal(text: str) -> str:
    """Spark 3.5 takes no parameters in DDL."""
    return "'" + re.sub(r"[\\']", lambda match: f"\\u{ord(match[0]):04x}", text) + "'"


@contextmanager
def _blaming(what: str) -> Iterator[None]:
    try:
        yield
    except AnalysisException as error:
        raise UsageError(f"{what}: {str(error).strip().splitlines()[0]}") from None
