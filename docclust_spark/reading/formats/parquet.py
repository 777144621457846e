"""Parquet: only the columns in use, and only the row groups that hold the task's share of the rows."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from docclust_spark.reading.batch import BATCH_BYTES
from docclust_spark.reading.columns import needed_paths, rows_of
from docclust_spark.reading.records import Item
from docclust_spark.reading.source import Source


def read(source: Source) -> Iterator[Item]:
    file = _open(source)
    fields, total = file.schema_arrow, file.metadata.num_rows
    needed = needed_paths(fields, source.wanted)
    columns = sorted({path[0] for path in needed.values()})
    first, last = (round(share * total) for share in source.share)
    at = 0
    for index in range(file.num_row_groups):
        group = file.metadata.row_group(index)
        end = at + group.num_rows
        if at < last and end > first:
            rows = min(max(BATCH_BYTES // 8 * group.num_rows // max(group.total_byte_size, 1), 1), 4096)
            for batch in file.iter_batches(rows, [index], columns, use_threads=False):
                if at + len(batch) > first:
                    start = max(first, at)
                    yield from rows_of([batch.slice(start - at, last - start)], fields, needed, start)
                if (at := at + len(batch)) >= last:
                    return
        at = end


def schema(source: Source) -> pa.Schema:
    file = _open(source)
    instants = {column.path for column in file.schema if column.physical_type == "INT96"}  # as Spark writes them
    return pa.schema(f.with_type(pa.timestamp("us", "UTC")) if f.name in instants else f for f in file.schema_arrow)


def _open(source: Source) -> pq.ParquetFile:
    return pq.ParquetFile(
        source.seekable(),
        buffer_size=1 << 20,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",
        page_checksum_verification=True,
    )
