"""`docclust demo`: cluster the model-written support tickets that ship in the package."""

import argparse
from importlib.resources import as_file, files

from docclust_spark.cli.cluster import cluster_files
from docclust_spark.cli.options import add_spark_options, given_in

_SETTINGS = {"k": 6, "keep": ("channel",), "date": "date"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", default="docclust-demo", metavar="RESULT", help="the result folder (default: docclust-demo)"
    )
    add_spark_options(parser)


def run(args: argparse.Namespace) -> None:
    with as_file(files("docclust_spark") / "sample" / "tickets.jsonl") as sample:
        cluster_files([str(sample)], _SETTINGS | given_in(args), args)
