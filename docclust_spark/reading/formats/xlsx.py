"""Excel workbooks: every visible sheet that holds documents."""

import datetime
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from docclust_spark.reading.fields import listed, text_fields
from docclust_spark.reading.records import Item, Record, Reject, Roles
from docclust_spark.reading.sheets import records_of
from docclust_spark.reading.source import Source


def read(source: Source) -> Iterator[Item]:
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read
    book = openpyxl.load_workbook(source.seekable(), read_only=True, data_only=True, keep_links=False)
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    headers = {sheet: _header(sheet, source.wanted) for sheet in visible}
    chosen = [sheet for sheet in visible if text_fields(headers[sheet], source.wanted)]
    if not chosen and visible:  # no column has a usual name, so the fullest sheet and its like are the documents
        fullest = max(visible, key=lambda sheet: sum(1 for _ in islice(_rows(sheet), 1000)))
        chosen = [sheet for sheet in visible if headers[sheet] == headers[fullest]]
    items = (item for sheet in chosen for item in records_of(_rows(sheet), source.wanted, ragged=True))
    for position, item in enumerate(items, 1):
        yield item._replace(position=position)
    for sheet in book.worksheets:
        if sheet not in chosen and next(_rows(sheet), None):
            cause = f"its columns are {listed(headers[sheet]) or 'empty'}" if sheet in visible else "it is hidden"
            yield Reject(None, "not a document", f"sheet {sheet.title!r}: {cause}", skipped=True)


def _header(sheet: Any, wanted: Roles) -> tuple[str, ...]:
    items = records_of(_rows(sheet), wanted, ragged=True)
    return next((tuple(item.fields) for item in items if isinstance(item, Record)), ())


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs state them wrongly
    return (list(map(_cell_text, row)) for row in sheet.iter_rows(values_only=True) if any(c is not None for c in row))


def _cell_text(value: Any) -> str:
    if isinstance(value, str):
        return unescape(value).replace("\r\n", "\n") if "_x" in value else value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return "" if value is None else str(value)
