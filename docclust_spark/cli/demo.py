"""`docclust demo`: cluster the model-written support tickets that ship in the package."""

import argparse
from importlib.resources import as_file, files

from docclust_spark.cli.cluster import cluster_files
from docclust_spark.cli.options import add_spark_options, given_in

_OUTPUT = "docclust-demo"
_SETTINGS = {"k": 6, "keep": ("channel",), "date": "date"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", default=_OUTPUT, metavar="RESULT", help=f"the result folder (default: {_OUTPUT})"
    )
    add_spark_options(parser)


def run(args: argparse.Namespace) -> None:
    again = {"overwrite": args.output == _OUTPUT}  # a folder that the user named may hold a result of theirs
    with as_file(files("docclust_spark") / "sample" / "tickets.jsonl") as sample:
        cluster_files([str(sample)], _SETTINGS | again | given_in(args), args)
