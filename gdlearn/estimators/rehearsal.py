"""Pseudo-rehearsal (Robins, 1995), which keeps a network from forgetting a stream's earlier rows.

No rows are stored. Each new row is joined by an imagined one, drawn with the earlier rows' means
and deviations. Its target is what the model predicts now, so it holds the model in place there.
"""

from dataclasses import replace

import numpy as np

from gdlearn.estimators.fitted import Fitted
from gdlearn.estimators.scaling import Scaling
from gdlearn.losses import CrossEntropy, softmax
from gdlearn.objective import DataLoss


def with_imagined_rows(data: DataLoss, before: Fitted, scaling: Scaling) -> DataLoss:
    rng, seen = np.random.default_rng([before.seed, 2, before.state.step]), before.scaling.x.seen
    X = rng.normal(seen.mean, np.sqrt(seen.variance), data.X.shape)
    y_pred = before.outputs(X)
    if isinstance(data.loss_function, CrossEntropy):  # its outputs are logits
        y_pred = softmax(y_pred)
    X, y_true = scaling.apply(X, y_pred, data.X.dtype)
    weight = data.weight / 2 if data.is_mean else data.weight
    return replace(
        data,
        X=np.vstack([data.X, X]),
        y_true=np.vstack([data.y_true, y_true]),
        n_rows=2 * data.n_rows,
        weight=weight if type(weight) is float else np.vstack([weight, weight]),
    )
