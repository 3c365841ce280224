"""Many runs at once. A loop is timed on a sample of its runs, and scaled up to all of them."""

import warnings
from functools import partial

import numpy as np
from data import standardized
from timing import duration, head, ratio, row
from training import Training

import gdlearn as gd

PEERS = ["scikit-learn", "PyTorch", "JAX `vmap`, compiling", "JAX `vmap`, compiled"]


def run(bench):
    head("Work", "`sweep`", "Loop over gdlearn", *PEERS)
    steps = bench.size(500, 400, 2)
    networks(bench, bench.size(400, 300, 4), (2, 4, 1), 4, steps)
    networks(bench, bench.size(100, 130, 4), (2, 8, 1), bench.size(100, 80, 9), steps)
    maps(bench, bench.size(100, 120, 10), bench.size(200, 150, 2))


def networks(bench, n_runs, sizes, n_rows, steps):
    t = Training(sizes, n_rows, n_rows, steps)
    starts = [t.draw_start() for _ in range(n_runs)]
    loops = {"loop": t.gdlearn, "scikit-learn": t.sklearn}
    loops["unshuffled"] = partial(t.sklearn, shuffle=False)
    whole = {"gdlearn": partial(gd.sweep, t.model(init=None), t.X, t.y, random_state=range(n_runs))}
    if not bench.quick:
        loops["PyTorch"] = t.torch
        whole |= {PEERS[2]: partial(t.jax, True, starts), PEERS[3]: partial(t.jax, False, starts)}
    times, _ = bench.race(whole | loops)
    times |= {name: n_runs * times[name] for name in loops}
    work = f"{n_runs} networks {'-'.join(map(str, sizes))} on {n_rows} rows, {steps} steps"
    ratios = [ratio(times, name) for name in ["loop", *PEERS]]
    ratios[1] += f" ({ratio(times, 'unshuffled')} unshuffled)"
    row(work, duration(times["gdlearn"]), *ratios)


def maps(bench, n, steps):
    """A line through four points. A third of the runs diverge, and many converge early."""
    x, y = map(standardized, gd.datasets.four_samples())
    grids = {"learning_rate": np.linspace(0.01, 4.5, n), "momentum": np.linspace(0, 0.99, n)}
    sample = np.random.default_rng(0).integers(n, size=(2, n))
    rules = [
        gd.BatchGD(rate, momentum=momentum)
        for rate, momentum in zip(*map(np.take, grids.values(), sample), strict=True)
    ]

    def f(theta):
        return np.mean((theta[0] * x + theta[1] - y) ** 2) / 2

    def gradient(theta):
        error = theta[0] * x + theta[1] - y
        return np.array([error @ x, error.sum()]) / len(x)

    def loop():
        with warnings.catch_warnings(action="ignore", category=gd.ConvergenceWarning):
            return [gd.minimize(f, [-1, 1], rule, **keywords) for rule in rules]

    keywords = {"gradient": gradient, "max_steps": steps}
    model = gd.LinearRegression(optimizer=rules[0], init=[-1, 1], max_steps=steps)
    sweeps = {
        "`LinearRegression`": partial(gd.sweep, model, x, y, **grids),
        "a bare function": partial(gd.sweep, f, [-1, 1], rules[0], **keywords, **grids),
    }
    times, _ = bench.race(sweeps | {"loop": loop}, repeats=3)
    for name in sweeps:
        work = f"{n} x {n} rates and momenta on a line, {steps} steps, as {name}"
        speedup = ratio({"gdlearn": times[name], "loop": n * times["loop"]}, "loop")
        row(work, duration(times[name]), f"{speedup} (`minimize`)", *[""] * len(PEERS))
