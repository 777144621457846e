"""Reading a result's large tables a batch at a time."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from docclust_spark.storage.folder import Folder, readable


def scan(folder: Folder, columns: Sequence[str]) -> Iterator[pa.Table]:
    """These columns of every Parquet file in a folder."""
    for part in folder.parts():
        with part.open() as file, readable(part):
            for batch in pq.ParquetFile(file).iter_batches(16_384, columns=columns, use_threads=False):
                yield pa.Table.from_batches([batch])
