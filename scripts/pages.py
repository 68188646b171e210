"""The generated blocks of the manual. Each stands between <!-- its name --> and <!-- end -->."""

import re
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).parent.parent


def markdown(header: Sequence[str], *rows: Sequence[str]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def fill(page: str, name: str, block: str) -> None:
    before, _, after = re.split(f"(?s)(<!-- {name} -->.*?<!-- end -->)", (ROOT / page).read_text("utf-8"))
    (ROOT / page).write_text(f"{before}<!-- {name} -->\n\n{block.strip()}\n\n<!-- end -->{after}", "utf-8")
