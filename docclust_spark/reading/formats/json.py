"""JSON: an array of records, an object that wraps such arrays, or one record after another."""

import json
import re
from collections.abc import Iterator
from typing import Any

from docclust_spark.reading import limits
from docclust_spark.reading.fields import TITLES, fold, text_fields
from docclust_spark.reading.records import Item, Record, Reject, Roles, Unreadable, over_limit
from docclust_spark.reading.source import Source

# Numbers keep their spelling, since they may be ids. Raw tabs and line breaks in strings are let through.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_BETWEEN = re.compile(r"[\s,:]*")
_NUMBER = re.compile(r"-?\d[\d.eE+-]*")
_FIELD_DEPTH = 8


def read(source: Source) -> Iterator[Item]:
    cursor = _Cursor(source.blocks("utf-8"))
    for position, value in enumerate(_top_level(cursor, source.wanted), 1):
        yield record_of(position, value)


def record_of(position: int, value: Any) -> Item:
    if type(value) is dict:
        return Record(position, flatten(value))
    if type(value) is str and not _NUMBER.fullmatch(value):
        return Record(position, {"text": value})
    return Reject(position, "not a JSON object")


def flatten(value: dict[str, Any], depth: int = _FIELD_DEPTH) -> dict[str, Any]:
    """Nested fields too, under dotted names. Those of a list's objects become lists."""
    nested: dict[str, Any] = {}
    for name, part in value.items() if depth else ():
        if type(part) is dict:
            nested.update((f"{name}.{key}", inner) for key, inner in flatten(part, depth - 1).items())
        elif type(part) is list and part and type(part[0]) is dict:
            lists: dict[str, list] = {}
            for item in part:
                for key, inner in flatten(item, depth - 1).items() if type(item) is dict else ():
                    lists.setdefault(f"{name}.{key}", []).append(inner)
            nested |= lists
    return value | nested | value if nested else value


class _Cursor:
    """Reads JSON values one at a time from blocks of text."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self.blocks, self.text, self.at, self.line = blocks, "", 0, 1

    def peek(self) -> str:
        """The next character that matters; empty at the end."""
        while True:
            self.at = _BETWEEN.match(self.text, self.at).end()  # type: ignore[union-attr]
            if self.at < len(self.text) or not self._double():
                return self.text[self.at : self.at + 1]

    def value(self) -> Any:
        """The next value, or `...`, with the cursor still before it, if it is larger than a document may be."""
        while True:
            try:
                value, end = DECODER.raw_decode(self.text, self.at)
                if end < len(self.text) or not self._double():  # a number may go on in the next block
                    self.at = end
                    return value
            except json.JSONDecodeError as error:
                cut_short = error.pos > len(self.text) - 10 or error.msg.startswith("Unterminated")
                if cut_short and len(self.text) - self.at > limits.DOCUMENT:
                    return ...
                if not cut_short or not self._double():
                    line = self.line + error.lineno - 1
                    raise Unreadable("malformed JSON", f"{error.msg.removesuffix(' at')} at line {line}") from None

    def inside(self, closer: str) -> Iterator[None]:
        """Enter an array or an object, and stop before each of its values."""
        self.at += 1
        while (character := self.peek()) != closer:
            if not character:
                raise Unreadable("truncated", f"the file ends before its closing {closer}")
            yield
        self.at += 1

    def _double(self) -> bool:
        more, size = [], 0
        while size <= min(len(self.text) - self.at, 16 * limits.MB) and (block := next(self.blocks, None)) is not None:
            more.append(block)
            size += len(block)
        if size:
            self.line += self.text.count("\n", 0, self.at)
            self.text, self.at = "".join([self.text[self.at :], *more]), 0
        return size > 0


def _top_level(cursor: _Cursor, wanted: Roles) -> Iterator[Any]:
    while cursor.peek():
        yield from _records_at(cursor, wanted, top=True)


def _records_at(cursor: _Cursor, wanted: Roles, top: bool = False) -> Iterator[Any]:
    if cursor.peek() == "[":
        for _ in cursor.inside("]"):
            if (item := cursor.value()) is ...:
                raise over_limit()
            if top or isinstance(item, dict):
                yield item
    elif (value := cursor.value()) is not ...:
        if top or _has_text(value, wanted):
            yield from _unwrap(value, wanted)
    elif cursor.peek() == "{":  # too large to be one record, so it wraps them
        for _ in cursor.inside("}"):
            cursor.value()  # the key
            yield from _records_at(cursor, wanted)
    else:
        raise over_limit()


def _has_text(value: Any, wanted: Roles) -> bool:
    return isinstance(value, dict) and bool(text_fields(flatten(value), wanted))


def _unwrap(value: Any, wanted: Roles) -> list[Any]:
    """The records in a top-level value, which may well be one itself."""
    if not isinstance(value, dict):
        return [value]
    if rows := _table_rows(value):
        return rows
    lists = list(_lists_in(value))
    inner = [item for items in lists if any(_has_text(item, wanted) for item in items) for item in items]
    own = text_fields(value, wanted) or flatten(value).keys() & wanted.text
    wrappers = [name for name in own if any(_lists_in({name: value.get(name)}))]
    # A "content" that lists objects holds the records, unless they are the nameless blocks of a named document.
    if own and not (inner and wrappers and (_is_named(inner[0]) or not _is_named(value))):
        return [value]
    if inner:
        return inner
    if all(isinstance(part, dict) for part in value.values()) and sum(_has_text(p, wanted) for p in value.values()) > 1:
        return [{"id": key} | part for key, part in value.items()]
    return max(lists, key=len) if lists and not _has_text(value, wanted) else [value]


def _table_rows(value: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows of a table that is stored by column, or as names and rows, as pandas and R write them."""
    columns = list(value.values())
    if isinstance(names := value.get("columns"), list) and all(isinstance(name, str) for name in names):
        rows = value.get("data")
        if isinstance(rows, list) and all(isinstance(row, list) for row in rows):
            return [dict(zip(names, row, strict=False)) for row in rows]
    if columns and all(isinstance(column, dict) and all(map(str.isdigit, column)) for column in columns):
        keys = dict.fromkeys(key for column in columns for key in column)
        if not any(isinstance(cell, dict) for cell in columns[0].values()):
            return [{name: column.get(key) for name, column in value.items()} for key in keys]
    if all(isinstance(c, list) and len(c) == len(columns[0]) for c in columns) and not any(map(_is_records, columns)):
        return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
    return []


def _is_named(value: Any) -> bool:
    return isinstance(value, dict) and any(fold(name) in ("id", *TITLES) for name in value)


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _lists_in(value: dict[str, Any]) -> Iterator[list[Any]]:
    for part in value.values():
        if isinstance(part, dict):
            yield from _lists_in(part)
        elif _is_records(part):
            yield part
