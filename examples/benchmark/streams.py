"""`partial_fit` and `predict` on one row at a time, where the cost of a call is all that counts."""

from functools import partial

from data import raw_table, standardized
from sklearn import linear_model, neural_network
from timing import duration, head, ratio, row

import gdlearn as gd


def stream(call, *tables):
    for i in range(len(tables[0])):
        call(*(table[i : i + 1] for table in tables))


def run(bench):
    n = bench.size(300, 300, 3)
    X, y = map(standardized, raw_table(n, bench.size(10, 14, 3)))
    line = partial(linear_model.SGDRegressor, penalty=None)
    network = partial(neural_network.MLPRegressor, hidden_layer_sizes=32, activation="logistic")
    pairs = {
        "line, `StochasticGD`": (
            gd.LinearRegression(optimizer=gd.StochasticGD(0.01)),
            line(learning_rate="constant", eta0=0.01),
        ),
        "line, defaults": (gd.LinearRegression(), line()),
        "32 hidden units, momentum": (
            gd.MLPRegressor(32, optimizer=gd.StochasticGD(0.001, momentum=0.9)),
            network(solver="sgd"),
        ),
        "32 hidden units, defaults": (gd.MLPRegressor(32), network()),
    }
    head("One row", "`partial_fit`", "scikit-learn", "`predict`", "scikit-learn")
    for work, pair in pairs.items():
        cells, models = [], dict(zip(["gdlearn", "peer"], pair, strict=True))
        for call, tables in {"partial_fit": (X, y), "predict": (X,)}.items():
            runners = {k: partial(stream, getattr(m, call), *tables) for k, m in models.items()}
            times, _ = bench.race(runners)
            cells += [duration(times["gdlearn"] / n), ratio(times, "peer")]
        row(work, *cells)
