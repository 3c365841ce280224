"""The four-sample experiment: three kinds of descent fit the line y = 2x + 3.

The published figures are from https://www.cnblogs.com/talkaudiodev/p/11673028.html.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import count
from textwrap import fill

import numpy as np

import gdlearn as gd
from gdlearn.support.text import table

PUBLISHED = {  # updates, loss, slope, intercept
    "batch": (308, 0.049916, 2.037090, 3.002130),
    "stochastic": (1228, 0.049573, 2.037240, 3.000183),
    "mini-batch": (615, 0.047383, 2.039000, 2.987382),
}


def glibc_rand() -> Iterator[int]:
    """What C's rand() gives with glibc and seed 1: r[i] = r[i - 31] + r[i - 3], halved."""
    seeds = [pow(16807, i, 2**31 - 1) for i in range(31)]
    r = deque(seeds + seeds[:3], maxlen=31)
    for i in count(34):
        r.append((r[-31] + r[-3]) % 2**32)
        if i >= 344:
            yield r[-1] >> 1


def article_sampling(n: int, size: int, rng: np.random.Generator) -> Iterator[list[int]]:
    """Row rand() % n, and for a larger batch the rows that follow it."""
    for i in glibc_rand():
        yield [(i + k) % n for k in range(size)]


def article_model(optimizer: gd.Optimizer | None = None) -> gd.LinearRegression:
    """The article's rules: raw numbers, a summed loss, and a test before every update."""
    return gd.LinearRegression(
        optimizer=optimizer,
        reduction="sum",
        standardize=False,
        init=[1, 6],
        target_loss=0.05,
        check_every=1,
        max_steps=10_000,
    )


def article_optimizers(rate: float = 0.01) -> dict[str, gd.Optimizer]:
    return {
        "batch": gd.BatchGD(rate),
        "stochastic": gd.StochasticGD(rate, sampling=article_sampling),
        "mini-batch": gd.MiniBatchGD(rate, batch_size=2, sampling=article_sampling),
    }


def main() -> None:
    x, y = gd.datasets.four_samples()
    print(f"Fit y = slope * x + intercept to x = {x.tolist()}, y = {y.tolist()}.")
    print("Start at (1, 6) with rate 0.01, and stop once E = sum(error^2) / 2 is below 0.05.\n")

    runs = gd.compare(article_model(), x, y, article_optimizers())
    rows = [["method", "", "updates", "E", "slope", "intercept"]]
    for name, trace in runs.items():
        ours = (trace.n_steps, trace.loss[-1], *trace.theta)
        for source, (updates, *figures) in (("gdlearn", ours), ("published", PUBLISHED[name])):
            rows.append([name, source, str(updates), *(f"{figure:.6f}" for figure in figures)])
    print(table(rows, n_left=2))

    best = gd.LinearRegression(reduction="sum").fit(x, y)
    _say(
        f"The exact optimum is slope {best.coef_[0]:.6f}, intercept {best.intercept_:.6f}, with "
        f"E = {best.trace_.loss[-1]:.6f}. The runs end near (2, 3) only because the threshold "
        "stops them on the way."
    )
    spent = ", ".join(f"{name} {trace.n_gradients}" for name, trace in runs.items())
    _say(f"Sample gradients spent: {spent}. The three methods do nearly the same work.")
    try:
        article_model(gd.BatchGD(0.04)).fit(x, y)
    except gd.DivergenceError as error:
        _say(f"Why rate 0.04 fails. {error}")
    _, stochastic, mini_batch = gd.compare(article_model(), x, y, article_optimizers(0.04)).values()
    _say(
        "A sum over fewer rows curves less, so at 0.04 the other two still arrive: stochastic "
        f"after {stochastic.n_steps} updates, and mini-batch after {mini_batch.n_steps}."
    )


def _say(paragraph: str) -> None:
    print("\n" + fill(paragraph, 88))
