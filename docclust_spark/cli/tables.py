"""Tables on standard output: styled and fitted to a terminal, plain aligned lines anywhere else."""

import sys
from collections.abc import Collection, Sequence
from typing import Any

import pyarrow as pa

from docclust_spark.terminal import printable

Row = dict[str, Any]
CLUSTER_HEADERS = "cluster", "size", "share", "cohesion", "label"
_CLOSING_ROWS = 50


def print_table(headers: Sequence[str], rows: Sequence[Sequence[str]], bold: Collection[int] = ()) -> None:
    """The last column is text and the others are figures. `bold` holds row numbers."""
    cells = [[printable(cell) for cell in row] for row in rows]
    if not sys.stdout.isatty():
        widths = [max(map(len, column)) for column in zip(headers, *cells, strict=True)]
        for *figures, text in [headers, *cells]:
            print(*map(str.rjust, figures, widths), text, sep="  ")
        return

    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers[:-1]:
        table.add_column(header, justify="right", style="cyan", no_wrap=True)
    table.add_column(headers[-1], overflow="fold")
    for number, row in enumerate(cells):
        table.add_row(*map(Text, row), style="bold" if number in bold else None)  # as Text, so never read as markup
    Console().print(table)


def print_clusters(clusters: pa.Table, most: int = _CLOSING_ROWS) -> None:
    """The largest clusters, one a line."""
    rows = clusters.sort_by([("size", "descending"), ("cluster", "ascending")])[:most].to_pylist()
    total = total_size(clusters)
    print_table(CLUSTER_HEADERS, [cluster_line(row["cluster"], [row], total, row["label"]) for row in rows])
    if len(clusters) > most:
        print(f"... and {len(clusters) - most:,} smaller clusters. `docclust show` lists them all.")


def total_size(clusters: pa.Table) -> int:
    return max(sum(clusters["size"].to_pylist()), 1)


def cluster_line(cluster: int | str, members: list[Row], total: int, label: str) -> list[str]:
    size = sum(row["size"] for row in members)
    cohesion = "" if cluster == "" else f"{members[0]['cohesion']:.2f}"
    return [str(cluster), f"{size:,}", f"{size / total:.1%}", cohesion, label]
