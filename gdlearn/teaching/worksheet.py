"""A hand calculation, laid out as text for a terminal or as HTML for a notebook."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from textwrap import fill

import numpy as np

from gdlearn.support.text import printable, table
from gdlearn.support.types import Array

WHOLE, PART = 6, 3  # up to WHOLE rows or columns are all shown; of more, the first PART
MOST_LINES = 32  # in one section


@dataclass(frozen=True)
class Line:
    """symbol = formula = value. `worked` spells out the arithmetic of the value's first entry."""

    symbol: str
    formula: str
    value: Array
    worked: str = ""

    def cells(self) -> list[list[str]]:
        """The value to six significant digits, with the far rows and columns left out."""
        matrix = np.atleast_2d(self.value)
        n, m = (size if size <= WHOLE else PART for size in matrix.shape)
        more = ["..."] * (matrix.shape[1] > m)
        rows = [[digits(x) for x in row] + more for row in matrix[:n, :m]]
        return rows + [["..."] * len(rows[0])] * (len(matrix) > n)

    def remark(self) -> str:
        shape = np.atleast_2d(self.value).shape
        is_abridged = max(shape) > WHOLE
        remarks = [f"{shape[0]} x {shape[1]} in all"] * is_abridged
        if self.worked:
            remarks.append(f"first entry: {self.worked}" if self.value.size > 1 else self.worked)
        return "; ".join(remarks)


@dataclass(frozen=True, repr=False)
class Worksheet:
    """Print it, or let a notebook show it. `sheet["W1 new"]` is that line's whole array."""

    title: str
    notes: list[str]
    sections: dict[str, list[Line]]

    def __getitem__(self, symbol: str) -> Array:
        values = {line.symbol: line.value for lines in self.sections.values() for line in lines}
        if symbol not in values:
            raise KeyError(f"{symbol!r} is not on the sheet, which has: {', '.join(values)}")
        return values[symbol]

    def __repr__(self) -> str:
        out = [self.title, *(fill(printable(note), 96) for note in self.notes)]
        for heading, lines in self.sections.items():
            out += ["", heading]
            for line in _abridged(lines):
                if line is None:
                    out.append("  ... (the middle layers are alike)")
                    continue
                head = " = ".join(filter(None, [line.symbol, line.formula])) + " ="
                rows = table(line.cells(), n_left=0).splitlines()
                out += [f"  {head} {rows[0]}"] if len(rows) == 1 else [f"  {head}"]
                out += [f"      {row}" for row in rows if len(rows) > 1]
                out += [f"      ({line.remark()})"] * bool(line.remark())
        return "\n".join(out)

    def _repr_html_(self) -> str:
        out = [f"<h4>{escape(self.title)}</h4>"]
        out += [f"<p>{escape(printable(note))}</p>" for note in self.notes]
        for heading, lines in self.sections.items():
            out += [
                f"<h5>{escape(heading)}</h5><table>",
                *map(_html_row, _abridged(lines)),
                "</table>",
            ]
        # The classes keep a notebook's MathJax away from dollar signs in column names.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(out)}</div>'


def digits(x: float) -> str:
    return f"{x + 0.0:.6g}"  # adding zero turns -0 into 0


def _abridged(lines: list[Line]) -> Sequence[Line | None]:
    end = MOST_LINES // 4
    return lines if len(lines) <= MOST_LINES else [*lines[:end], None, *lines[-end:]]


def _html_row(line: Line | None) -> str:
    if line is None:
        return "<tr><td>&vellip;</td></tr>"
    cells = line.cells()
    grid = f"display:inline-grid;grid-template-columns:repeat({len(cells[0])},auto);gap:0 1em"
    brackets = ";border:solid;border-width:0 1px;border-radius:6px;padding:0 .5em"
    numbers = "".join(f"<span>{cell}</span>" for row in cells for cell in row)
    math = "font-family:serif;font-size:115%;white-space:nowrap"
    formula = _typeset(f"= {line.formula}") if line.formula else ""
    return (
        f'<tr><td style="{math}">{_typeset(line.symbol)}</td>'
        f'<td style="{math};text-align:left">{formula}</td>'
        f'<td style="text-align:left;white-space:nowrap">= <span style="{grid};text-align:right;'
        f'vertical-align:middle{brackets * (line.value.size > 1)}">{numbers}</span></td>'
        f'<td style="text-align:left;opacity:.7">{escape(line.remark())}</td></tr>'
    )


def _typeset(formula: str) -> str:
    """The terminal's notation with Greek letters, subscripts and powers."""
    text = escape(formula)
    text = re.sub(r"(?<=[A-Za-z])(\d+)", r"<sub>\1</sub>", text)
    text = re.sub(r"\^(\w)", r"<sup>\1</sup>", text)
    text = re.sub(r"\b(delta|eta)(?![a-z])", r"&\1;", text)
    text = re.sub(r"\bd(?=L|[WbHhoy](?![a-z]))", "&part;", text)
    return text.replace(" * ", " &middot; ").replace(" @ ", " ").replace("-", "&minus;")
