"""What gdlearn chooses where the caller left it open: held-out rows, a penalty and an optimizer."""

from gdlearn.activations import IDENTITY
from gdlearn.estimators.fitted import Fitted
from gdlearn.estimators.options import Options
from gdlearn.estimators.samples import Samples
from gdlearn.estimators.scaling import Scaling
from gdlearn.losses import SquaredError
from gdlearn.network import Network
from gdlearn.optimizers import Optimizer
from gdlearn.training import defaults, recipe, streams
from gdlearn.training.dataset import Dataset


def held_out_share(
    options: Options, network: Network, samples: Samples, before: Fitted | None
) -> float:
    """The share of rows that an untuned network holds out, to know when to stop."""
    stopping = options.stopping
    has_own_rows = options.validation_fraction or stopping.patience
    if options.optimizer or network.is_linear or has_own_rows or options.is_partial:
        return 0.0
    if before and before.default_held_out:
        return before.default_held_out
    is_open = not stopping.has_budget and stopping.target_loss is None
    return recipe.held_out_share(*samples.y_true.shape) if is_open else 0.0


def is_l2_open(options: Options) -> bool:
    return options.l2 is None and options.optimizer is None and not options.l1


def l2(options: Options, dataset: Dataset, train: Samples, scaling: Scaling) -> float:
    """The caller's penalty, or else the one that an untuned fit needs on these rows."""
    if not is_l2_open(options):
        return options.l2 or 0.0
    loss_size = 1 if options.is_mean else train.total_weight
    if not dataset.train.network.is_linear:
        n_rows = max(scaling.x.seen.n_rows, len(train.X))  # in a stream, all the rows so far
        return loss_size * _network_l2(options, dataset, n_rows)
    if dataset.separating_columns:  # there is no maximum likelihood, so a weak prior steps in
        return loss_size / max(train.total_weight, len(train.X))  # weights may sum to just 1
    return 0.0


def _network_l2(options: Options, dataset: Dataset, n_rows: float) -> float:
    """The recipe's penalty, unless it would swamp the loss or put a target out of reach."""
    network = dataset.train.network
    is_flattened = network.output_activation is not IDENTITY
    if is_flattened or not options.standardize or options.stopping.target_loss is not None:
        return 0.0
    is_squared_error = isinstance(dataset.train.loss_function, SquaredError)
    return recipe.l2(network.sizes[0], n_rows, is_squared_error)


def optimizer(
    options: Options, dataset: Dataset, kept: Optimizer | None, has_new_rows: bool
) -> Optimizer:
    """The caller's, or else the default. `kept` is the default that this run has had so far."""
    if options.optimizer:
        return options.optimizer
    network = dataset.train.network
    if options.is_partial and has_new_rows:
        return (
            streams.for_linear(dataset, kept) if network.is_linear else streams.for_network(dataset)
        )
    if kept and not has_new_rows and (options.is_partial or not network.is_linear):
        return kept
    if network.is_linear:
        return defaults.for_linear(dataset.train, has_minimum=not dataset.separating_columns)
    return recipe.optimizer(network, dataset.train.n_rows)
