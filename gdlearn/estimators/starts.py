"""Where a descent starts: the user's `init`, or a network's random weights."""

from __future__ import annotations

from collections.abc import Callable
from math import log10, sqrt
from typing import Any

import numpy as np

from gdlearn.activations import SIGMOID, ReLU, Sigmoid, Tanh
from gdlearn.estimators.options import Options
from gdlearn.estimators.scaling import Scaling
from gdlearn.inputs.cells import as_floats
from gdlearn.network import Network
from gdlearn.objective import DataLoss
from gdlearn.support.settings import choice
from gdlearn.support.types import Array
from gdlearn.training import recipe

NGUYEN_WIDROW = 1.4  # their factor, which is 0.7 for tanh

# For each name, the variance of a layer's weights from its inputs m and its outputs n.
VARIANCES: dict[str, Callable[[int, int], float]] = {
    "xavier": lambda m, n: 2 / (m + n),  # Glorot and Bengio's, for tanh
    "he": lambda m, n: 2 / m,  # He's, for ReLU
    "normal": lambda m, n: 1.0,  # Nielsen's first network, whose biases are drawn so too
    "zeros": lambda m, n: 0.0,
}


def first_theta(
    options: Options, scaling: Scaling, data: DataLoss, rng: np.random.Generator
) -> Array:
    """The start, in the descent's units. Unless `init` says otherwise, a linear model's is 0."""
    network, init = data.network, options.init
    theta = np.zeros(network.n_parameters, data.X.dtype)
    names = [*VARIANCES, *["additive"] * (not network.is_linear)]
    name = isinstance(init, str) and choice("init", init, names, "the weights themselves")
    if name == "additive":
        randomize(theta, data, rng)
        one_feature_each(theta, data)
    elif name:
        variance = VARIANCES[name]
        for W, b, _ in network.layers(theta):
            W += rng.normal(0, sqrt(variance(*W.shape)), W.shape)
            b += rng.normal(0, init == "normal", b.shape)
    elif init is not None:
        with np.errstate(over="ignore"):
            theta[:] = scaling.from_user(network, read_init(init, network))
    elif not network.is_linear:
        randomize(theta, data, rng)
        if options.optimizer is None and options.standardize:
            spread_first_layer(theta, network, rng)
    return theta


def randomize(theta: Array, data: DataLoss, rng: np.random.Generator) -> None:
    """Fill a network's theta, which is all zeros, with W ~ normal(0, gain^2 / inputs).

    The gain makes up for the activation's slope, so that signals and gradients keep their
    size from layer to layer. The sigmoid's slope is 1/4, and with a gain of 1 its network
    is nearly linear, and starts on a long plateau.
    """
    network, X = data.network, data.X
    is_sigmoid = isinstance(network.activation, Sigmoid)
    gain = 4.0 if is_sigmoid else sqrt(2) if isinstance(network.activation, ReLU) else 1.0
    layers = network.layers(theta)
    for l, (W, b, _) in enumerate(layers):
        is_first, is_last = l == 0, l == len(layers) - 1
        # Spread over many inputs, large first weights would mostly add noise.
        size = 1.0 if is_last else max(gain / sqrt(len(W)), 1.0) if is_first else gain
        W[:] = rng.standard_normal(W.shape) * (size / sqrt(len(W)))
        if is_first:
            b[:] = rng.uniform(-size, size, b.shape)  # so the units bend at different places
            W[~X.any(axis=0)] = 0  # on a column of zeros, training could never correct them
        elif is_sigmoid:
            b[:] = -0.5 * W.sum(axis=0)  # sigmoids put out 1/2 on average, not 0
    if network.output_activation == SIGMOID:  # start at the targets' mean, not at 1/2
        p = data.y_true.mean(axis=0).clip(0.01, 0.99)
        layers[-1].b[:] += np.log(p / (1 - p))


def spread_first_layer(theta: Array, network: Network, rng: np.random.Generator) -> None:
    """Nguyen and Widrow's start: the units' steep parts tile the space of the inputs.

    With few features, many units share each direction. Each is then made steeper, to cover its
    own stretch, so a curve or a spiral can be followed without first crossing a long plateau.
    """
    (W, b, f), following, *_ = network.layers(theta)
    n_inputs, n_units = W.shape
    # A single feature counts as two: steeper units would draw a smooth curve as a staircase.
    length = NGUYEN_WIDROW * recipe.gain(network) * n_units ** (1 / max(n_inputs, 2))
    W *= length / np.linalg.norm(W, axis=0).clip(np.finfo(W.dtype).tiny ** 0.5)
    # 100 units reach two deviations from the centre. A few are all needed near it.
    b[:] = rng.uniform(-length, length, b.shape) * log10(n_units)
    if not isinstance(f, Sigmoid | Tanh):  # it has no bound, so its outputs grow with the length
        following.W[:] /= max(length, 1)


def one_feature_each(theta: Array, data: DataLoss) -> None:
    """An additive model's start: each unit of the first layer is a step along a single feature.

    A feature's steps lie at its quantiles, so their weighted sum can follow any curve of it.
    Units that mix all features would first have to find the one along which y ripples.
    """
    (W, b, _), *_, last = data.network.layers(theta)
    W[:], last.W[:] = 0, 0
    for j, column in enumerate(data.X.T[: b.size]):
        units = np.arange(j, b.size, len(W))
        centres = np.quantile(column, (np.arange(len(units)) + 0.5) / len(units))
        slope = len(units) / (column.std() or np.inf)  # each step ends about where the next begins
        W[j, units], b[0, units] = slope, -slope * centres


def read_init(init: Any, network: Network) -> Array:
    """The user's `init` as a flat float64 vector, still in the user's units."""
    if network.is_linear and not _is_list_of_pairs(init):
        return _read_linear_init(init, network)
    return read_layers("init", init, network)


def read_layers(name: str, pairs: Any, network: Network) -> Array:
    """[(W, b), ...] as a flat float64 vector. One number may stand for all of a layer's b."""
    theta = np.zeros(network.n_parameters)
    layers = network.layers(theta)
    shapes = [(W.shape, b[0].shape) for W, b, _ in layers]
    wanted = f"{name} must be a list of (W, b), with W as (inputs, outputs), shaped {shapes}"
    if not _is_list_of_pairs(pairs) or len(pairs) != len(layers):
        raise ValueError(f"{wanted}.")
    for l, ((W, b, _), pair) in enumerate(zip(layers, pairs, strict=True), start=1):
        given_W, given_b = (as_floats(f"{name} (layer {l})", part) for part in pair)
        if given_W.shape != W.shape or given_b.shape not in (b.shape, b[0].shape, ()):
            raise ValueError(f"{wanted}; layer {l} is shaped {given_W.shape, given_b.shape}.")
        W[:], b[:] = given_W, given_b
    return theta


def _is_list_of_pairs(init: Any) -> bool:
    return isinstance(init, list | tuple) and all(
        isinstance(pair, list | tuple) and len(pair) == 2 and hasattr(pair[0], "__len__")
        for pair in init
    )


def _read_linear_init(init: Any, network: Network) -> Array:
    n_features, n_outputs = network.sizes
    row = n_features + network.has_bias
    given = as_floats("init", init).astype(float)
    if given.shape == (n_outputs, row):
        return given.T.ravel()
    if given.shape == (network.n_parameters,):
        return given
    raise ValueError(
        f"init has shape {given.shape}, but needs {row} numbers: {n_features} coefficient(s)"
        + (", then the intercept" if network.has_bias else " and no intercept")
        + (f", in one row for each of the {n_outputs} outputs." if n_outputs > 1 else ".")
    )
