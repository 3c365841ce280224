"""gdlearn's speed beside scikit-learn, eager PyTorch and JAX, on equal work.

    python -m pip install ".[bench]"
    python examples/benchmark.py [networks] [linear] [calls] [growth] [agreement] [--nearby]

Each time is the best of a few whole public calls, with gdlearn's checks and
trace on. A ratio is the peer's time over ours, so above 1 gdlearn is faster. `--nearby` changes
every shape. `--quick` only shows that the script runs, on tiny data and beside scikit-learn alone.
"""

import argparse
import io
import platform
import subprocess
import sys
import time
import tracemalloc
import warnings
from functools import partial
from itertools import pairwise

import numpy as np
import sklearn
from sklearn import linear_model, neural_network
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

import gdlearn as gd

SECTIONS = ["networks", "linear", "calls", "growth", "agreement"]
parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("sections", nargs="*", default=SECTIONS)
parser.add_argument("--nearby", action="store_true")
parser.add_argument("--quick", action="store_true")
parser.add_argument("--threads", type=int, default=1)
args = parser.parse_args()
if not args.quick:
    import jax
    import torch

    jax.config.update("jax_enable_x64", True)
    torch.set_num_threads(args.threads)

rng = np.random.default_rng(0)
ROWS = 1000 if args.quick else 70_001 if args.nearby else 100_000


def race(runners, repeats=5):
    """Each runner's best time and last result. They take turns, so noise hits all alike."""
    times, results = dict.fromkeys(runners, np.inf), {}
    for _ in range(1 if args.quick else repeats):
        for name, run in runners.items():
            start = time.perf_counter()
            results[name] = run()
            times[name] = min(times[name], time.perf_counter() - start)
    return times, results


def report(work, times, losses=None):
    print(f"\n{work}")
    for name, seconds in times.items():
        loss = f"   loss {losses[name]:.6g}" if losses and name in losses else ""
        print(f"  {name:<28}{1000 * seconds:>10.2f} ms {seconds / times['gdlearn']:>8.2f}x{loss}")


def half_squared(predicted, y):
    return np.sum((np.reshape(predicted, y.shape) - y) ** 2) / (2 * len(y))


def standardized(a):
    return (a - a.mean(axis=0)) / a.std(axis=0)


