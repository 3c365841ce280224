"""From the user's rows to the clean, standardized objective that the core works on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gdlearn.activations import IDENTITY
from gdlearn.estimators.fitted import Fitted, Schema
from gdlearn.estimators.guards import GuardedLoss, is_built_in
from gdlearn.estimators.options import Options
from gdlearn.estimators.scaling import Moments, Scaling, Standard
from gdlearn.estimators.starts import randomize, read_init
from gdlearn.losses import Loss, SquaredError
from gdlearn.network import Network
from gdlearn.objective import DataLoss
from gdlearn.run import Run
from gdlearn.support.arrays import aligned_zeros, without_outliers
from gdlearn.support.types import Array

MAX_PARAMETERS = 50_000_000  # a run holds six or more vectors of this length


@dataclass(frozen=True)
class Problem:
    schema: Schema
    scaling: Scaling
    data: DataLoss
    validation: DataLoss | None
    split_seed: int
    has_own_loss: bool

    @classmethod
    def of(
        cls,
        X: Array,
        r: Array,
        schema: Schema,
        network: Network,
        loss: Loss,
        options: Options,
        before: Fitted | None,
    ) -> Problem:
        """X is (rows, features) and r is (rows, outputs), both in the user's units."""
        if network.n_parameters > MAX_PARAMETERS:
            raise ValueError(
                f"A network with layers {network.sizes} has {network.n_parameters:,} parameters, "
                f"too many for memory: the limit is {MAX_PARAMETERS:,}. Use smaller "
                "hidden_layer_sizes, or fewer features."
            )
        seed = before.split_seed if before else options.seed
        if seed is None:
            seed = int(np.random.default_rng().integers(2**56))
        parts = _split(X, r, options.validation_fraction, seed, schema.classes is not None)
        scaling = _scaling(
            *parts[0], schema, network, loss, options, before.scaling if before else None
        )
        dtype = before.run.theta.dtype if before else _dtype(X, r, scaling)

        has_own_loss = not is_built_in(loss)
        loss, units = scaling.loss_for(GuardedLoss(loss) if has_own_loss else loss, dtype)

        def objective(X: Array, r: Array, l2: float) -> DataLoss:
            with np.errstate(over="ignore"):
                X, r = scaling.x.apply(X, dtype), scaling.y.apply(r, dtype)
            return DataLoss(network, loss, X, r, options.mean, l2, units)

        validation = objective(*parts.pop(), l2=0.0) if len(parts) > 1 else None
        return cls(
            schema, scaling, objective(*parts.pop(), options.l2), validation, seed, has_own_loss
        )

    def fresh_run(self, options: Options) -> Run:
        network, rng = self.data.network, np.random.default_rng(self.split_seed)
        theta = aligned_zeros(network.n_parameters, self.data.X.dtype)
        if options.init is not None:
            with np.errstate(over="ignore"):
                theta[:] = self.scaling.from_user(network, read_init(options.init, network))
        elif not network.is_linear:
            randomize(theta, self.data, rng)
        return Run.start(theta, {}, rng)


def _split(
    X: Array, r: Array, fraction: float, seed: int, by_class: bool
) -> list[tuple[Array, Array]]:
    """The training rows, then the held-out ones if there are any. Classes keep their shares."""
    if not fraction:
        return [(X, r)]
    n = len(X)
    n_held = max(round(fraction * n), 1)
    if n_held >= n:
        raise ValueError(
            f"validation_fraction={fraction} leaves none of {n} sample(s) to train on. Lower it."
        )
    order = np.random.default_rng([seed, 1]).permutation(n)
    if by_class:
        order = order[np.argsort((r @ np.arange(1, r.shape[1] + 1))[order], kind="stable")]
    is_held = np.zeros(n, bool)
    is_held[order[((np.arange(n_held) + 0.5) * n / n_held).astype(int)]] = True
    return [(X[~is_held], r[~is_held]), (X[is_held], r[is_held])]


def _scaling(
    X: Array,
    r: Array,
    schema: Schema,
    network: Network,
    loss: Loss,
    options: Options,
    before: Scaling | None,
) -> Scaling:
    def standard(name: str, a: Array, is_on: bool, old: Standard | None) -> Standard:
        if not is_on:
            return old or Standard.neutral(a.shape[1])
        # With no bias to absorb a shift, columns are only rescaled.
        seen = Moments.of(name, a, centre=network.has_bias)
        if old and options.is_partial:
            return Standard.of(old.seen.pooled(seen), a.dtype, old, leeway=2)
        # L2 acts on standardized weights, so under it a stale scale would move the optimum.
        return Standard.of(seen, a.dtype, old, leeway=1 if options.l2 else 2)

    is_regression = schema.classes is None and network.output_activation is IDENTITY
    scales_y = options.standardize and is_regression
    if scales_y and type(loss) is not SquaredError and not network.is_linear:
        r = without_outliers(r)  # a robust loss ignores them, so they must not set the scale
    return Scaling(
        standard("X", X, options.standardize, before.x if before else None),
        standard("y", r, scales_y, before.y if before else None),
        options.standardize,
    )


def _dtype(X: Array, r: Array, scaling: Scaling) -> type:
    """float32 for float32 X, unless the weights, in the user's units, would not fit in it."""
    if X.dtype != np.float32:
        return np.float64
    x, y = scaling.x, scaling.y
    sizes = np.concatenate([x.scale, y.scale])
    fits = max(sizes.max(), np.abs(r).max()) < 1e15 and sizes.min() > 1e-15
    keeps_digits = r.dtype == np.float32 or (np.abs(y.mean) < 1e4 * y.scale).all()
    return np.float32 if fits and keeps_digits else np.float64
