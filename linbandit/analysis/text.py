"""Numbers and tables as plain text."""

import math
from collections.abc import Sequence


def number(value: float) -> str:
    """At least three significant digits."""
    if math.isnan(value):
        return "-"
    return f"{value:,.0f}" if 99.95 <= abs(value) < 1e12 else f"{value:#.3g}"


def interval(value: float, low: float, high: float) -> str:
    return number(value) + ("" if math.isnan(low) else f" [{number(low)}, {number(high)}]")


def align(rows: Sequence[Sequence[str]]) -> str:
    """Columns padded to one width. Control characters in users' labels are shown, not obeyed."""
    rows = [[cell if cell.isprintable() else repr(cell)[1:-1] for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
