"""Excel workbooks: every visible sheet that holds documents."""

import datetime
import warnings
from collections.abc import Iterator
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from docclust_spark.reading.fields import settled
from docclust_spark.reading.records import NO_TEXT_FIELD, Item, Record, Reject, Roles, Rows, Unreadable
from docclust_spark.reading.sheets import records_of
from docclust_spark.reading.source import Source


def read(source: Source) -> Iterator[Item]:
    if source.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise Unreadable("encrypted", "or else in the format of Excel 97; save it as xlsx with no password")
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read
    book = openpyxl.load_workbook(source.seekable(), read_only=True, data_only=True, keep_links=False)
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    faults = {sheet.title: fault for sheet in visible if (fault := _fault(sheet, source.wanted))}
    chosen = [sheet for sheet in visible if sheet.title not in faults]
    if not chosen:  # no column has a usual name, so the fullest sheet decides
        chosen = sorted(visible, key=lambda sheet: sum(1 for _ in _rows(sheet)))[-1:]
    position = 0
    for sheet in chosen:
        for item in records_of(_rows(sheet), source.wanted):
            assert not isinstance(item, Rows)
            position += 1
            yield item._replace(position=position)
    for sheet in book.worksheets:
        if sheet not in chosen and next(_rows(sheet), None):
            cause = faults.get(sheet.title, "it is hidden")
            yield Reject(None, "not a document", f"sheet {sheet.title!r}: {cause}", skipped=True)


def _fault(sheet: Any, wanted: Roles) -> str | None:
    """Why a sheet is not plainly one of documents."""
    try:
        roles, items = settled(records_of(_rows(sheet), wanted), wanted)
    except Unreadable as error:
        if error.reason != NO_TEXT_FIELD:
            raise
        return error.detail
    first = next(items, None)
    return None if roles == wanted and isinstance(first, Record) and not first.usual else "it has no text column"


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
