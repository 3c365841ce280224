"""Which mean and scale each column gets, and how many digits the descent works with."""

from typing import Any

import numpy as np

from gdlearn.activations import IDENTITY
from gdlearn.estimators.options import Options
from gdlearn.estimators.samples import Samples
from gdlearn.estimators.scaling import Moments, Scaling, Standard
from gdlearn.losses import Loss, SquaredError
from gdlearn.network import Network
from gdlearn.support.arrays import column_rms, glance, quartiles, without_outliers
from gdlearn.support.types import Array

WILD = 100  # interquartile ranges from the median, beyond which a cell is wild
WILD_SHARE = 0.05  # more cells than this so far out are part of the column's nature
FAR = 10  # the same for a network, whose scale follows the range
RANGE_IN_DEVIATIONS = 4
FEW_LEVELS = 10  # a deviation of fewer gaps between floats than this is mostly rounding
FLOAT32_OFFSET = 1e3  # a mean this many deviations from 0 would cost float32 half its digits


def standardize(
    train: Samples,
    network: Network,
    loss: Loss,
    is_classifier: bool,
    options: Options,
    before: Scaling | None,
) -> Scaling:
    """The scaling of these rows. That of `before` stays, as long as it is roughly right."""
    is_untuned = options.optimizer is None

    def standard(name: str, a: Array, is_on: bool, old: Standard | None, tames: bool) -> Standard:
        if not is_on:
            return old or Standard.neutral(a.shape[1])
        # With no bias to absorb a shift, columns are only rescaled.
        seen = Moments.of(name, a, train.weights, centre=network.has_bias)
        if tames and not network.is_linear:
            seen = _for_network(seen, a, train.weights)
        elif tames:
            seen = _without_wild_cells(seen, a, train.weights, centre=network.has_bias)
        if old and options.is_partial:
            return Standard.of(_so_far(old.seen, seen), a.dtype, old, leeway=2)
        _refuse_lost_digits(name, a, seen)
        # A penalty acts on standardized weights, so under it a stale scale would move the optimum.
        has_penalty = options.l2 or options.l1 or (is_classifier and is_untuned)
        return Standard.of(seen, a.dtype, old, leeway=1 if has_penalty else 2)

    y_true = train.y_true
    scales_y = options.standardize and not is_classifier and network.output_activation is IDENTITY
    if scales_y and type(loss) is not SquaredError and not network.is_linear:
        y_true = without_outliers(y_true)  # a robust loss ignores them, so they set no scale
    # Linear regression finds the same line at any scale, so it has no need to tame X.
    tames_x = is_untuned and (is_classifier or not network.is_linear)
    return Scaling(
        standard("X", train.X, options.standardize, before.x if before else None, tames_x),
        standard("y", y_true, scales_y, before.y if before else None, False),
        options.standardize,
    )


def _so_far(earlier: Moments, latest: Moments) -> Moments:
    """A stream's moments, widened so that the latest rows lie within a few deviations.

    A column that was long constant has a tiny deviation when it first changes.
    """
    pooled = earlier.pooled(latest)
    mean_square = latest.variance + (latest.mean - pooled.mean) ** 2
    least = mean_square / RANGE_IN_DEVIATIONS**2
    return pooled._replace(variance=np.maximum(pooled.variance, least))


def _without_wild_cells(seen: Moments, X: Array, weights: Array | None, centre: bool) -> Moments:
    """One cell such as 99999 would set its column's deviation, and squeeze all others together."""
    low, median, high = quartiles(X[glance(len(X))])
    mean, variance = seen.mean.copy(), seen.variance.copy()
    for j in np.flatnonzero((high > low) & (variance > WILD * (high - low) ** 2)):
        is_tame = np.abs(X[:, j] - median[j]) <= WILD * (high[j] - low[j])
        if is_tame.mean() >= 1 - WILD_SHARE:
            kept = None if weights is None else weights[is_tame]
            _, mean[j : j + 1], variance[j : j + 1] = Moments.of(
                "X", X[is_tame, j, None], kept, centre
            )
    return Moments(seen.n_rows, mean, variance)


def _for_network(seen: Moments, X: Array, weights: Array | None) -> Moments:
    """The moments without wild cells, and with no deviation under a quarter of its range.

    A column that is nearly always 0, such as a pixel at a picture's edge, has a tiny deviation.
    Dividing by that would make its few other cells the largest inputs of all.
    """
    mean, variance, span = seen.mean.copy(), seen.variance.copy(), np.ptp(X, axis=0).astype(float)
    low, _, high = quartiles(X[glance(len(X))])
    for j in np.flatnonzero(span > FAR * (high - low)):
        column = X[:, j].copy()
        low, _, high = quartiles(np.unique(column))  # of distinct values, as most cells may be 0
        is_tame = (low - FAR * (high - low) <= column) & (column <= high + FAR * (high - low))
        if not is_tame.all():
            tame, kept = column[is_tame, None], None if weights is None else weights[is_tame]
            _, mean[j : j + 1], variance[j : j + 1] = Moments.of("X", tame, kept, centre=True)
            span[j] = np.ptp(tame)
    return Moments(seen.n_rows, mean, np.maximum(variance, (span / RANGE_IN_DEVIATIONS) ** 2))


def _refuse_lost_digits(name: str, a: Array, seen: Moments) -> None:
    """Numbers too large for their type, such as timestamps in float32, are rounded in steps."""
    gap = np.finfo(a.dtype).eps * np.abs(seen.mean)
    is_lost = (gap > 1) & (seen.variance > 0) & (seen.variance < (FEW_LEVELS * gap) ** 2)
    if is_lost.any():
        j = int(is_lost.argmax())
        raise ValueError(
            f"Column {j} of {name} has lost its digits: near {seen.mean[j]:.6g}, {a.dtype} rounds "
            f"to steps of {np.spacing(a.dtype.type(abs(seen.mean[j]))):g}, and the column's "
            f"deviation is only {seen.variance[j] ** 0.5:.3g}. Subtract a starting value from the "
            "original numbers, or keep them in float64."
        )


def rounding_errors(X: Array, scaling: Scaling) -> Array:
    """How far rounding may have moved a cell of each column, in standardized units."""
    usual, eps = X[glance(len(X))], np.finfo(X.dtype).eps
    is_exact = ((usual == usual.round()) & (np.abs(usual) <= 2 / eps)).all(axis=0)
    return np.where(is_exact, 0.0, eps * column_rms(usual) / scaling.x.scale)


def can_narrow(samples: Samples, scaling: Scaling) -> bool:
    """Whether float32 can hold these float64 rows once they are standardized."""
    extremes = [np.array([a.min(axis=0), a.max(axis=0)]) for a in (samples.X, samples.y_true)]
    is_tame = all(
        np.abs(z).max() < FLOAT32_OFFSET for z in scaling.apply(extremes[0], extremes[1], float)
    )
    return scaling.is_on and is_tame and working_dtype(samples, scaling) is np.float64


def working_dtype(train: Samples, scaling: Scaling) -> Any:
    """float32 for float32 X, unless the weights, in the user's units, would not fit in it."""
    if train.X.dtype != np.float32:
        return np.float64
    x, y = scaling.x, scaling.y
    means, scales = np.concatenate([x.mean, y.mean]), np.concatenate([x.scale, y.scale])
    fits = max(scales.max(), np.abs(train.y_true).max()) < 1e15 and scales.min() > 1e-15
    return np.float32 if fits and (np.abs(means) < FLOAT32_OFFSET * scales).all() else np.float64
