"""One-sample steps on least squares, a block at a time.

Write row i of the data as a_i = [x_i, 1], and theta as the matrix [W; b]. A step is

    e_i = a_i theta_i - r_i          theta_(i+1) = theta_i - eta_i a_i^T e_i

Within a block that starts from theta, substitute the earlier steps into e_i:

    e_i = (a_i theta - r_i) - sum over j < i of eta_j (a_i . a_j) e_j

This is a unit lower-triangular system, (I + C) e = [A, r] u, with u = [theta; -I]. Neither
C nor [A, r] depends on theta, so U = (I + C)^-1 [A, r] can be found for many blocks at once.
All that has to be done in order is two small products for each block:

    e = U u          theta -= (eta A)^T e

The iterates are the plain loop's, to rounding. It holds without momentum and without L2.
"""

import numpy as np

from gdlearn.objective import DataLoss
from gdlearn.optimizers import Optimizer
from gdlearn.run import Run
from gdlearn.sampling import Sampler
from gdlearn.support.arrays import SLAB
from gdlearn.support.types import Array

BLOCK = 16


def descend_in_blocks(run: Run, data: DataLoss, optimizer: Optimizer, sampler: Sampler) -> None:
    """Take one-sample steps until the run's next pause, as `descend` would."""
    most = BLOCK * max(SLAB // (BLOCK * data.X.shape[1]), 16)
    while (wanted := run.pause - run.step) > 0:
        if run.step - sampler.bookmark.step == data.n_rows:
            sampler.turn_page(run.step)
        rows = sampler.epoch[run.step - sampler.bookmark.step :][: min(wanted, most), 0]
        steps = range(run.step, run.step + len(rows))
        rate = optimizer.learning_rate
        eta = np.array([optimizer.rate(t) for t in steps] if callable(rate) else rate)
        _take_steps(run.theta, data, rows, eta)
        run.step += len(rows)
        run.n_gradients += len(rows)


def _take_steps(theta: Array, data: DataLoss, rows: Array, eta: Array) -> None:
    (n_features, k), n = data.network.sizes, len(rows)
    d = n_features + data.network.has_bias

    # Rows of zeros, whose steps do nothing, fill up the last block.
    U: Array = np.zeros((n + -n % BLOCK, d + k), theta.dtype)
    U[:n, :n_features] = data.X.take(rows, axis=0)
    U[:n, n_features:d] = 1
    U[:n, d:] = data.r.take(rows, axis=0)
    eta_A = U[:, :d].copy()
    eta_A[:n] *= eta.astype(theta.dtype).reshape(-1, 1)

    U, eta_At = U.reshape(-1, BLOCK, d + k), eta_A.reshape(-1, BLOCK, d).mT
    C = U[:, :, :d] @ eta_At
    for i in range(1, BLOCK):  # forward substitution, in all blocks at once
        U[:, i : i + 1] -= C[:, i : i + 1, :i] @ U[:, :i]

    u = np.vstack([theta.reshape(d, k), -np.eye(k)], dtype=theta.dtype)
    moving = u[:d]
    for U_block, eta_At_block in zip(U, eta_At, strict=True):
        moving -= eta_At_block.dot(U_block.dot(u))
    theta[:] = moving.ravel()
