"""The optimizer that a linear model gets when the caller names none."""

from gdlearn.active_set import ActiveSet
from gdlearn.conjugate_gradient import ConjugateGradient
from gdlearn.hessian import has_affordable_blocks
from gdlearn.least_squares import is_least_squares
from gdlearn.losses import AbsoluteError, BinaryCrossEntropy, CrossEntropy, Huber, SquaredError
from gdlearn.newton import BFGS, LBFGS, Newton
from gdlearn.objective import DataLoss
from gdlearn.optimizers import Optimizer
from gdlearn.orthant import has_l1

# With more parameters, a rule's matrix costs more time than the steps that it saves.
MAX_NEWTON_PARAMETERS, MAX_BFGS_PARAMETERS = 100, 1000


def for_linear(train: DataLoss, has_minimum: bool = True) -> Optimizer:
    """Where there is no minimum the Hessian fades to 0, and is no guide for L-BFGS."""
    loss = getattr(train.loss_function, "loss", train.loss_function)  # Huber's comes wrapped
    known = SquaredError | AbsoluteError | Huber | BinaryCrossEntropy | CrossEntropy
    if has_l1(train) and isinstance(loss, known):
        return ActiveSet()
    if is_least_squares(train):
        return ConjugateGradient()
    size, precondition = train.network.n_parameters, has_minimum and has_affordable_blocks(train)
    if isinstance(train.loss_function, BinaryCrossEntropy | CrossEntropy):
        return Newton() if size <= MAX_NEWTON_PARAMETERS else LBFGS(precondition=precondition)
    # Any other loss may have corners, which BFGS takes far better than its limited form does.
    return (BFGS if size <= MAX_BFGS_PARAMETERS else LBFGS)(precondition=precondition)
