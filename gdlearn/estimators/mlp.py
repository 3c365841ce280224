"""Networks with hidden layers (multi-layer perceptrons)."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

import numpy as np

from gdlearn.activations import ACTIVATIONS, Activation
from gdlearn.estimators.base import Estimator
from gdlearn.estimators.guards import GuardedActivation, is_built_in
from gdlearn.estimators.problem import scaled_objective
from gdlearn.estimators.samples import Samples
from gdlearn.estimators.tasks import Classifier, Regressor
from gdlearn.inputs.tables import check_index, check_lengths, read_table
from gdlearn.network import Network, forward
from gdlearn.shortcuts.chunks import in_chunks
from gdlearn.support.settings import choice, count
from gdlearn.support.types import Array
from gdlearn.training import recipe


@dataclass(eq=False, repr=False)
class MLP(Estimator):
    """Layers o = f(input @ W + b), one after another."""

    hidden_layer_sizes: int | Sequence[int] | None = None
    _: KW_ONLY
    activation: str | Activation = "sigmoid"
    dropout: float = 0.0
    backprop: Callable[..., Any] | None = None

    @np.errstate(under="ignore")  # an output too small for a float is rightly 0
    def activations(self, X: Any) -> list[Array]:
        """Each hidden layer's outputs for these rows, shaped (rows, units)."""
        return forward(self._fitted.layers(), self._read_features(read_table("X", X)))[1][1:-1]

    def gradients(self, X: Any, y: Any) -> list[tuple[Array, Array]]:
        """Each layer's (dL/dW, dL/db) on these rows, as the descent sees them.

        So they are those of the standardized network. A penalty's part is left out, since it
        could hide a gradient that vanishes.
        """
        fit, features = self._fitted, self._read_features(read_table("X", X))
        y_true = self._match_targets("y", y, fit.schema, fit.network.sizes[-1])
        check_lengths(features, y_true)
        check_index(X=X, y=y)
        samples, _ = self._weigh(Samples(features, y_true), None, fit.schema)
        loss, _ = fit.scaling.loss_for(self._design(self.n_features_in_, y_true)[1], float)
        is_mean = self.reduction == "mean"
        data = scaled_objective(fit.network, loss, fit.scaling, float, is_mean, samples)
        g = in_chunks(data).gradient(fit.state.result()[0].astype(float))
        return [(dL_dW, dL_db[0]) for dL_dW, dL_db, _ in fit.network.layers(g)]

    @property
    def coefs_(self) -> list[Array]:
        """Each layer's W, shaped (inputs, outputs)."""
        return [layer.W for layer in self._fitted.layers()]

    @property
    def intercepts_(self) -> list[Array]:
        """Each layer's b, shaped (outputs,)."""
        return [layer.b[0] for layer in self._fitted.layers()]

    def _network(self, n_features: int, n_outputs: int) -> Network:
        given = recipe.WIDTH if self.hidden_layer_sizes is None else self.hidden_layer_sizes
        sizes = given if isinstance(given, Sequence | np.ndarray) else [given]
        hidden = [count("each of hidden_layer_sizes", size) for size in sizes]
        f = self.activation
        if isinstance(f, str | type) or not isinstance(f, Activation):
            own = "an object with value(h) and slope(h, o)"
            f = ACTIVATIONS[choice("activation", f, ACTIVATIONS, own)]
        return Network(
            (n_features, *hidden, n_outputs), f if is_built_in(f) else GuardedActivation(f)
        )


@dataclass(eq=False, repr=False, kw_only=True)
class MLPRegressor(MLP, Regressor):
    """A network that predicts numbers.

    hidden_layer_sizes: the units of each hidden layer, such as (8, 4). None is one layer of 100,
        or of 32 under an optimizer of your own.
    activation: "sigmoid", "tanh", "relu", "identity", or an object of your own.
    dropout: the share of hidden units that each row goes without at each training step.
    backprop: your own function for the gradient, as `check_backprop` takes it.
    output_activation: "identity", or "sigmoid" for targets between 0 and 1.
    {shared}
    """

    output_activation: Literal["identity", "sigmoid"] = "identity"

    def _network(self, n_features: int, n_outputs: int) -> Network:
        name = choice("output_activation", self.output_activation, ("identity", "sigmoid"))
        return replace(super()._network(n_features, n_outputs), output_activation=ACTIVATIONS[name])


@dataclass(eq=False, repr=False, kw_only=True)
class MLPClassifier(Classifier, MLP):
    """A network that predicts labels.

    hidden_layer_sizes: the units of each hidden layer, such as (8, 4). None is one layer of 100,
        or of 32 under an optimizer of your own.
    activation: "sigmoid", "tanh", "relu", "identity", or an object of your own.
    dropout: the share of hidden units that each row goes without at each training step.
    backprop: your own function for the gradient, as `check_backprop` takes it.
    class_weight: how many times a row of each class counts: a mapping, or "balanced".
    {shared}
    """
