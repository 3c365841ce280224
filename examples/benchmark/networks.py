"""One network at a time."""

from functools import partial

import numpy as np
from timing import duration, head, loss_gap, ratio, row
from training import Training

# Layers, rows, batch size, epochs, and then the dtype and whether the rule is Adam.
USUAL = [
    ((2, 4, 3), 4, 4, 1000),
    ((64, 32, 16, 10), 1792, 32, 20),
    ((64, 32, 16, 10), 1792, 32, 20, np.float64, True),
    ((784, 30, 10), 5000, 10, 10),
    ((784, 128, 64, 10), 12_800, 128, 10, np.float32),
]
NEARBY = [
    ((3, 6, 2), 7, 7, 700),
    ((50, 40, 12, 7), 1200, 24, 20),
    ((600, 40, 8), 3600, 12, 12),
    ((700, 100, 50, 12), 9600, 96, 12, np.float32),
]
QUICK = [((2, 4, 3), 4, 4, 2), ((8, 4, 3), 64, 32, 2, np.float32, True)]
PEERS = ["scikit-learn", "PyTorch", "JAX, compiling", "JAX, compiled"]


def run(bench):
    head("Network", "Work", "gdlearn", *PEERS, "Matrix products alone", "Loss gap")
    for case in bench.size(USUAL, NEARBY, QUICK):
        t = Training(*case)
        runners = {"gdlearn": t.gdlearn, "scikit-learn": t.sklearn}
        if not t.classifies:  # one batch holds all rows, so its default shuffling is idle work
            runners["unshuffled"] = partial(t.sklearn, shuffle=False)
        if not bench.quick:
            runners["PyTorch"] = t.torch
        if not bench.quick and not t.adam:
            runners["JAX, compiling"] = partial(t.jax, compile_anew=True)
            runners["JAX, compiled"] = partial(t.jax, compile_anew=False)
        times, layers = bench.race(runners | {"products": t.products})
        ratios = [ratio(times, peer) for peer in PEERS]
        ratios[0] += f" ({ratio(times, 'unshuffled')} unshuffled)" * (not t.classifies)
        row(
            "-".join(map(str, t.sizes)) + ", Adam" * t.adam + ", float32" * (t.X.itemsize == 4),
            f"{len(t.X):,} rows in {t.batch}s, {t.epochs:,} epochs",
            duration(times["gdlearn"]),
            *ratios,
            duration(times["products"]),
            loss_gap({name: t.loss(layers[name]) for name in runners}),
        )
