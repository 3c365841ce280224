"""A reader of worksheets, who computes a line from its printed formula and the lines above it."""

import re

import numpy as np
from cases import sigmoid
from scipy.special import softmax

FUNCTIONS = {
    "sigmoid": sigmoid,
    "softmax": lambda h: softmax(h, axis=1),
    "column_sums": lambda a: a.sum(axis=0),
    "shrink": lambda w, t: np.sign(w) * np.maximum(np.abs(w) - t, 0),
    "max": np.maximum,
    "min": np.minimum,
    "inv": np.linalg.inv,
    **{name: getattr(np, name) for name in ["tanh", "log", "sqrt", "sign", "sum", "abs", "clip"]},
}


def recompute(formula, known, **more):
    """The formula's value. `known` maps symbols, which may hold spaces, to their values."""
    symbols = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    code = re.sub(rf"(?<![\w.])({symbols})(?![\w(])", r"known['\1']", formula)
    code = re.sub(r"\|(.*?)\|", r"abs(\1)", code).replace("known['H']^-1", "inv(known['H'])")
    code = code.replace("^T", ".T").replace("^", "**").replace("loss'", "loss_slope")
    return eval(code.replace("f'(", "f_slope("), FUNCTIONS | more | {"known": known})


def assert_checks_out(sheet, **more):
    known, n_formulas = {}, 0
    for line in (line for lines in sheet.sections.values() for line in lines):
        assert line.reason
        if part := re.fullmatch(r"eta \* d\[(\w+)\]", line.formula):
            names = [symbol[4:] for symbol in known if re.fullmatch(r"dL/d([Wb]\d|theta)", symbol)]
            names.sort(key=lambda name: (name[1:], name))
            start = sum(known[name].size for name in names[: names.index(part[1])])
            d = known["d"][start : start + line.value.size].reshape(line.value.shape)
            np.testing.assert_allclose(known["eta"] * d, line.value, 1e-6, 1e-12)
        elif line.formula:
            by_hand = recompute(line.formula, known, **more) + np.zeros_like(line.value)
            np.testing.assert_allclose(by_hand, line.value, 1e-6, 1e-12, err_msg=line.symbol)
            n_formulas += 1
        known[line.symbol] = sheet[line.symbol]
    assert n_formulas >= 2
