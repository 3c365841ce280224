"""One-sample steps on least squares, a block at a time.

Write row i as a_i = [x_i, 1] with the target y_i, and theta as the matrix [W; b]. A step is

    e_i = a_i theta_i - y_i          theta_(i+1) = theta_i - eta_i a_i^T e_i

Within a block that starts from theta, substitute the earlier steps into e_i:

    e_i = (a_i theta - y_i) - sum over j < i of eta_j (a_i . a_j) e_j

This is a unit lower-triangular system, (I + C) e = [A, y] u, with u = [theta; -I]. Neither
C nor [A, y] depends on theta, so U = (I + C)^-1 [A, y] can be found for many blocks at once.
All that has to be done in order is two small products for each block:

    e = U u          theta -= (eta A)^T e

For a narrow table even that loop can go. A block is the linear map u -> (I - (eta A)^T U) u,
and the maps of neighbouring blocks can be multiplied together, all pairs at once.

The iterates are the plain loop's, to rounding. It holds without momentum, penalty or weights.
"""

from typing import Any

import numpy as np

from gdlearn.curvature import is_textbook
from gdlearn.least_squares import is_least_squares
from gdlearn.objective import DataLoss
from gdlearn.optimizers import Optimizer, State
from gdlearn.sampling import Sampler
from gdlearn.support.arrays import SLAB
from gdlearn.support.types import Array

BLOCK = 16
NARROW = 28  # columns up to which multiplying maps is faster than applying them


def blocks_pay(data: DataLoss, optimizer: Optimizer, check_every: int) -> bool:
    """Whether the derivation holds for this optimizer, and its setting up is repaid."""
    if not is_least_squares(data) or data.penalty or type(data.weight) is not float:
        return False
    is_plain = is_textbook(optimizer) and not getattr(optimizer, "momentum", 0)
    is_one_row = optimizer.batch_size == 1 and not callable(optimizer.sampling)
    is_worth_it = min(data.n_rows, check_every) >= 128 and sum(data.network.sizes) <= 256
    return is_plain and is_one_row and is_worth_it


class Blocks:
    """Takes the one-sample steps that `descend` would, on the same rows."""

    def __init__(self, data: DataLoss, optimizer: Optimizer, state: State, sampler: Sampler):
        self.state, self.optimizer, self.sampler = state, optimizer, sampler
        (n, n_features), self.k = data.X.shape, data.y_true.shape[1]
        self.d = n_features + data.network.has_bias
        # [A, y], and below it a row of zeros, whose step does nothing, to fill up a last block.
        self.table = np.zeros((n + 1, self.d + self.k), data.X.dtype)
        self.table[:n, :n_features] = data.X
        self.table[:n, n_features : self.d] = 1
        self.table[:n, self.d :] = data.y_true

    def take(self, n_steps: int) -> None:
        state, sampler, rate = self.state, self.sampler, self.optimizer.learning_rate
        most = BLOCK * max(2 * SLAB // (BLOCK * self.d), 64)
        last_step = state.step + n_steps
        while (wanted := last_step - state.step) > 0:
            if state.step - sampler.state.step == sampler.n:
                sampler.begin_epoch(state.step)
            rows = sampler.epoch[state.step - sampler.state.step :][: min(wanted, most), 0]
            filler = np.full(-len(rows) % BLOCK, sampler.n)
            eta: Any = rate
            if callable(rate):
                rates = [self.optimizer.rate(state.step + i) for i in range(len(rows))]
                eta = np.append(rates, 0 * filler).astype(state.theta.dtype).reshape(-1, 1, BLOCK)
            self._take_steps(np.append(rows, filler).reshape(-1, BLOCK), eta)
            state.step += len(rows)
            state.n_gradients += len(rows)

    def _take_steps(self, rows: Array, eta: Any) -> None:
        d, k, theta = self.d, self.k, self.state.theta
        U = self.table.take(rows, axis=0)  # (blocks, BLOCK, d + k)
        eta_At = np.multiply(eta, U[:, :, :d].mT, order="C")
        C = U[:, :, :d] @ eta_At
        for i in range(1, BLOCK):  # forward substitution, in all blocks at once
            U[:, i : i + 1] -= C[:, i : i + 1, :i] @ U[:, :i]

        u = np.vstack([theta.reshape(d, k), -np.eye(k)], dtype=theta.dtype)
        if d + k <= NARROW:
            maps = np.tile(np.eye(d + k, dtype=u.dtype), (len(U), 1, 1))
            maps[:, :d] -= eta_At @ U
            while len(maps):
                if len(maps) % 2:
                    u, maps = maps[0] @ u, maps[1:]
                maps = maps[1::2] @ maps[::2]
        else:
            for U_block, eta_At_block in zip(U, eta_At, strict=True):
                u[:d] -= eta_At_block.dot(U_block.dot(u))
        theta[:] = u[:d].ravel()
