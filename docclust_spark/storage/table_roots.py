"""Recognising the folders of Delta, Iceberg and Hudi tables, whose files include rows that were deleted."""

import re
from contextlib import suppress

from docclust_spark.errors import DocclustError
from docclust_spark.storage.folder import Folder, open_folder, scheme_of

CATALOG_PREFIX = "table:"
_ICEBERG_VERSION = re.compile(r"(v\d+|\d+-[0-9a-f-]{36})(\.gz)?\.metadata\.json(\.gz)?")


def table_format(folder: Folder) -> str | None:
    """The format of the table whose root this is, if any."""
    if (folder / "_delta_log").is_dir():
        return "delta"
    if any(map(_ICEBERG_VERSION.fullmatch, (folder / "metadata").list())):
        return "iceberg"
    return "hudi" if (folder / ".hoodie").is_dir() else None


def table_root(folder: Folder) -> tuple[Folder, str] | None:
    """The root and format of the table that a path lies at or under."""
    while True:
        with suppress(PermissionError, DocclustError):  # access to a path need not come with access to those above
            if kind := table_format(folder):
                return folder, kind
        if "/" not in folder.url.partition(":")[2].removeprefix("//"):
            return None
        folder = folder.parent


def is_table(path: str) -> bool:
    """Whether an input is a table, as far as can be told without Spark."""
    if path.startswith(CATALOG_PREFIX):
        return True
    return scheme_of(path) in ("", "file") and table_root(open_folder(path)) is not None
