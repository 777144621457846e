"""Printing the hits of `search` and `similar`."""

import json
import os
import sys
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from docclust_spark.search.searcher import Hit
from docclust_spark.terminal import printable

_LONGEST_TITLE = 120


def print_json(records: Iterable[dict[str, Any]]) -> None:
    """One array, a record a line, in ASCII so that no control character is printed."""
    print("[" + ",\n ".join(map(json.dumps, records)) + "]")


def print_hits(hits: list[Hit], as_json: bool) -> None:
    if not hits:
        print("No document matches.", file=sys.stderr)
    if as_json:
        print_json(map(vars, hits))
        return
    marks = ("\x1b[1m", "\x1b[0m") if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else ("**", "**")
    for group, members in groupby(sorted(hits, key=lambda hit: hit.group or 0), key=lambda hit: hit.group):
        shown = list(members)
        if group:
            print(f"== {printable(shown[0].group_label or '')} ({len(shown)} of {len(hits)} hits)\n")
        for hit in shown:
            print(*_lines(hit, *marks), "", sep="\n")


def _lines(hit: Hit, on: str, off: str) -> Iterable[str]:
    title = " ".join(printable(hit.title or "").split())
    title = title if len(title) <= _LONGEST_TITLE else title[:_LONGEST_TITLE] + "…"
    yield f"{hit.rank:>3}. {printable(hit.id)}  {title}".rstrip()
    cluster = "unassigned" if hit.cluster is None else f"cluster {hit.cluster}: {printable(hit.label or '')}"
    copies = f"  (and {hit.copies:,} {'copy' if hit.copies == 1 else 'copies'})" if hit.copies else ""
    yield f"     {hit.score:.3f}  {cluster}{copies}"
    if snippet := hit.snippet:
        for start, end in reversed(hit.highlights):
            snippet = f"{snippet[:start]}{on}{snippet[start:end]}{off}{snippet[end:]}"
        yield f"     {snippet}"
