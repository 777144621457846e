"""A stored index as input to Spark, and carrying it over to an edited result."""

import re

import pyarrow as pa
from pyspark import RDD
from pyspark.sql import SparkSession

from docclust_spark.results.documents import placement
from docclust_spark.results.model import Model
from docclust_spark.search.layout import Layout
from docclust_spark.search.neighbours import read_vectors
from docclust_spark.search.pieces import assignment_file
from docclust_spark.search.plain import part_name
from docclust_spark.spark.caching import Held
from docclust_spark.spark.read import read_files
from docclust_spark.spark.reduce import grouped
from docclust_spark.spark.write import write_files
from docclust_spark.storage.folder import Folder


def carry_index(spark: SparkSession, old: Folder, new: Folder, model: Model) -> None:
    """Copy the `index/` at `old` to `new`, with each document in the cluster that `model` gives it.

    The model must have the vocabulary that the index was built with.
    """
    stored = (old / "index.json").read_bytes()
    layout = Layout.from_json(stored)
    with Held(spark.sparkContext) as held:
        shared = held.broadcast(model)

        def assign(shard: int, files: list[bytes]) -> tuple[str, bytes]:
            _, vectors = read_vectors(files[0], files[1], len(shared.value.vocabulary))
            clusters = placement(vectors, shared.value, pa.nulls(vectors.shape[0], pa.string()))["cluster"]
            return assignment_file(shard, layout, clusters)

        write_files(shard_bytes(spark, old, layout).map(lambda pair: assign(*pair)), new)
    names = [name for name in old.files() if re.fullmatch(r"(?!assignments/)\w+/part-\d+\.parquet", name)]
    write_files(read_files(spark, old, names), new)
    (new / "index.json").write_bytes(stored)


def shard_bytes(spark: SparkSession, index: Folder, layout: Layout) -> RDD[tuple[int, list[bytes]]]:
    """Each shard's number, with its files of documents and of vectors."""
    names = [[part_name(table, shard) for table in ("documents", "vectors")] for shard in range(layout.shards)]
    if root := index.local:
        numbered = spark.sparkContext.parallelize(list(enumerate(names)), layout.shards)
        return numbered.mapValues(lambda pair: [(root / name).read_bytes() for name in pair])
    shard_of = {name: shard for shard, pair in enumerate(names) for name in pair}
    files = read_files(spark, index, list(shard_of)).keyBy(lambda file: shard_of[file[0]])
    return grouped(files, layout.shards).mapValues(lambda pair: [content for _, content in sorted(pair)])
