"""One sigmoid network, its data and its start, trained in the same way by each library.

Each method returns the final layers, as [(W, b), ...].
"""

from functools import partial
from itertools import pairwise

import numpy as np
from data import half_squared, scored_table, standardized
from sklearn import neural_network

import gdlearn as gd


class Training:
    def __init__(self, sizes, n_rows, batch, epochs, dtype=np.float64, adam=False):
        self.sizes, self.batch, self.epochs, self.adam = sizes, batch, epochs, adam
        self.rate = 0.001 if adam else 0.05
        X, scores = scored_table(n_rows, sizes[0], sizes[-1])
        self.X = X.astype(dtype)
        self.classifies = batch < n_rows  # the networks that take one batch are regressions
        self.y = scores.argmax(axis=1) if self.classifies else standardized(np.sin(scores))
        self.rng = np.random.default_rng(1)
        self.init = self.draw_start()

    def draw_start(self):
        dtype = self.X.dtype
        return [
            ((self.rng.normal(size=(m, n)) / np.sqrt(m)).astype(dtype), np.zeros(n, dtype))
            for m, n in pairwise(self.sizes)
        ]

    def loss(self, layers):
        o = self.X
        for l, (W, b) in enumerate(layers, start=1):
            o = o @ np.asarray(W) + np.asarray(b)
            o = o if l == len(layers) else (1 + np.tanh(o / 2)) / 2
        if not self.classifies:
            return half_squared(o, self.y)
        return np.mean(np.logaddexp.reduce(o, axis=1) - o[np.arange(len(o)), self.y])

    def model(self, **keywords):
        rule = gd.Adam if self.adam else partial(gd.MiniBatchGD, momentum=0.9)
        usual = {"optimizer": rule(self.rate, batch_size=self.batch), "init": self.init}
        return (gd.MLPClassifier if self.classifies else gd.MLPRegressor)(
            self.sizes[1:-1],
            standardize=False,
            max_epochs=self.epochs,
            tol=0,
            random_state=0,
            **usual | keywords,
        )

    def gdlearn(self, **keywords):
        model = self.model(**keywords).fit(self.X, self.y)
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
        ).fit(self.X, self.y.squeeze())
        return list(zip(model.coefs_, model.intercepts_, strict=True))

    def torch(self, rule=None, shuffle=True, clip_norm=None, schedule=None):
        import torch
        from torch.nn.functional import cross_entropy, mse_loss

        X, y = torch.from_numpy(self.X), torch.from_numpy(self.y)
        linears = [torch.nn.Linear(*W.shape, dtype=X.dtype) for W, _ in self.init]
        for linear, (W, b) in zip(linears, self.init, strict=True):
            linear.load_state_dict({"weight": torch.tensor(W.T), "bias": torch.tensor(b)})
        net = torch.nn.Sequential(*[m for x in linears for m in (x, torch.nn.Sigmoid())][:-1])
        usual = torch.optim.Adam if self.adam else partial(torch.optim.SGD, momentum=0.9)
        optimizer = (rule or partial(usual, lr=self.rate))(net.parameters())
        scheduler = schedule and schedule(optimizer)
        order = torch.randperm if shuffle else torch.arange
        for _ in range(self.epochs):
            for rows in order(len(X)).split(self.batch) if self.classifies else [None]:
                optimizer.zero_grad()
                if self.classifies:
                    cross_entropy(net(X[rows]), y[rows]).backward()
                else:
                    (mse_loss(net(X), y, reduction="sum") / (2 * len(y))).backward()
                if clip_norm:
                    torch.nn.utils.clip_grad_norm_(net.parameters(), clip_norm)
                optimizer.step()
                if scheduler:
                    scheduler.step()
        return [(x.weight.detach().T.numpy(), x.bias.detach().numpy()) for x in linears]

    def jax(self, compile_anew, starts=None):
        """The whole run as one compiled program, which `vmap` maps over `starts` if given."""
        import jax

        if compile_anew:
            program = partial(self._jax_program, jax)
            self.compiled = jax.jit(jax.vmap(program, (0, None, None, None)) if starts else program)
        orders = [self.rng.permutation(len(self.X)) for _ in range(self.epochs)]
        batches = np.concatenate(orders).reshape(-1, self.batch)
        init = jax.tree.map(lambda *arrays: np.array(arrays), *starts) if starts else self.init
        return jax.block_until_ready(self.compiled(init, self.X, self.y, batches))

    def _jax_program(self, jax, layers, X, y, batches):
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

        at_rest = jax.tree.map(jax.numpy.zeros_like, layers)
        (layers, _), _ = jax.lax.scan(step, (layers, at_rest), batches)
        return layers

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
