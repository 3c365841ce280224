"""The other public calls, on a usual table and on ones that are ten times as large in one way."""

import io
import subprocess
import sys
import warnings
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from data import scored_table
from timing import duration, head, row

import gdlearn as gd


def draw(plot, *arguments, **keywords):
    figure = plot(*arguments, **keywords).figure
    figure.savefig(io.BytesIO(), format="raw")
    plt.close(figure)


def calls_on(n_rows, n_columns, n_outputs):
    X, scores = scored_table(n_rows, n_columns, n_outputs)
    y = scores / scores.std() + np.random.default_rng(1).normal(size=scores.shape) / 2
    labels = y.argmax(axis=1)
    line = gd.LinearRegression(optimizer=gd.BatchGD(0.1), max_steps=100).fit(X, y)
    network = partial(gd.MLPClassifier, 32, optimizer=gd.Adam(), max_epochs=5, random_state=0)
    fitted = network().fit(X, labels)
    three = {rate: gd.BatchGD(rate) for rate in (0.01, 0.1, 1.0)}
    return {
        "`LinearRegression()`": partial(gd.LinearRegression().fit, X, y),
        "with `l1`": partial(gd.LinearRegression(l1=0.01).fit, X, y),
        "with Huber's loss": partial(gd.LinearRegression(loss="huber").fit, X, y),
        "`LogisticRegression()`": partial(gd.LogisticRegression().fit, X, labels),
        "`MLPClassifier()`": partial(gd.MLPClassifier(random_state=0).fit, X, labels),
        "5 epochs of Adam, 32 units": partial(network().fit, X, labels),
        "with `dropout`": partial(network(dropout=0.2).fit, X, labels),
        "`predict`, network": partial(fitted.predict, X),
        "`compare`, 3 x 100 steps, line": partial(gd.compare, line, X, y, three),
        "`diagnose`, line": partial(gd.diagnose, line, X, y),
        "`diagnose`, network": partial(gd.diagnose, fitted, X, labels),
        "`explain`, network": lambda: str(gd.explain(fitted, X, labels)),
        "`plot.loss`": partial(draw, gd.plot.loss, fitted),
        "`plot.gradients`": partial(draw, gd.plot.gradients, fitted, X, labels),
        "`plot.rates`, line": partial(draw, gd.plot.rates, line, X, y),
    }


def run(bench):
    plt.switch_backend("Agg")
    n, d, k = bench.size((1000, 10, 3), (700, 14, 4), (40, 2, 2))
    shapes = {f"{n:,} x {d}, {k} outputs or classes": (n, d, k)}
    if not bench.quick:
        shapes |= {"10x rows": (10 * n, d, k), "10x columns": (n, 10 * d, k)}
        shapes |= {"10x outputs": (n, d, 10 * k)}
    head("Call", *shapes)
    with warnings.catch_warnings(action="ignore", category=gd.ConvergenceWarning):
        tables = [calls_on(*shape) for shape in shapes.values()]
        for name in tables[0]:
            row(name, *(duration(bench.time(calls[name])) for calls in tables))

    head("Call", "Time")
    f, rule = gd.datasets.rosenbrock, gd.BatchGD(1e-3)
    descent = partial(gd.minimize, f, f.start, rule, gradient=f.gradient, max_steps=1000)
    row("`minimize`, 1,000 steps on Rosenbrock's function", duration(bench.time(descent)))
    for module in bench.size(*[["gdlearn", "numpy", "sklearn.neural_network"]] * 2, ["gdlearn"]):
        row(f"`import {module}`", duration(min(import_time(module) for _ in range(3))))


def import_time(module):
    code = f"from time import perf_counter as now; t = now(); import {module}; print(now() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))
