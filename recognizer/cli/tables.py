"""Tables on standard output, as plain text whatever the terminal's width."""

from collections.abc import Sequence

lazy from rich.cells import cell_len

from recognizer.cli.common import printable


def print_table(
    title: str,
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    text_columns: int = 1,
    limit: int | None = None,
) -> None:
    """Print text columns flush left and the rest flush right. No rows print nothing."""

    if not rows:
        return
    lines = [list(map(printable, row)) for row in (header, *rows[:limit])]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    cut = f" (the first {limit} of {len(rows):,})" if len(lines) <= len(rows) else ""
    print(f"\n{title}{cut}")
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = (
            cell + gap if at < text_columns else gap + cell
            for at, (cell, gap) in enumerate(zip(line, gaps, strict=True))
        )
        print(f"  {'  '.join(cells)}".rstrip())
