"""Fields of columnar files and tables, and those that a file gets from its path."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

import pyarrow as pa

from docclust_spark.reading.fields import find, match, settle
from docclust_spark.reading.records import Roles, Rows

Paths = dict[str, tuple[str, ...]]


def column_paths(fields: Iterable[pa.Field], within: tuple[str, ...] = ()) -> Paths:
    """Each dotted name, with the way to it through structs. A column's own name may hold dots too."""
    paths: Paths = {}
    for field in fields:
        path = (*within, field.name)
        paths[".".join(path)] = path
        if pa.types.is_struct(field.type):
            paths = paths | column_paths(field.type, path) | paths
    return paths


def needed_paths(schema: pa.Schema, wanted: Roles) -> Paths:
    paths = column_paths(schema)
    found = match(tuple(paths), settle([tuple(paths)], wanted))
    return {name: paths[name] for name in (found.id, found.title, *found.text, *found.keep) if name}


def column_at(batch: pa.RecordBatch, path: tuple[str, ...]) -> pa.Array:
    column = batch.column(path[0])
    for name in path[1:]:
        column = column.flatten()[column.type.get_field_index(name)]
    return column


def rows_of(batches: Iterable[pa.RecordBatch], schema: pa.Schema, needed: Paths, before: int) -> Iterator[Rows]:
    import numpy as np

    names = tuple(column_paths(schema))
    for batch in batches:
        positions = pa.array(np.arange(before + 1, before + 1 + len(batch)))
        yield Rows(names, {name: column_at(batch, path) for name, path in needed.items()}, positions)
        before += len(batch)


def kept_types(schema: pa.Schema, keep: tuple[str, ...]) -> dict[str, pa.DataType]:
    """The types of the kept fields that the schema has, as every Parquet reader can take them."""
    paths, empty = column_paths(schema), pa.RecordBatch.from_pylist([], schema)
    return {name: _plain(column_at(empty, paths[own]).type) for name in keep if (own := find(name, paths))}


def _plain(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return _plain(kind.value_type)
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    as_string = (pa.types.is_large_string, pa.types.is_string_view, pa.types.is_time, pa.types.is_null)
    return pa.string() if any(test(kind) for test in as_string) else kind


def path_fields(folder: str) -> dict[str, str | None]:
    """`folder`, and the partition columns of a path such as year=2024/month=05."""
    fields: dict[str, str | None] = {"folder": folder.rpartition("/")[2]}
    for name, value in re.findall(r"(?:^|/)([^/=]+)=([^/]*)", folder):
        fields[unquote(name)] = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
    return fields


def partition_type(values: set[str]) -> pa.DataType:
    """Whole numbers and dates get their type, provided that they spell the same afterwards."""
    for kind in (pa.int32(), pa.int64(), pa.date32()):
        try:
            if values and set(pa.array(values, pa.string()).cast(kind).cast(pa.string()).to_pylist()) == values:
                return kind
        except pa.ArrowInvalid:
            continue
    return pa.string()
