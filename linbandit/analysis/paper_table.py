"""One table, written as LaTeX, Markdown or HTML. Users' text stays text in each."""

import dataclasses
import html
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence

from linbandit.analysis.text import visible
from linbandit_envs.foundation.errors import unknown

_LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"},
    **{"†": r"$\dagger$", "‡": r"$\ddagger$", "±": r"$\pm$", "≤": r"$\le$", "≥": r"$\ge$", "×": r"$\times$"},
    **{"−": "$-$", "‖": r"$\|$", "√": r"$\surd$", "∞": r"$\infty$", "≈": r"$\approx$", "→": r"$\to$"},
    **{char: f"$^{{{plain}}}$" for char, plain in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-", strict=True)},
    **{char: f"$_{digit}$" for digit, char in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{char: f"$\\{unicodedata.name(char).split()[-1].lower()}$" for char in "αβγδεζηθικμνξπρστυφχψω"},
    **{char: f"$\\{unicodedata.name(char).split()[-1].title()}$" for char in "ΓΔΘΞΠΣΦΨΩ"},
    **{"λ": r"$\lambda$", "Λ": r"$\Lambda$"},
}
_MARKS = re.compile(r"( [†‡]+)?( \(apart\))?$")


@dataclasses.dataclass(frozen=True)
class PaperTable:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    bold: Collection[tuple[int, int]] = ()  # (row, column)
    text_columns: int = 1  # the leading ones, which are aligned left

    def only(self, columns: Sequence[str] | None) -> "PaperTable":
        """With just those of its other columns whose headings start with these words."""
        if columns is None:
            return self
        kept = list(range(self.text_columns))
        for word in [columns] if isinstance(columns, str) else columns:
            kept += [place for place, heading in enumerate(self.header) if heading.startswith(word)][:1]
            if not self.header[kept[-1]].startswith(word):
                raise unknown("column", word, self.header)
        header, *rows = ([row[place] for place in kept] for row in (self.header, *self.rows))
        bold = {(row, kept.index(place)) for row, place in self.bold if place in kept}
        return dataclasses.replace(self, header=header, rows=rows, bold=bold)

    def renamed(self, labels: Mapping[str, str] | None) -> "PaperTable":
        """With new names for these agents, which keep their marks."""

        def cell(text: str) -> str:
            label = _MARKS.sub("", text)
            return (labels or {}).get(label, label) + text[len(label) :]

        rows = [[*map(cell, row[: self.text_columns]), *row[self.text_columns :]] for row in self.rows]
        return dataclasses.replace(self, header=list(map(cell, self.header)), rows=rows)

    def latex(self) -> str:
        header, *rows = (" & ".join(row) + r" \\" for row in self._cells(_latex, r"\textbf{%s}"))
        sides = "l" * self.text_columns + "r" * (len(self.header) - self.text_columns)
        lines = [rf"\begin{{tabular}}{{@{{}}{sides}@{{}}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        notes = [rf"\par\smallskip{{\footnotesize {' '.join(map(_latex, self.notes))}\par}}"] * bool(self.notes)
        return "\n".join([*lines, r"\end{tabular}", *notes]) + "\n"

    def markdown(self) -> str:
        header, *rows = self._cells(_markdown, "**%s**")
        sides = ["---"] * self.text_columns + ["---:"] * (len(header) - self.text_columns)
        lines = [f"| {' | '.join(row)} |" for row in (header, sides, *rows)]
        return "\n".join(lines + ["", " ".join(map(_markdown, self.notes))] * bool(self.notes)) + "\n"

    def html(self) -> str:
        header, *rows = self._cells(html.escape, "<b>%s</b>")
        body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows)
        notes = "<br>".join(map(html.escape, self.notes))
        return f"<table><tr><th>{'</th><th>'.join(header)}</th></tr>{body}</table><p>{notes}</p>"

    def _cells(self, escape: object, bold: str) -> list[list[str]]:
        assert callable(escape)
        return [
            [(bold if (row, place) in self.bold else "%s") % escape(visible(cell)) for place, cell in enumerate(cells)]
            for row, cells in enumerate((self.header, *self.rows), -1)
        ]


def _latex(text: str) -> str:
    return visible(text).translate(str.maketrans(_LATEX))


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_|<>$~&]|\](?=[(\[])", r"\\\g<0>", visible(text))
