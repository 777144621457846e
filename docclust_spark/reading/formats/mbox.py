"""Mailboxes: messages one after another, each under a From line."""

import re
from collections.abc import Iterator

from docclust_spark.reading import limits
from docclust_spark.reading.formats.mail import record_of
from docclust_spark.reading.records import Item, too_large
from docclust_spark.reading.source import Source
from docclust_spark.reading.unpacking import failure

# A line of a body may begin with "From " too, but no header follows it and it holds no time.
_FROM_LINE = re.compile(rb"\nFrom (?:[^\n]{0,300}\d:\d\d[^\n]{0,100}|\S{0,200} ?\r?)\n(?=[!-9;-~]{1,80}:)")
_LONGEST_MATCH = 512
_ESCAPED = re.compile(rb"\n>(>*From )")


def read(source: Source) -> Iterator[Item]:
    for position, message in enumerate(_messages(source), 1):
        if isinstance(message, int):
            yield too_large(position, message)
            continue
        try:
            yield record_of(position, _ESCAPED.sub(rb"\n\1", message), source)
        except Exception as error:  # one message must not cost the mailbox
            yield failure(error, 0)._replace(position=position)


def _messages(source: Source) -> Iterator[bytes | int]:
    """Each message, or its size if that is over the limit."""
    buffer, dropped = bytearray(b"\n"), 0
    while block := source.stream.read(limits.MB):
        searched = max(0, len(buffer) - _LONGEST_MATCH)
        buffer += block
        start = 0
        for before, after in [line.span() for line in _FROM_LINE.finditer(buffer, searched)]:
            if dropped or buffer[start:before].strip():
                yield dropped + before if dropped else bytes(buffer[start : before + 1])
            start, dropped = after, 0
        del buffer[:start]
        if len(buffer) > limits.DOCUMENT:
            dropped += len(buffer) - _LONGEST_MATCH
            del buffer[:-_LONGEST_MATCH]
    if dropped or buffer.strip():
        yield dropped + len(buffer) if dropped else bytes(buffer)
