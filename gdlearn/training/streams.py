"""The optimizer for `partial_fit` on rows that change from call to call."""

from gdlearn.adaptive import AveragedAdam
from gdlearn.optimizers import MiniBatchGD, Optimizer
from gdlearn.schedules import InverseTimeDecay
from gdlearn.training import recipe
from gdlearn.training.dataset import Dataset

BATCH_SIZE = 32
RATE_SHARE = 0.2
SPAN = 5  # a longer average than the recipe's, for the same reasons as the lower rate
DECAY = 0.01  # Robbins and Monro: a rate that falls as 1 / t lets the noise die out
MOMENTUM = 0.5  # for correlated columns. More would also add up more of the noise


def for_network(dataset: Dataset) -> Optimizer:
    """The recipe's rule at a lower rate, as a chunk may be one row, or no fair sample."""
    usual = recipe.optimizer(dataset.train.network, dataset.train.n_rows)
    rate = RATE_SHARE * usual.rate(recipe.WARMUP_STEPS)
    return AveragedAdam(rate, batch_size=usual.batch_size, span=SPAN)


def for_linear(dataset: Dataset, before: Optimizer | None) -> Optimizer:
    """For a linear `partial_fit` on changing rows: a decaying rate that is safe on all so far."""
    train, lengths = dataset.train, dataset.row_lengths_squared()
    size = min(BATCH_SIZE, train.n_rows)
    lambda_max = (lengths.mean() + lengths.max() / size) * (1 if train.is_mean else size)
    rate = 1 / (float(lambda_max + (train.penalty.l2.max() if train.penalty else 0)) or 1)
    if isinstance(before, MiniBatchGD) and isinstance(before.learning_rate, InverseTimeDecay):
        rate = min(rate, before.learning_rate.initial)
    return MiniBatchGD(InverseTimeDecay(rate, DECAY), momentum=MOMENTUM, batch_size=size)
