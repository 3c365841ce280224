"""Linear models: the default fits, batch steps and one-sample steps."""

from functools import partial

import numpy as np
from data import half_squared, raw_table, standardized
from sklearn import linear_model
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import duration, head, loss_gap, ratio, row

import gdlearn as gd


class TorchLine:
    def __init__(self, rate, steps):
        self.rate, self.steps = rate, steps

    def fit(self, X, y):
        import torch

        X, y = torch.from_numpy(X), torch.from_numpy(y[:, None])
        line = torch.nn.Linear(X.shape[1], 1, dtype=X.dtype)
        optimizer = torch.optim.SGD(line.parameters(), lr=self.rate)
        for _ in range(self.steps):
            optimizer.zero_grad()
            (torch.nn.functional.mse_loss(line(X), y) / 2).backward()
            optimizer.step()
        self.w, self.b = line.weight.detach().numpy()[0], line.bias.item()
        return self

    def predict(self, X):
        return X @ self.w + self.b


def fits(bench, work, X, y, ours, peers, repeats=5):
    models = {"gdlearn": ours} | peers
    times, _ = bench.race({name: partial(m.fit, X, y) for name, m in models.items()}, repeats)
    losses = {
        name: log_loss(y, m.predict_proba(X)) if y.dtype == bool else half_squared(m.predict(X), y)
        for name, m in models.items()
    }
    for peer in peers:
        gap = loss_gap({name: losses[name] for name in ("gdlearn", peer)})
        shape = f"{len(X):,} x {X.shape[1]}"
        row(work, shape, duration(times["gdlearn"]), peer, ratio(times, peer), gap)


def run(bench):
    head("Work", "Table", "gdlearn", "Peer", "Ratio", "Loss gap")
    n_rows = bench.size(100_000, 70_001, 1000)
    X, y = raw_table(n_rows, bench.size(20, 27, 5))
    sgd = linear_model.SGDRegressor(penalty=None, random_state=0)
    direct = linear_model.LinearRegression()  # unscaled, it would drop the smallest columns
    peers = {
        "`StandardScaler`, `SGDRegressor`": make_pipeline(StandardScaler(), sgd),
        "`StandardScaler`, a direct solve": make_pipeline(StandardScaler(), direct),
    }
    fits(bench, "`LinearRegression()`", X, y, gd.LinearRegression(), peers)

    labels = y + 3 * np.random.default_rng(1).logistic(size=len(y)) > 0
    lbfgs = make_pipeline(StandardScaler(), linear_model.LogisticRegression(tol=1e-10))
    for n in (n_rows // 200 + 200, n_rows):
        ours, peers = gd.LogisticRegression(l2=1 / n), {"`StandardScaler`, L-BFGS": lbfgs}
        fits(bench, "`LogisticRegression`, same penalty", X[:n], labels[:n], ours, peers)

    if not bench.quick:
        ours = gd.LinearRegression(optimizer=gd.BatchGD(0.05), max_steps=1000, tol=0)
        peers = {"PyTorch": TorchLine(0.05, 1000)}
        fits(bench, "1,000 batch steps", standardized(X), y, ours, peers, repeats=3)

    X, y = raw_table(n_rows, bench.size(10, 14, 3))
    ours = gd.LinearRegression(optimizer=gd.StochasticGD(0.001), max_epochs=5, tol=0)
    sgd.set_params(learning_rate="constant", eta0=0.001, max_iter=5, tol=None)
    peers = {"`SGDRegressor`, which is compiled": sgd}
    fits(bench, "one-sample steps, 5 shuffled epochs", standardized(X), y, ours, peers)
