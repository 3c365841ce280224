"""A hand calculation, laid out as text for a terminal or as HTML for a notebook."""

import re
from dataclasses import dataclass, field, replace
from html import escape
from textwrap import fill
from typing import Any

import numpy as np

from gdlearn.support.text import printable, table
from gdlearn.support.types import Array

WHOLE, PART = 6, 3  # up to WHOLE rows or columns are all shown; of more, the first PART
MOST_LINES = 56  # in one section


@dataclass(frozen=True)
class Line:
    """symbol = formula = value. `worked` spells out the arithmetic of the value's first entry."""

    symbol: str
    formula: str
    value: Any
    reason: str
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
        remarks = [f"{shape[0]} x {shape[1]} in all"] * (max(shape) > WHOLE)
        if self.worked:
            remarks.append("first entry: " * (shape != (1, 1)) + self.worked)
        return "; ".join(remarks)


@dataclass(frozen=True, repr=False)
class Worksheet:
    """Print it, or let a notebook show it. `sheet["W1 new"]` is that line's whole array."""

    title: str
    notes: list[str]
    sections: dict[str, list[Line]]
    unprinted: dict[str, Array] = field(default_factory=dict)

    def __getitem__(self, symbol: str) -> Array:
        values = {line.symbol: line.value for lines in self.sections.values() for line in lines}
        if symbol not in (values := self.unprinted | values):
            raise KeyError(f"{symbol!r} is not on the sheet, which has: {', '.join(values)}")
        return np.array(values[symbol])

    def __repr__(self) -> str:
        out = [fill(printable(text), 96) for text in [self.title, *self.notes]]
        for heading, lines in self.sections.items():
            out += ["", heading]
            for line in _shown(lines):
                if line is None:
                    out.append("  ... (the middle layers are alike)")
                    continue
                head = " = ".join(filter(None, [line.symbol, line.formula])) + " ="
                rows = table(line.cells(), n_left=0).splitlines()
                head += f" {rows.pop()}" if len(rows) == 1 and len(head + rows[0]) < 60 else ""
                out.append(f"  {head:<44}  # {line.reason}")
                out += [f"      {row}" for row in rows]
                out += [f"      ({line.remark()})"] * bool(line.remark())
        return "\n".join(out)

    def _repr_html_(self) -> str:
        out = [f"<h4>{escape(self.title)}</h4>"]
        out += [f"<p>{escape(printable(note))}</p>" for note in self.notes] + ["<table>"]
        for heading, lines in self.sections.items():
            out.append(f'<tr><th colspan="4" style="text-align:left">{escape(heading)}</th></tr>')
            out += map(_html_row, _shown(lines))
        # The classes keep a notebook's MathJax away from dollar signs in column names.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(out)}</table></div>'


def digits(x: float) -> str:
    return f"{x + 0.0:.6g}"  # adding zero turns -0 into 0


def zeroed(total: Any, size: Any) -> Any:
    """A sum of terms of this size, with 0 where no more than their rounding is left of it."""
    return np.where(np.abs(total) < 16 * np.finfo(float).eps * size, 0, total)


def _shown(lines: list[Line]) -> list[Line | None]:
    """A line that only renames the one before it joins that one, as in y_pred = h1 = x @ W1."""
    joined: list[Line] = []
    for before, line in zip([None, *lines], lines, strict=False):
        if before and line.formula == before.symbol:
            first = joined.pop()
            line = replace(first, symbol=f"{line.symbol} = {first.symbol}", reason=line.reason)
        joined.append(line)
    return [*joined] if len(joined) <= MOST_LINES else [*joined[:8], None, *joined[-8:]]


def _html_row(line: Line | None) -> str:
    if line is None:
        return "<tr><td>&vellip;</td></tr>"
    cells = line.cells()
    grid = f"display:inline-grid;grid-template-columns:repeat({len(cells[0])},auto);gap:0 1em"
    grid += ";border:solid;border-width:0 1px;border-radius:6px;padding:0 .5em" * (
        np.size(line.value) > 1
    )
    numbers = "".join(f"<span>{cell}</span>" for row in cells for cell in row)
    math = "font-family:serif;font-size:115%"
    formula = _typeset(f"= {line.formula}") if line.formula else ""
    remark = f"<br><small>{escape(line.remark())}</small>" * bool(line.remark())
    return (
        f'<tr><td style="{math};text-align:right;white-space:nowrap">{_typeset(line.symbol)}</td>'
        f'<td style="{math};text-align:left">{formula}</td>'
        f'<td style="text-align:left;white-space:nowrap">= <span style="{grid};text-align:right;'
        f'vertical-align:middle">{numbers}</span></td>'
        f'<td style="text-align:left;opacity:.75">{escape(line.reason)}{remark}</td></tr>'
    )


def _typeset(formula: str) -> str:
    """The terminal's notation with Greek letters, subscripts and powers."""
    text = re.sub(r"(?<=[A-Za-z])(?<!\bl)(\d+)", r"<sub>\1</sub>", escape(formula))
    text = re.sub(r"(?<=[a-z]) ([Wb]<sub>\d+</sub>|theta)", r"<sub>\1</sub>", text)
    text = re.sub(r"\bd(?=L|[Wb]<|y_|theta)", "&part;", text)
    text = re.sub(r"y_(pred|true)", r"y<sub>\1</sub>", text)
    text = re.sub(r"\^(-?\w)", r"<sup>\1</sup>", text)
    text = re.sub(r"\b(delta|eta|theta|beta)(?![a-z])", r"&\1;", text)
    return text.replace(" * ", " &middot; ").replace(" @ ", " ").replace("-", "&minus;")
