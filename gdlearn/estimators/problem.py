"""A model on the user's rows: from raw samples and keywords to a run that is ready to start."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from gdlearn.activations import IDENTITY
from gdlearn.estimators import choices, guards, own_parts, resuming
from gdlearn.estimators.fitted import Fitted, Schema
from gdlearn.estimators.options import Options
from gdlearn.estimators.rehearsal import with_imagined_rows
from gdlearn.estimators.samples import Samples
from gdlearn.estimators.scaling import Scaling
from gdlearn.estimators.standardizing import can_narrow, rounding_errors, standardize, working_dtype
from gdlearn.estimators.starts import first_theta
from gdlearn.line_search import LineSearch
from gdlearn.losses import BinaryCrossEntropy, Loss
from gdlearn.network import Network
from gdlearn.objective import DataLoss
from gdlearn.penalty import Penalty
from gdlearn.trace import Trace
from gdlearn.training.dataset import Dataset
from gdlearn.training.setup import Setup
from gdlearn.training.state import TrainingState

MAX_PARAMETERS = 50_000_000  # a run holds six or more vectors of this length


@dataclass(frozen=True, eq=False)
class Problem:
    samples: Samples
    watched: Samples | None  # X_val and y_val
    schema: Schema
    network: Network
    loss: Loss
    options: Options
    before: Fitted | None  # the fit to go on from

    def begin(self) -> tuple[Setup, TrainingState]:
        """The run's setup and its first state. Whatever the caller left open is chosen here."""
        if self.before:
            return self._go_on(self.before)
        setup = self._setup(self._with_l2(self._chosen_l2))
        rng = np.random.default_rng(self.seed)
        theta = first_theta(self.options, self.scaling, self.dataset.train, rng)
        return setup, TrainingState.start(theta, setup.optimizer, rng)

    def _go_on(self, before: Fitted) -> tuple[Setup, TrainingState]:
        """The earlier choices stand if the objective is the same. Otherwise they are made anew."""
        options, is_linear = self.options, self.network.is_linear
        may_keep_l2 = before.is_default_l2 and choices.is_l2_open(options)
        setup = self._setup(self._with_l2(before.l2 if may_keep_l2 else options.l2))
        is_same = resuming.is_same_objective(before, self.scaling, setup)
        is_default_stream = options.is_partial and not (options.optimizer or is_linear)
        if not is_same:
            # Whether one chunk's classes separate says nothing of the whole stream.
            dataset = self._with_l2(
                options.l2 if options.is_partial and is_linear else self._chosen_l2
            )
            if is_default_stream and options.standardize:
                train = with_imagined_rows(dataset.train, before, self.scaling)
                dataset = replace(dataset, train=train)
            setup = self._setup(dataset, has_new_rows=True)
        state = resuming.resumed_state(before, self.scaling, setup, is_same, is_default_stream)
        return setup, state

    def check_patience(self) -> None:
        """Only training needs this. `explain` and the other tools can do without the rows."""
        if self.options.stopping.patience and not (
            self.options.validation_fraction or self.watched
        ):
            raise ValueError(
                "patience watches the loss on held-out rows, so pass X_val and y_val to fit, or "
                "set validation_fraction too, such as validation_fraction=0.2."
            )

    def fitted(self, setup: Setup, state: TrainingState) -> Fitted:
        assert setup.dataset
        return Fitted(
            schema=self.schema,
            network=self.network,
            scaling=self.scaling,
            optimizer=setup.optimizer,
            is_default_optimizer=self.options.optimizer is None,
            l2=setup.dataset.l2,
            is_default_l2=choices.is_l2_open(self.options),
            default_held_out=self._default_held_out,
            state=state,
            n_rows=setup.n_rows,
            seed=self.seed,
        )

    def check_derivatives(self, state: TrainingState) -> None:
        """Those of the user's own parts. A stream's are checked at its first call only."""
        if not (self.before and self.options.is_partial):
            own_parts.check_activation(self.network.activation)
            own_parts.check_loss(self.loss, self.samples.y_true, self.schema.classes is not None)
            own_parts.check_backprop(self.options, self.dataset.train, state.theta)

    def trace(self, state: TrainingState) -> Trace:
        return state.trace(self.dataset.train.n_rows, partial(self.scaling.to_user, self.network))

    def changed(self, **options: Any) -> Problem:
        """The same rows and random numbers under other options, from a fresh start."""
        options = {"seed": self.before.seed if self.before else self._seed} | options
        changed = self.options.changed(**options)
        return replace(self, network=changed.sized(self.network), options=changed, before=None)

    @cached_property
    def seed(self) -> int:
        """It sets the start, the batches, the masks and the held-out rows."""
        options, optimizer = self.options, self.options.optimizer
        if self.before:
            return self.before.seed
        takes_batches = optimizer and (optimizer.batch_size or callable(optimizer.sampling))
        is_random = takes_batches or options.validation_fraction or isinstance(options.init, str)
        return self._seed if is_random or not self.network.is_linear else options.seed or 0

    @cached_property
    def _seed(self) -> int:
        """With no `random_state` it comes from NumPy's global generator, as in scikit-learn."""
        seed = self.options.seed
        return int.from_bytes(np.random.bytes(7)) if seed is None else seed  # noqa: NPY002

    @cached_property
    def _default_held_out(self) -> float:
        return choices.held_out_share(self.options, self.network, self.samples, self.before)

    @cached_property
    def _split(self) -> tuple[Samples, Samples | None]:
        fraction = self.options.validation_fraction or self._default_held_out
        return self.samples.split(fraction, self.seed, self.schema.classes is not None)

    @cached_property
    def scaling(self) -> Scaling:
        old = self.before.scaling if self.before else None
        is_classifier = self.schema.classes is not None
        train, options = self._split[0], self.options
        scaling = standardize(train, self.network, self.loss, is_classifier, options, old)
        if old:
            return replace(scaling, is_narrowed=old.is_narrowed and old.acts_as(scaling))
        # A run that ends by early stopping needs few digits, and in float32 it is much faster.
        is_rough = self._default_held_out and options.init is None and guards.is_built_in(self.loss)
        return replace(scaling, is_narrowed=bool(is_rough) and can_narrow(self.samples, scaling))

    @cached_property
    def dataset(self) -> Dataset:
        """The rows, standardized, with no penalty yet."""
        (train, held), options, scaling = self._split, self.options, self.scaling
        is_classifier = self.schema.classes is not None
        # Untuned linear regression promises all the digits that the data hold.
        is_exact = self.network.is_linear and not options.optimizer
        is_exact &= not is_classifier or options.l1 > 0  # so does any untuned lasso
        dtype = np.dtype(float if is_exact else working_dtype(train, scaling))
        if scaling.is_narrowed:
            dtype = np.dtype(np.float32)
        elif self.before and self.before.scaling.acts_as(scaling):
            dtype = self.before.state.theta.dtype
        has_own_loss = not guards.is_built_in(self.loss)
        own = guards.GuardedLoss(self.loss) if has_own_loss else self.loss
        loss, units = scaling.loss_for(own, dtype)
        objective = partial(scaled_objective, self.network, loss, scaling, dtype, options.is_mean)
        held_out = held and objective(held)
        validation = objective(self.watched) if self.watched else held_out
        held_by_default = held_out if self._default_held_out else None
        return Dataset(
            train=objective(train),
            units=units,
            rounding=partial(rounding_errors, train.X, scaling),
            reports_penalty=self.network.is_linear or not choices.is_l2_open(options),
            validation=validation,
            held_out=validation if options.stopping.patience else held_by_default,
            feature_names=self.schema.feature_names,
            is_standardized=options.standardize,
            is_classification=is_classifier,
            has_own_loss=has_own_loss,
        )

    @property
    def _chosen_l2(self) -> float:
        return choices.l2(self.options, self.dataset, self._split[0], self.scaling)

    def _with_l2(self, l2: float | None) -> Dataset:
        dataset, l2, l1 = self.dataset, l2 or 0.0, self.options.l1
        if not (l2 or l1):
            return dataset
        # A linear model's weights carry y's units, so its penalty is converted as its loss is.
        scale, units = (self.scaling.y.scale, dataset.units) if self.network.is_linear else (1, 1)
        strengths = l2 * (scale**2 / units), l1 * (scale / units)
        penalty = Penalty.on_weights(self.network, *strengths, dataset.train.X.dtype)
        return replace(dataset, train=replace(dataset.train, penalty=penalty), l2=l2)

    def _setup(self, dataset: Dataset, has_new_rows: bool = False) -> Setup:
        options, before = self.options, self.before
        can_keep = before and before.is_default_optimizer and before.scaling.acts_as(self.scaling)
        kept = before.optimizer if before and can_keep else None
        optimizer = choices.optimizer(options, dataset, kept, has_new_rows)
        guards.try_rule(optimizer, self.network.n_parameters, dataset.train.X.dtype)
        if options.l1:
            guards.check_takes_l1(optimizer, self.loss)
        if options.dropout and isinstance(optimizer, LineSearch):
            raise ValueError(
                f"dropout changes the loss at each step, so {optimizer!r} cannot search it. Use a "
                "rule with a learning rate, such as gdlearn.Adam()."
            )
        stopping, dropout = options.stopping, options.dropout * (not self.network.is_linear)
        backprop = None if options.backprop is None else own_parts.backprop_for(dataset, options)
        return Setup(dataset, optimizer, stopping, dropout, self.seed, options.progress, backprop)

    def __post_init__(self) -> None:
        network, options = self.network, self.options
        if network.n_parameters > MAX_PARAMETERS:
            raise ValueError(
                f"A network with layers {network.sizes} has {network.n_parameters:,} parameters, "
                f"too many for memory: the limit is {MAX_PARAMETERS:,}. Use smaller "
                "hidden_layer_sizes, or fewer features."
            )
        if options.validation_fraction and self.watched:
            raise ValueError("Give X_val and y_val, or validation_fraction, but not both.")


def scaled_objective(
    network: Network, loss: Loss, scaling: Scaling, dtype: Any, is_mean: bool, samples: Samples
) -> DataLoss:
    """The loss on these rows as the descent sees it. `loss` is the one from `scaling.loss_for`."""
    if isinstance(loss, BinaryCrossEntropy):  # it takes the logit, before any sigmoid
        network = replace(network, output_activation=IDENTITY)
    X, y_true = scaling.apply(samples.X, samples.y_true, dtype)
    weight: Any = 1 / samples.total_weight if is_mean else 1.0
    if samples.weights is not None:
        weight = (weight * samples.weights)[:, None].astype(dtype)
    return DataLoss(network, loss, X, y_true, len(X), weight, is_mean)
