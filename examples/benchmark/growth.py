"""Time and peak memory at ten times the rows, and at ten times the steps."""

import tracemalloc
from functools import partial

from data import raw_table
from timing import duration, head, row

import gdlearn as gd


def run(bench):
    n = bench.size(50_000, 35_000, 100)
    network = partial(gd.MLPRegressor, optimizer=gd.MiniBatchGD(0.01), tol=0)
    cases = [(gd.LinearRegression(), rows) for rows in (n, 10 * n)]
    cases += [(network(max_epochs=1), rows) for rows in (n, 10 * n)]
    cases += [(network(max_steps=steps), 32) for steps in (n // 10, n)]
    head("Model", "Rows", "Steps", "Time", "Data", "Peak")
    for model, rows in cases:
        X, y = raw_table(rows, 20)
        seconds = bench.time(partial(model.fit, X, y))
        tracemalloc.start()
        model.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        counts = (f"{count:,}" for count in (rows, model.trace_.n_steps))
        sizes = (f"{size / 1e6:.1f} MB" for size in (X.nbytes + y.nbytes, peak))
        row(f"`{type(model).__name__}`", *counts, duration(seconds), *sizes)
