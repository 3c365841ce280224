"""How a network is trained when the caller names no optimizer.

Adam descends on the loss plus an L2 penalty, and the model is a running average of its steps.
A tenth of the rows are held out: the run ends once their loss has stopped falling, and the
weights that were best on them are kept. docs/defaults.md gives the reason for each number.
"""

from math import ceil, sqrt

from gdlearn.activations import SIGMOID
from gdlearn.adaptive import AveragedAdam
from gdlearn.network import Network
from gdlearn.schedules import Warmup

WIDTH, PLAIN_WIDTH = 100, 32  # hidden units: in the recipe, and under the caller's own optimizer
RATE = 0.25  # for a sigmoid unit with one input
WARMUP_STEPS = 50
BATCH_FACTOR = 2  # times the square root of the rows
SMALL_BATCH = 32  # fewer rows would save no time
SQUARED_ERROR_L2, OTHER_L2 = 0.02, 0.01  # approached where features far outnumber rows
HELD_OUT_SHARE = 0.1
LEAST_HELD_OUT = 5  # the loss on fewer rows says too little, and training would miss them
STEPS_BETWEEN_CHECKS = 50
PATIENCE_STEPS, PATIENCE_EPOCHS = 250, 5
IMPATIENCE = 2  # a gain must be this many times what keeps other runs going
NARROW_PATIENCE = 10_000  # steps times units


def optimizer(network: Network, n_rows: int) -> AveragedAdam:
    """Adam moves each weight by about the rate, so a unit with more inputs needs a lower one."""
    rate = RATE * gain(network) / sqrt(max(network.sizes[:-2]))
    return AveragedAdam(Warmup(rate, WARMUP_STEPS), batch_size=batch_size(n_rows))


def gain(network: Network) -> float:
    """sigmoid(h) = (1 + tanh(h / 2)) / 2, so the steeper activations need half its weights."""
    return 1.0 if network.activation == SIGMOID else 0.5


def batch_size(n_rows: int) -> int:
    """More rows allow larger batches. They are cut evenly, so that the last is not a stub."""
    size = max(BATCH_FACTOR * sqrt(n_rows), SMALL_BATCH)
    n_batches = max(round(n_rows / size), 1)
    return ceil(n_rows / n_batches)


def l2(n_features: int, n_rows: float, is_squared_error: bool) -> float:
    """The fewer rows there are for each feature, the easier it is to learn them by heart.

    Squared error needs most, because it pulls hardest towards the noisiest rows.
    """
    strongest = SQUARED_ERROR_L2 if is_squared_error else OTHER_L2
    return strongest * n_features / (n_features + n_rows)


def held_out_share(n_rows: int, n_outputs: int) -> float:
    """0 unless there are enough rows to hold out a few, and one for each output's class."""
    has_enough = HELD_OUT_SHARE * n_rows >= max(LEAST_HELD_OUT, n_outputs)
    return HELD_OUT_SHARE if has_enough else 0.0


def check_every(epoch: int) -> int:
    """Whole epochs. A check costs half an epoch, and of many checks one looks best by luck."""
    return epoch * ceil(STEPS_BETWEEN_CHECKS / epoch)


def patience(network: Network, epoch: int) -> int:
    """The steps to wait for a gain. A narrow layer has few ways off a plateau, and takes longer."""
    narrowest = min(network.sizes[1:-1])
    return max(PATIENCE_STEPS, PATIENCE_EPOCHS * epoch, NARROW_PATIENCE // narrowest)
