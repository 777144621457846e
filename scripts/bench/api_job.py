"""docclust through its Python API, on the caller's own session and DataFrame."""

import argparse
import json

from pyspark.sql import SparkSession

import docclust_spark

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("output")
    parser.add_argument("--master", default="local[*]")
    parser.add_argument("--settings", type=json.loads, default={}, help="keywords of docclust_spark.cluster, as JSON")
    parser.add_argument("--partitions", type=int, help="repartition the DataFrame first")
    args = parser.parse_args()

    spark = SparkSession.builder.master(args.master).config("spark.driver.memory", "2560m").getOrCreate()
    documents = spark.read.parquet(args.corpus)
    documents = documents.repartition(args.partitions) if args.partitions else documents
    docclust_spark.cluster(documents, **args.settings).save(args.output)
    spark.stop()
