"""ORC, stripe by stripe."""

from collections.abc import Iterator

import pyarrow as pa
from pyarrow import orc

from docclust_spark.reading.columns import needed_paths, rows_of
from docclust_spark.reading.records import Item
from docclust_spark.reading.source import Source

_ROWS = 1024


def read(source: Source) -> Iterator[Item]:
    file = orc.ORCFile(source.seekable())
    needed = needed_paths(file.schema, source.wanted)
    names = sorted({path[0] for path in needed.values()})
    chosen = None if any("." in name for name in names) else names  # ORC takes a dot for nesting
    stripes = (file.read_stripe(index, chosen) for index in range(file.nstripes))
    batches = (stripe.slice(at, _ROWS) for stripe in stripes for at in range(0, len(stripe), _ROWS))
    yield from rows_of(batches, file.schema, needed, 0)


def schema(source: Source) -> pa.Schema:
    return orc.ORCFile(source.seekable()).schema
