"""The optimizer that a linear model gets when the caller names none."""

from gdlearn.conjugate_gradient import ConjugateGradient
from gdlearn.hessian import has_affordable_blocks
from gdlearn.least_squares import is_least_squares
from gdlearn.losses import BinaryCrossEntropy, CrossEntropy
from gdlearn.newton import BFGS, LBFGS, Newton
from gdlearn.objective import DataLoss
from gdlearn.optimizers import Optimizer

# With more parameters, a rule's matrix costs more time than the steps that it saves.
MAX_NEWTON_PARAMETERS, MAX_BFGS_PARAMETERS = 100, 1000


def for_linear(train: DataLoss) -> Optimizer:
    if is_least_squares(train):
        return ConjugateGradient()
    size, precondition = train.network.n_parameters, has_affordable_blocks(train)
    if isinstance(train.loss_function, BinaryCrossEntropy | CrossEntropy):
        return Newton() if size <= MAX_NEWTON_PARAMETERS else LBFGS(precondition=precondition)
    # Any other loss may have corners, which BFGS takes far better than its limited form does.
    return (BFGS if size <= MAX_BFGS_PARAMETERS else LBFGS)(precondition=precondition)
