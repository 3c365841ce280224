"""How a network is trained when the caller names no optimizer, and how a stream is."""

from math import sqrt

from gdlearn.activations import SIGMOID
from gdlearn.adaptive import AdamW
from gdlearn.optimizers import MiniBatchGD, Optimizer
from gdlearn.schedules import InverseTimeDecay, Warmup
from gdlearn.training.dataset import Dataset

BATCH_SIZE = 32
HELD_OUT_SHARE, LEAST_ROWS_TO_HOLD_OUT = 0.15, 40


def held_out_share(n_rows: int) -> float:
    return HELD_OUT_SHARE if n_rows >= LEAST_ROWS_TO_HOLD_OUT else 0.0


def for_network(dataset: Dataset) -> Optimizer:
    network, n_rows = dataset.train.network, dataset.train.n_rows
    rate = 0.03 * min(1, sqrt(8 / network.sizes[0])) / (1 if network.activation == SIGMOID else 3)
    schedule = Warmup(InverseTimeDecay(rate, 1e-3), 100)
    return AdamW(schedule, 0.1 * BATCH_SIZE / max(n_rows, 300), batch_size=BATCH_SIZE)


def for_stream(dataset: Dataset, before: Optimizer | None) -> Optimizer:
    """For a linear `partial_fit` on changing rows: a decaying rate that is safe on all so far."""
    train, lengths = dataset.train, dataset.row_lengths_squared()
    size = min(BATCH_SIZE, train.n_rows)
    lambda_max = (lengths.mean() + lengths.max() / size) * (1 if train.is_mean else size)
    rate = 1 / (float(lambda_max + (train.penalty.l2.max() if train.penalty else 0)) or 1)
    if isinstance(before, MiniBatchGD) and isinstance(before.learning_rate, InverseTimeDecay):
        rate = min(rate, before.learning_rate.initial)
    return MiniBatchGD(InverseTimeDecay(rate, 1e-2), momentum=0.5, batch_size=size)
