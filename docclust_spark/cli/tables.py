"""Tables on standard output: styled and fitted to a terminal, plain aligned lines anywhere else."""

import sys
from collections.abc import Collection, Sequence

from docclust_spark.terminal import printable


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
