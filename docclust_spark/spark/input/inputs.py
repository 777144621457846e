"""Sending each input its way: tables and other filesystems through Spark's readers, local files straight to tasks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame, SparkSession

from docclust_spark.reading.batch import Batch
from docclust_spark.reading.checking import check_inputs, check_settings, file_kept_types, kept_schema
from docclust_spark.reading.fields import wanted_roles
from docclust_spark.reading.files import Part, read_parts
from docclust_spark.reading.listing import File, Tree, list_files
from docclust_spark.reading.planning import cut, share
from docclust_spark.settings import Settings
from docclust_spark.spark.input.frames import FrameInput, columnar_inputs, table_input
from docclust_spark.spark.input.remote import HadoopTree, remote_batches
from docclust_spark.spark.tables import table_frame
from docclust_spark.storage.folder import Folder, open_folder

__all__ = ["Input", "check_inputs", "read", "read_frame"]


@dataclass(frozen=True)
class Input:
    batches: RDD[Batch]
    kept_schema: pa.Schema


def read(spark: SparkSession, inputs: Sequence[str], settings: Settings, exclude: Iterable[str | Folder] = ()) -> Input:
    """`exclude` holds folders never to read, such as the output."""
    check_settings(settings)
    frames: list[FrameInput] = []
    paths = []
    for given in map(str, inputs):
        if (frame := table_frame(spark, given, settings)) is not None:
            frames.append(table_input(frame, given, settings))
        else:
            paths.append((Tree() if open_folder(given, spark).local else HadoopTree(spark), given))
    listed = list_files(paths, [open_folder(path, spark) for path in exclude])
    columnar, files = columnar_inputs(spark, listed, settings)
    frames += columnar
    local = [file for file in files if file.is_local or file.verdict]
    remote = [file for file in files if not (file.is_local or file.verdict)]
    types = [frame.kept_types for frame in frames] + file_kept_types(local, settings)
    if remote:
        types.append(dict.fromkeys(wanted_roles(settings).keep, pa.string()))
    kept = kept_schema(types, listed, settings)
    rdds = [frame.batches(kept) for frame in frames]
    if remote:
        rdds += remote_batches(spark, remote, settings, kept)
    if local or not rdds:
        rdds.append(_local_batches(spark, local, settings, kept))
    return Input(rdds[0] if len(rdds) == 1 else spark.sparkContext.union(rdds), kept)


def read_frame(df: DataFrame, settings: Settings) -> Input:
    frame = table_input(df, "DataFrame", settings)
    kept = kept_schema([frame.kept_types], [], settings)
    return Input(frame.batches(kept), kept)


def _local_batches(spark: SparkSession, files: Sequence[File], settings: Settings, kept: pa.Schema) -> RDD[Batch]:
    context = spark.sparkContext
    parallelism = context.defaultParallelism

    def batches(runs: Iterable[list[Part]]) -> Iterator[Batch]:
        return read_parts((part for run in runs for part in run), settings, kept)

    parts = cut(files, settings, lambda count, pieces: context.parallelize(pieces, parallelism).map(count).collect())
    runs = share(parts, parallelism)
    return context.parallelize(runs, len(runs)).mapPartitions(batches)
