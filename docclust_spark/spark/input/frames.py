"""Input that Spark SQL reads: tables, the caller's DataFrame, and Parquet or ORC that is remote or filtered."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import RDD
from pyspark.sql import Column, DataFrame, SparkSession, Window, types
from pyspark.sql import functions as F

from docclust_spark.errors import UsageError
from docclust_spark.reading.batch import Batch
from docclust_spark.reading.collector import Collector
from docclust_spark.reading.columns import Paths, kept_types, path_fields
from docclust_spark.reading.fields import find, listed, match, required, settle, wanted_roles
from docclust_spark.reading.formats import BY_SUFFIX, signatures
from docclust_spark.reading.listing import File
from docclust_spark.reading.names import is_packed, suffix_of, visible_to_spark
from docclust_spark.reading.planning import COMPRESSION, partition_count
from docclust_spark.reading.records import Roles, Rows, Unreadable
from docclust_spark.settings import Settings
from docclust_spark.spark.arrow import frame_schema, frame_to_tables
from docclust_spark.spark.input.remote import literal
from docclust_spark.spark.tables import filtered
from docclust_spark.storage.folder import open_folder


@dataclass(frozen=True)
class FrameInput:
    frame: DataFrame  # the columns in use; then, for files, each row's path and position
    columns: tuple[str, ...]  # the names of those in use
    names: tuple[str, ...]  # of every field
    wanted: Roles
    name: str = ""
    files: dict[str, File] = field(default_factory=dict)

    @property
    def kept_types(self) -> dict[str, pa.DataType]:
        fields = zip(self.columns, frame_schema(self.frame).types, strict=False)
        return kept_types(pa.schema(fields), self.wanted.keep)

    def batches(self, kept: pa.Schema) -> RDD[Batch]:
        columns, names, wanted, name, files = self.columns, self.names, self.wanted, self.name, self.files

        def rows(table: pa.Table, positions: pa.Array | None) -> list[Rows]:
            arrays = (column.combine_chunks() for column in table.columns)
            return [Rows(names, dict(zip(columns, arrays, strict=False)), positions)]

        def collect(index: int, tables: Iterable[pa.Table]) -> Iterator[Batch]:
            collector = Collector(kept)
            collector.tally.bytes = 0 if index else sum(file.size for file in files.values())
            for table in filter(len, tables):
                if not files:
                    yield from collector.add(name, None, wanted, rows(table, None))
                for path in table["path"].unique().to_pylist() if files else ():
                    file, own = files[_key(unquote(path))], table.filter(pc.equal(table["path"], path))
                    positions = own["position"].combine_chunks() if "position" in own.column_names else None
                    yield from collector.add(file.name, posixpath.dirname(file.path), wanted, rows(own, positions))
            yield collector.flush()

        parallelism = self.frame.sparkSession.sparkContext.defaultParallelism
        tables = frame_to_tables(_in_fixed_order(_in_few_partitions(self.frame, parallelism)))
        if 0 < 2 * tables.getNumPartitions() < parallelism:  # a shuffle costs less than idle cores
            tables = frame_to_tables(_in_fixed_order(self.frame.repartition(parallelism)))
        return tables.mapPartitionsWithIndex(collect)


def _in_few_partitions(df: DataFrame, parallelism: int) -> DataFrame:
    """Every pass costs a task for each partition, so tiny ones are joined. Spark takes an unknown size to be huge."""
    size = int(str(df._jdf.queryExecution().optimizedPlan().stats().sizeInBytes()))
    most = max(4 * parallelism, partition_count(COMPRESSION * size, parallelism))
    return df.coalesce(most) if most < 2**31 else df


def _in_fixed_order(df: DataFrame) -> DataFrame:
    """A shuffle delivers rows in any order, but a partition computed again must match what was cached from it."""
    if not re.search(r"\bExchange\b", df._jdf.queryExecution().executedPlan().toString()):
        return df
    return df.sortWithinPartitions(
        *(column.name for column in df.schema if isinstance(column.dataType, types.AtomicType))
    )


def table_input(df: DataFrame, name: str, settings: Settings) -> FrameInput:
    paths = _paths(df.schema)
    wanted, columns = _choose(paths, name, settings)
    if missing := [field for field in required(settings) if not find(field, paths)]:
        raise UsageError(f"{name} has no field {' or '.join(map(repr, missing))}. Fields seen: {listed(paths)}")
    if not match(tuple(paths), wanted).id:
        raise UsageError(f"{name} needs an id field; name it with --id. Fields seen: {listed(paths)}")
    return FrameInput(df.select(*_selection(paths, columns)), columns, tuple(paths), wanted, name)


def columnar_inputs(
    spark: SparkSession, files: Sequence[File], settings: Settings
) -> tuple[list[FrameInput], list[File]]:
    """Frames for the files that Spark's Parquet and ORC readers take, and the other files."""
    groups: dict[tuple[str, str], list[File]] = {}
    others = []
    for file in files:
        kind = None if file.verdict or (file.is_local and not settings.where) else _columnar(spark, file, settings)
        if kind:
            groups.setdefault((file.root, kind), []).append(file)
        elif settings.where and not file.verdict:
            raise UsageError(f"--where filters tables, Parquet and ORC, and {file.name} is none of them.")
        else:
            others.append(file)
    return [_files_input(spark, root, kind, own, settings) for (root, kind), own in groups.items()], others


