"""`docclust cluster`."""

import argparse
from collections.abc import Sequence
from functools import partial

from docclust_spark.cli.options import add_inputs, add_settings, add_spark_options, settings_from
from docclust_spark.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    parser.add_argument("-o", "--output", required=True, metavar="RESULT", help="the result folder to create")
    add_settings(parser, *Settings.__bases__)
    add_spark_options(parser)


def run(args: argparse.Namespace) -> None:
    cluster_files(args.inputs, args.output, settings_from(args), args.master, args.conf)


def cluster_files(inputs: Sequence[str], output: str, settings: Settings, master: str | None, conf: list[str]) -> None:
    from docclust_spark.cli.summary import print_summary
    from docclust_spark.pipeline import Plan, cluster_input
    from docclust_spark.progress import command_progress
    from docclust_spark.spark.caching import Held
    from docclust_spark.spark.input import check_inputs, read
    from docclust_spark.spark.save import save_run
    from docclust_spark.spark.session import running_tasks, spark_session
    from docclust_spark.storage.publish import check_output, publishing

    plan = Plan.of(settings)
    check_output(output, settings.overwrite)
    check_inputs(inputs, settings)
    catalog = bool(settings.table) or any(name.startswith("table:") for name in inputs)
    with spark_session(master, conf, catalog) as spark, Held(spark.sparkContext) as held:
        check_output(output, settings.overwrite, spark)
        progress = command_progress(partial(running_tasks, spark))
        result = cluster_input(read(spark, inputs, settings, exclude=[output]), plan, held, progress)
        result.manifest["inputs"] = list(inputs)
        with publishing(output, settings.overwrite, spark) as staging:
            save_run(result, staging, progress)
        print_summary(result.manifest, result.clusters, output)
