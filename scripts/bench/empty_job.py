"""The least that a PySpark program can do: start, and run one empty Python task."""

import sys

from pyspark.sql import SparkSession

if __name__ == "__main__":
    spark = SparkSession.builder.master(sys.argv[1]).getOrCreate()
    spark.sparkContext.parallelize([], 1).mapPartitions(lambda rows: rows).collect()
    spark.stop()
