"""The user's inputs as an RDD of batches."""

from docclust_spark.spark.input.inputs import Input, check_inputs, read, read_frame

__all__ = ["Input", "check_inputs", "read", "read_frame"]
