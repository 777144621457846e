"""Flags that several commands share, made from the declared settings."""

import argparse
from collections.abc import Collection
from dataclasses import Field, fields
from typing import Any, Literal, get_args, get_origin, get_type_hints

from docclust_spark.settings import Settings
from docclust_spark.settings.loading import given_settings
from docclust_spark.storage.folder import on_a_cluster, scheme_of
from docclust_spark.storage.table_roots import CATALOG_PREFIX


def add_settings(parser: argparse.ArgumentParser, *groups: type, only: Collection[str] | None = None) -> None:
    """A flag for each setting of the groups, or for those named in `only`."""
    for group in groups:
        section = parser.add_argument_group((group.__doc__ or "").splitlines()[0].rstrip(".").lower())
        types = get_type_hints(group)
        for field in fields(group):
            if only is None or field.name in only:
                _add_flag(section, field, types[field.name])


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="a file, a folder, a glob or table:NAME")


def add_spark_options(parser: argparse.ArgumentParser) -> None:
    section = parser.add_argument_group("spark (ignored under spark-submit)")
    section.add_argument("--master", metavar="URL", help="Spark master (default: local[*])")
    section.add_argument(
        "--conf", action="append", default=[], metavar="KEY=VALUE", help="a Spark setting; may be repeated"
    )


def surely_local(args: argparse.Namespace, *paths: str | None) -> bool:
    """Whether these paths, and any plain one, are on this machine's disk, and so can be checked before Spark starts."""
    moved = on_a_cluster() or any("defaultFS" in pair for pair in args.conf)
    return not moved and all(scheme_of(path or "") in ("", "file") for path in paths)


def needs_catalog(inputs: Collection[str], table: str | None = None) -> bool:
    return bool(table) or any(name.startswith(CATALOG_PREFIX) for name in inputs)


def given_in(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that the flags and the settings file give."""
    flags = {name.removeprefix("setting_"): value for name, value in vars(args).items() if name.startswith("setting_")}
    return given_settings(flags, args.config)


def settings_from(args: argparse.Namespace) -> Settings:
    return Settings(**given_in(args))


def _add_flag(section: argparse._ArgumentGroup, field: Field, kind: Any) -> None:
    flag, summary = field.name.replace("_", "-"), field.metadata["help"].replace("%", "%%")
    details: dict[str, Any] = {"dest": f"setting_{field.name}", "default": argparse.SUPPRESS}
    if kind is bool:
        details["action"] = "store_false" if field.default else "store_true"
        flag, summary = (f"no-{flag}", f"do not {summary}") if field.default else (flag, summary)
    else:
        choices = "|".join(get_args(kind)) if get_origin(kind) is Literal else None
        details["metavar"] = field.metadata["metavar"] or choices or field.name.upper()
        if get_origin(kind) is tuple:
            details |= {"nargs": "+", "action": "extend"}
        if field.default not in (None, (), 0) and "default" not in summary:
            shown = " ".join(field.default) if isinstance(field.default, tuple) else field.default
            summary += f" (default: {shown})"
    short = [f"-{field.metadata['short'].lstrip('-')}"] if field.metadata["short"] else []
    section.add_argument(*short, f"--{flag}", help=summary, **details)
