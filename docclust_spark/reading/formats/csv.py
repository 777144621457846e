"""CSV and TSV, with whichever separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from docclust_spark.reading import limits
from docclust_spark.reading.names import suffix_of
from docclust_spark.reading.records import Item, Reject
from docclust_spark.reading.sheets import records_of
from docclust_spark.reading.source import Source

_SAMPLE = 1000  # lines
_SEPARATORS = ",;\t|"


def read(source: Source) -> Iterator[Item]:
    csv.field_size_limit(limits.DOCUMENT)
    lines = (line + "\n" for line in source.lines())
    sample = list(islice(lines, _SAMPLE))
    if stated := sample and re.fullmatch(r'"?sep=(.)"?\s*', sample[0]):
        separator, sample[0] = stated[1], "\n"
    else:
        order = "\t" + _SEPARATORS if suffix_of(source.name) in (".tsv", ".tab") else _SEPARATORS
        separator = max(order, key=lambda candidate: _fit(sample[:100], candidate))
    everything: Iterable[str] = chain(sample, lines)
    fault = _quoting_fault(sample, separator)
    if "expected after" in fault and not _quoting_fault(list(map(_unescaped, sample)), separator):
        everything, fault = map(_unescaped, everything), ""
    # Spreadsheets quote a cell of TSV where needed. Databases never do, and a quote is then a character.
    yield from records_of(_rows(everything, separator, not fault or separator != "\t"), source.wanted)


def _fit(sample: list[str], separator: str) -> tuple[bool, float, bool]:
    """How much like a table the lines are, when cut at this separator."""
    rows = [row for row in csv.reader(sample, delimiter=separator, skipinitialspace=True) if any(row)]
    if not rows:
        return False, 0, False
    width, count = Counter(map(len, rows)).most_common(1)[0]
    # In prose a comma has a space after it, and stands in no header.
    tight = not any(separator + " " in line for line in sample[:5] if '"' not in line)
    return width > 1 and count > len(rows) / 2 and len(rows[0]) <= width, count / len(rows), tight


def _quoting_fault(sample: list[str], separator: str) -> str:
    try:
        list(csv.reader(sample, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        return "" if "end of data" in str(error) and len(sample) == _SAMPLE else str(error)
    return ""


def _unescaped(line: str) -> str:
    """Spark and MySQL write a quote within quotes after a backslash, where others double it."""
    return re.sub(r'\\(["\\])', lambda escape: '""' if escape[1] == '"' else "\\", line)


def _rows(lines: Iterable[str], separator: str, quoted: bool) -> Iterator[list[str] | Reject]:
    size = 0

    def measured() -> Iterator[str]:
        nonlocal size
        for line in lines:
            size += len(line)
            yield line

    quote = '"' if quoted else None
    rows = csv.reader(measured(), delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True)
    while True:
        first, size = rows.line_num + 1, 0
        try:
            yield next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            cause = "a quote is never closed" if "end of data" in str(error) else str(error)
            if rows.line_num == first:
                yield Reject(None, "malformed CSV", f"line {first}: {cause}")
            else:  # a stray quote swallows the rows up to the next one
                yield Reject(None, "malformed CSV", f"lines {first} to {rows.line_num}: {cause}", unread=size)