class Race:
    """One sigmoid network, its data and its start, trained in the same way by each library."""

    def __init__(self, sizes, n_rows, batch, epochs, dtype=np.float64, adam=False):
        self.sizes, self.batch, self.epochs, self.adam = sizes, batch, epochs, adam
        self.epochs = 2 if args.quick else epochs
        n_rows = min(n_rows, 256) if args.quick else n_rows
        self.rate = 0.001 if adam else 0.05
        self.X = standardized(rng.normal(size=(n_rows, sizes[0]))).astype(dtype)
        scores = self.X @ rng.normal(size=(sizes[0], sizes[-1]))
        self.classifies = batch < n_rows  # the tiny network is a regression
        self.y = scores.argmax(axis=1) if self.classifies else standardized(np.sin(scores))
        self.init = [
            ((rng.normal(size=(m, n)) / np.sqrt(m)).astype(dtype), np.zeros(n, dtype))
            for m, n in pairwise(sizes)
        ]

    def loss(self, layers):
        o = self.X
        for l, (W, b) in enumerate(layers, start=1):
            o = o @ np.asarray(W) + np.asarray(b)
            o = o if l == len(layers) else (1 + np.tanh(o / 2)) / 2
        if not self.classifies:
            return half_squared(o, self.y)
        return np.mean(np.logaddexp.reduce(o, axis=1) - o[np.arange(len(o)), self.y])

    def gdlearn(self, standardize=False, optimizer=None):
        rule = gd.Adam if self.adam else partial(gd.MiniBatchGD, momentum=0.9)
        model = (gd.MLPClassifier if self.classifies else gd.MLPRegressor)(
            self.sizes[1:-1],
            optimizer=optimizer or rule(self.rate, batch_size=self.batch),
            standardize=standardize,
            init=self.init,
            max_epochs=self.epochs,
            tol=0,
            random_state=0,
        ).fit(self.X, self.y)
        return list(zip(model.coefs_, model.intercepts_, strict=True))

    def sklearn(self, shuffle=True):
        kind = neural_network.MLPClassifier if self.classifies else neural_network.MLPRegressor
        start = iter(self.init)

        class FromOurStart(kind):
            def _init_coef(self, *_):
                return [array.copy() for array in next(start)]

        model = FromOurStart(
            hidden_layer_sizes=self.sizes[1:-1],
            activation="logistic",
            solver="adam" if self.adam else "sgd",
            alpha=0,
            batch_size=self.batch,
            learning_rate_init=self.rate,
            nesterovs_momentum=False,
            max_iter=self.epochs,
            n_iter_no_change=self.epochs,
            shuffle=shuffle,
            random_state=0,
        ).fit(self.X, self.y)
        return list(zip(model.coefs_, model.intercepts_, strict=True))

    def torch(self, rule=None, order=None):
        X, y = torch.from_numpy(self.X), torch.from_numpy(self.y)
        linears = [torch.nn.Linear(*W.shape, dtype=X.dtype) for W, _ in self.init]
        for linear, (W, b) in zip(linears, self.init, strict=True):
            linear.load_state_dict({"weight": torch.tensor(W.T), "bias": torch.tensor(b)})
        net = torch.nn.Sequential(*[m for x in linears for m in (x, torch.nn.Sigmoid())][:-1])
        usual = torch.optim.Adam if self.adam else partial(torch.optim.SGD, momentum=0.9)
        optimizer, order = (
            (rule or partial(usual, lr=self.rate))(net.parameters()),
            order or torch.randperm,
        )
        for _ in range(self.epochs):
            for rows in order(len(X)).split(self.batch) if self.classifies else [None]:
                optimizer.zero_grad()
                if self.classifies:
                    torch.nn.functional.cross_entropy(net(X[rows]), y[rows]).backward()
                else:
                    torch_half_squared(net(X), y).backward()
                optimizer.step()
        return [(x.weight.detach().T, x.bias.detach()) for x in linears]

    def jax(self, fresh):
        """The whole run as one compiled program. `fresh` counts the compiling too."""
        if fresh:
            self.compiled = jax.jit(lambda *inputs: self.jax_program(*inputs))
        orders = [rng.permutation(len(self.X)) for _ in range(self.epochs)]
        batches = np.concatenate(orders).reshape(-1, self.batch)
        return jax.block_until_ready(self.compiled(self.init, self.X, self.y, batches))

    def jax_program(self, layers, X, y, batches):
        def loss(layers, rows):
            o = X[rows]
            for W, b in layers[:-1]:
                o = jax.nn.sigmoid(o @ W + b)
            o = o @ layers[-1][0] + layers[-1][1]
            if self.classifies:
                return -jax.nn.log_softmax(o)[np.arange(self.batch), y[rows]].mean()
            return ((o - y[rows]) ** 2).sum() / (2 * self.batch)

        def step(carry, rows):
            layers, v = carry
            v = jax.tree.map(lambda v, g: 0.9 * v - self.rate * g, v, jax.grad(loss)(layers, rows))
            return (jax.tree.map(jax.numpy.add, layers, v), v), None

        return jax.lax.scan(step, (layers, jax.tree.map(jax.numpy.zeros_like, layers)), batches)[0][
            0
        ]

    def products(self):
        """The steps' matrix products and nothing else: the limit for any NumPy program."""
        o = [np.ones((self.batch, n), self.X.dtype) for n in self.sizes]
        pairs = [(o[l], W) for l, (W, _) in enumerate(self.init)]
        pairs += [(a.T, delta) for a, delta in pairwise(o)]
        pairs += [(o[l + 1], W.T) for l, (W, _) in enumerate(self.init) if l]
        products = [(a, b, a.dot(b)) for a, b in pairs]
        for _ in range(self.epochs * len(self.X) // self.batch):
            for a, b, out in products:
                a.dot(b, out)

    def run(self):
        runners = {"gdlearn": self.gdlearn, "scikit-learn": self.sklearn}
        if not self.classifies:  # one batch holds all rows, so its default shuffling is idle work
            runners["scikit-learn, shuffle=False"] = partial(self.sklearn, shuffle=False)
        if not args.quick:
            runners["PyTorch"] = self.torch
        if not args.quick and not self.adam:
            runners["JAX, compiling"] = partial(self.jax, fresh=True)
            runners["JAX, compiled"] = partial(self.jax, fresh=False)
        runners["gdlearn, standardizing too"] = partial(self.gdlearn, standardize=True)
        times, results = race(runners | {"matrix products alone": self.products})
        report(
            f"{'-'.join(map(str, self.sizes))}, {len(self.X):,} rows in batches of {self.batch}, "
            f"{self.epochs} epochs, {self.X.dtype}" + ", Adam" * self.adam,
            times,
            {name: self.loss(results[name]) for name in runners},
        )


def torch_half_squared(predicted, y):
    return torch.nn.functional.mse_loss(predicted, y, reduction="sum") / (2 * len(y))


def networks():
    if args.nearby:
        Race((3, 6, 2), 7, 7, 700).run()
        Race((50, 40, 12, 7), 1200, 24, 20).run()
        Race((600, 40, 8), 3600, 12, 12).run()
        Race((700, 100, 50, 12), 9600, 96, 12, np.float32).run()
        return
    Race((2, 4, 3), 4, 4, 1000).run()
    Race((64, 32, 16, 10), 1792, 32, 20).run()
    Race((784, 30, 10), 5000, 10, 10).run()
    Race((784, 128, 64, 10), 12_800, 128, 10, np.float32).run()
    Race((64, 32, 16, 10), 1792, 32, 20, adam=True).run()


def raw_table(n_rows, n_columns):
    """Correlated columns of very different sizes, and a noisy linear target."""
    z = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    y = z @ rng.normal(size=n_columns) + rng.normal(size=n_rows)
    return (z + 5) * np.logspace(-2, 4, n_columns), y


def fits(work, X, y, models, loss=None, repeats=5):
    times, fitted = race(
        {name: partial(model.fit, X, y) for name, model in models.items()}, repeats
    )
    loss = loss or (lambda model: half_squared(model.predict(X), y))
    report(work, times, {name: loss(model) for name, model in fitted.items()})


class TorchLine:
    def __init__(self, rate, steps):
        self.rate, self.steps = rate, steps

    def fit(self, X, y):
        X, y = torch.from_numpy(X), torch.from_numpy(y[:, None])
        self.line = torch.nn.Linear(X.shape[1], 1, dtype=X.dtype)
        optimizer = torch.optim.SGD(self.line.parameters(), lr=self.rate)
        for _ in range(self.steps):
            optimizer.zero_grad()
            torch_half_squared(self.line(X), y).backward()
            optimizer.step()
        return self

    def predict(self, X):
        return self.line(torch.from_numpy(X)).detach().numpy()


def linear():
    wide, narrow = (27, 14) if args.nearby else (20, 10)
    X, y = raw_table(ROWS, wide)
    peer = make_pipeline(StandardScaler(), linear_model.SGDRegressor(penalty=None, random_state=0))
    models = {"gdlearn": gd.LinearRegression(), "scaler and SGDRegressor": peer}
    fits(f"LinearRegression() to convergence, {ROWS:,} x {wide} raw", X, y, models)

    labels = y + 3 * rng.logistic(size=len(y)) > 0
    peer = make_pipeline(StandardScaler(), linear_model.LogisticRegression(tol=1e-10))
    for n in (ROWS // 200 + 200, ROWS):
        fits(
            f"LogisticRegression to convergence, {n:,} x {wide} raw",
            X[:n],
            labels[:n],
            {"gdlearn": gd.LogisticRegression(l2=1 / n), "scaler and L-BFGS": peer},  # same penalty
            lambda model, n=n: sklearn.metrics.log_loss(labels[:n], model.predict_proba(X[:n])),
        )

    models = {"gdlearn": gd.LinearRegression(optimizer=gd.BatchGD(0.05), max_steps=1000, tol=0)}
    models |= {} if args.quick else {"PyTorch": TorchLine(0.05, 1000)}
    fits(f"1,000 batch steps, {ROWS:,} x {wide}", standardized(X), y, models, repeats=3)

    X, y = raw_table(ROWS, narrow)
    models = {
        "gdlearn": gd.LinearRegression(optimizer=gd.StochasticGD(0.001), max_epochs=5, tol=0),
        "SGDRegressor": linear_model.SGDRegressor(
            penalty=None, learning_rate="constant", eta0=0.001, max_iter=5, tol=None
        ),
    }
    fits(f"one-sample steps, 5 shuffled epochs, {ROWS:,} x {narrow}", standardized(X), y, models)


def calls():
    """The other public calls, on small and large data."""
    import matplotlib.pyplot as plt

    plt.switch_backend("Agg")

    def draw(plot, *arguments, **keywords):
        figure = plot(*arguments, **keywords).figure
        figure.savefig(io.BytesIO(), format="raw")
        plt.close(figure)

    for n in (200, ROWS):
        X, y = gd.datasets.moons(n, random_state=0)
        optimizer = gd.MiniBatchGD(0.1, momentum=0.9)
        ours = gd.MLPClassifier(optimizer=optimizer, max_epochs=1).fit(X, y)
        peer = neural_network.MLPClassifier((32,), "logistic", solver="sgd", batch_size=32)
        peer.partial_fit(X, y, classes=[0, 1])
        for call, data in (("predict", [X]), ("partial_fit", [X, y])):
            models = {"gdlearn": ours, "scikit-learn": peer}
            times, _ = race({name: partial(getattr(m, call), *data) for name, m in models.items()})
            report(f"MLPClassifier.{call}, 2-32-1, {n:,} rows", times)
        line = gd.LinearRegression(max_steps=100).fit(X[:, 0], y)
        three = {rate: gd.BatchGD(rate) for rate in (0.01, 0.1, 1.0)}
        others = {
            "compare, 3 x 100 steps": partial(gd.compare, line, X[:, 0], y, three),
            "diagnose, linear": partial(gd.diagnose, line, X[:, 0], y),
            "diagnose, network": partial(gd.diagnose, ours, X, y),
            "explain, network": lambda ours=ours, X=X, y=y: str(gd.explain(ours, X, y)),
            "plot.loss": partial(draw, gd.plot.loss, ours),
            "plot.contours": partial(draw, gd.plot.contours, line, X=X[:, 0], y=y),
            "plot.regions": partial(draw, gd.plot.regions, ours, X, y),
            "plot.rates": partial(draw, gd.plot.rates, line, X[:, 0], y),
        }
        print(f"\n{n:,} rows")
        for name, seconds in race(others, repeats=3)[0].items():
            print(f"  {name:<28}{1000 * seconds:>10.2f} ms")

    f = gd.datasets.rosenbrock
    run = partial(gd.minimize, f, f.start, gd.BatchGD(1e-3), gradient=f.gradient, max_steps=1000)
    report("minimize, 1,000 steps on Rosenbrock", race({"gdlearn": run})[0])
    modules = {
        "gdlearn": "gdlearn",
        "NumPy alone": "numpy",
        "scikit-learn": "sklearn.neural_network",
    }
    imports = {
        name: partial(subprocess.run, [sys.executable, "-c", f"import {module}"], check=True)
        for name, module in modules.items()
    }
    report("starting Python and importing", race(imports)[0])


def growth():
    """Time and peak memory at ten times the rows, and ten times the steps."""
    n, steps = ROWS // 2, ROWS // 20
    network = partial(gd.MLPRegressor, optimizer=gd.MiniBatchGD(0.01), tol=0)
    cases = [(gd.LinearRegression(), rows) for rows in (n, 10 * n)]
    cases += [(network(max_epochs=1), rows) for rows in (n, 10 * n)]
    cases += [(network(max_steps=k), 32) for k in (steps, 10 * steps)]
    print(f"\n{'':<14}{'rows':>9}{'steps':>9}{'ms':>10}{'data MB':>10}{'peak MB':>10}")
    for model, rows in cases:
        X, y = raw_table(rows, 20)
        seconds = race({"fit": partial(model.fit, X, y)}, repeats=3)[0]["fit"]
        tracemalloc.start()
        model.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"{type(model).__name__[:13]:<14}{rows:>9,}{model.trace_.n_steps:>9,}"
            f"{1000 * seconds:>10.1f}{(X.nbytes + y.nbytes) / 1e6:>10.1f}{peak / 1e6:>10.1f}"
        )


def agreement():
    """The largest difference from PyTorch's weights after 100 steps of each update rule."""
    if args.quick:
        return
    same = {"batch_size": 8, "sampling": "cyclic"}
    sgd, optim = partial(gd.MiniBatchGD, 0.05, **same), torch.optim
    pairs = [
        (sgd(), optim.SGD),
        (sgd(momentum=0.9), partial(optim.SGD, momentum=0.9)),
        (sgd(momentum=0.9, nesterov=True), partial(optim.SGD, momentum=0.9, nesterov=True)),
        (gd.AdaGrad(0.05, **same), optim.Adagrad),
        (gd.RMSProp(0.01, **same), optim.RMSprop),
        (gd.Adam(0.01, **same), optim.Adam),
    ]
    print("\nlargest difference from PyTorch's weights")
    case = Race((5, 6, 4, 3), 40, 8, 20)
    for ours, theirs in pairs:
        in_order = partial(theirs, lr=ours.learning_rate), torch.arange
        both = zip(case.gdlearn(optimizer=ours), case.torch(*in_order), strict=True)
        gaps = [np.abs(a - b.numpy()).max() for x, y in both for a, b in zip(x, y, strict=True)]
        print(f"  {max(gaps):.1e}  {ours}")


warnings.simplefilter("ignore", sklearn.exceptions.ConvergenceWarning)  # its epochs are fixed here
with threadpool_limits(args.threads):
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    print(f"Python {platform.python_version()}, NumPy {np.__version__}, BLAS {', '.join(kernels)},")
    print(f"scikit-learn {sklearn.__version__}, {args.threads} thread(s)")
    for section in args.sections:
        {run.__name__: run for run in (networks, linear, calls, growth, agreement)}[section]()
