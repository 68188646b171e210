"""Numbers and tables as plain text."""

import math
import sys
from collections.abc import Sequence

_IN_ASCII = {"δ": "delta", "λ": "ridge", "σ": "sigma", "θ": "theta", "ε": "epsilon", "≤": "<=", "≥": ">=", "±": "+/-"}
_IN_ASCII |= {"†": "(*)", "‡": "(**)", "×": "x", "−": "-", "²": "^2", "‖": "||", "…": "...", "⁻": "^-"}


def number(value: float | None) -> str:
    """At least three significant digits."""
    if value is None or math.isnan(value):
        return "-"
    return f"{value:,.0f}" if 99.95 <= abs(value) < 1e12 else f"{value:#.3g}"


def interval(value: float, low: float, high: float) -> str:
    return number(value) + ("" if math.isnan(low) else f" [{number(low)}, {number(high)}]")


def plus_minus(value: float, error: float) -> str:
    return number(value) + ("" if math.isnan(error) else f" ± {error:,.0f}" if error >= 9.95 else f" ± {error:#.2g}")


def visible(text: str) -> str:
    """Control characters in users' text are shown, not obeyed."""
    return text if text.isprintable() else "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def printable(text: str) -> str:
    """The text, with what the console cannot encode spelt out."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    lacking = (char for char in set(text) if not char.encode(encoding, "ignore"))
    return text.translate({ord(char): _IN_ASCII.get(char) or ascii(char)[1:-1] for char in lacking})


def align(rows: Sequence[Sequence[str]]) -> str:
    """Columns padded to one width."""
    rows = [[printable(visible(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def describe_data(report: dict[str, object]) -> str:
    """How a table was read."""
    baselines: dict[str, str] = report["baselines"]  # type: ignore[assignment]
    features: list[str] = report["features"]  # type: ignore[assignment]
    against = "; baselines: " + ", ".join(f"{name}={value}" for name, value in baselines.items()) if baselines else ""
    shown = ", ".join(features[:100]) + ", …" * (len(features) > 100)
    return visible(
        f"{report['rows']:,} rows; target {report['target']}, read as {report['target_as']}; "
        f"{len(features):,} feature{'s' * (len(features) != 1)}: {shown}{against}"
    )
