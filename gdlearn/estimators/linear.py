"""Linear models: the network with no hidden layer."""

from dataclasses import dataclass
from typing import Any

from gdlearn.estimators.base import Estimator
from gdlearn.estimators.tasks import Classifier, Regressor
from gdlearn.network import Network
from gdlearn.support.settings import flag
from gdlearn.support.types import Array


@dataclass(eq=False, repr=False, kw_only=True)
class LinearModel(Estimator):
    """Outputs X @ coef_.T + intercept_."""

    fit_intercept: bool = True

    @property
    def coef_(self) -> Array:
        """(outputs, features), or (features,) for a regression on a flat y."""
        W = self._fitted.layers()[0].W
        return W[:, 0] if self._is_flat() else W.T

    @property
    def intercept_(self) -> Any:
        """(outputs,), or a number for a regression on a flat y."""
        b = self._fitted.layers()[0].b[0]
        return b[0] if self._is_flat() else b

    def _is_flat(self) -> bool:
        return self._kind == "regressor" and self._fitted.schema.target_is_flat

    def _network(self, n_features: int, n_outputs: int) -> Network:
        return Network((n_features, n_outputs), has_bias=flag("fit_intercept", self.fit_intercept))


@dataclass(eq=False, repr=False, kw_only=True)
class LinearRegression(LinearModel, Regressor):
    """y = X @ coef_.T + intercept_, fitted by gradient descent. Untuned, it is least squares.

    fit_intercept: False holds the intercept at 0.
    {shared}
    """


@dataclass(eq=False, repr=False, kw_only=True)
class LogisticRegression(Classifier, LinearModel):
    """Class logits X @ coef_.T + intercept_. Untuned, it finds the maximum likelihood.

    Where the classes separate there is none, and it then fits with l2 = 1 / rows: see `l2_`.

    fit_intercept: False holds the intercept at 0.
    class_weight: how many times a row of each class counts: a mapping, or "balanced".
    {shared}
    """