def _columnar(spark: SparkSession, file: File, settings: Settings) -> str | None:
    suffix = suffix_of(file.name)
    kind = settings.format or BY_SUFFIX.get(suffix)
    if not kind and (settings.where or file.size > 8 << 20):  # Hive names its files 000000_0
        with open_folder(file.path, spark).open() as stream:
            found = signatures(True).match(stream.read(256))
        kind = found.lastgroup if found else None
    readable = visible_to_spark(file.path) and file.size and not is_packed(file.name)
    return kind if kind in ("parquet", "orc") and readable else None


def _files_input(spark: SparkSession, root: str, kind: str, files: list[File], settings: Settings) -> FrameInput:
    urls = [literal(f"file://{file.path}" if file.is_local else file.path) for file in files]
    base = f"file://{root}" if files[0].is_local else root
    partitions = {name for file in files for name in path_fields(posixpath.dirname(file.path[len(root) :]))} - {
        "folder"
    }
    options = {"mergeSchema": "true"} | ({"basePath": base} if partitions else {})
    df = spark.read.format(kind).options(**options).load(urls)
    paths = {name: path for name, path in _paths(df.schema).items() if name not in partitions}
    wanted, columns = _choose(paths, files[0].name, settings)
    place = [F.col("_metadata.file_path").alias("path")]
    if kind == "parquet":
        place.append((F.col("_metadata.row_index") + 1).alias("position"))
    elif not match(tuple(paths), wanted).id:  # ORC has no row index, and counting costs a shuffle
        numbered = df.select("*", *place, "_metadata.file_block_start", F.monotonically_increasing_id().alias("_row"))
        order = Window.partitionBy("path").orderBy("file_block_start", "_row")
        df, place = numbered.withColumn("position", F.row_number().over(order)), [F.col("path"), F.col("position")]
    frame = filtered(df, settings).select(*_selection(paths, columns), *place)
    return FrameInput(frame, columns, tuple(paths), wanted, files={_key(file.path): file for file in files})


def _key(url: str) -> str:
    """A path as both Spark and the listing spell it."""
    return "/" + url.removeprefix("file:").lstrip("/").replace(":///", ":/")


def _choose(paths: Paths, name: str, settings: Settings) -> tuple[Roles, tuple[str, ...]]:
    try:
        wanted = settle([tuple(paths)], wanted_roles(settings))
    except Unreadable as error:
        raise UsageError(f"{name}: {error.detail}") from None
    found = match(tuple(paths), wanted)
    return wanted, tuple(dict.fromkeys(filter(None, (found.id, found.title, *found.text, *found.keep))))


def _paths(struct: types.StructType, within: tuple[str, ...] = ()) -> Paths:
    """As `column_paths`, on Spark's schema: columns that are not used need not have a type that Arrow has."""
    paths: Paths = {}
    for column in struct:
        path = (*within, column.name)
        paths[".".join(path)] = path
        if isinstance(column.dataType, types.StructType):
            paths = paths | _paths(column.dataType, path) | paths
    return paths


def _selection(paths: Paths, columns: Sequence[str]) -> list[Column]:
    quoted = (".".join("`{}`".format(part.replace("`", "``")) for part in paths[name]) for name in columns)
    return [F.col(name).alias(f"c{i}") for i, name in enumerate(quoted)]
