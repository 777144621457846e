"""Files of queries, and TREC runs."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from docclust_spark.errors import UsageError

_UNSAFE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]")
_HEADER = re.compile(r"(q|query[-_ ]?)?_?id\t(query|text)", re.IGNORECASE)


def read_queries(path: str) -> dict[str, str]:
    """Each query by its id, from lines of `id<TAB>query`."""
    try:
        lines = Path(path).expanduser().read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise UsageError(f"Cannot read the queries in {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    queries: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip() or (number == 1 and _HEADER.fullmatch(line.strip())):
            continue
        name, tab, query = (part.strip(" ") for part in line.partition("\t"))
        if not (name and tab):
            raise UsageError(f"{path}, line {number}: expected an id, a tab and the query.")
        if name in queries:
            raise UsageError(f"{path}, line {number}: the id {name!r} is used twice. Give each query its own.")
        queries[name] = query
    if not queries:
        raise UsageError(f"{path} holds no queries. Write one a line: an id, a tab and the query.")
    return queries


def run_lines(query: str, ids: list[str], scores: list[float], tag: str) -> Iterator[str]:
    """`query Q0 document rank score tag`. Evaluators take a document once, so a shared id keeps only its best place."""
    best: dict[str, float] = {}
    for id, score in zip(map(_field, ids) if _UNSAFE.search("".join(ids)) else ids, scores, strict=True):
        best.setdefault(id, score)
    query = _field(query)
    return (f"{query} Q0 {id} {rank} {score:.9g} {tag}\n" for rank, (id, score) in enumerate(best.items(), 1))


def _field(text: str) -> str:
    return _UNSAFE.sub(lambda unsafe: quote(unsafe[0]), text)
