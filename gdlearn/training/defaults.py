"""The optimizer that a linear model gets when the caller names none."""

from gdlearn.conjugate_gradient import ConjugateGradient
from gdlearn.hessian import has_affordable_blocks
from gdlearn.least_squares import is_least_squares
from gdlearn.losses import BinaryCrossEntropy, CrossEntropy
from gdlearn.newton import BFGS, LBFGS
from gdlearn.objective import DataLoss
from gdlearn.optimizers import Optimizer

MAX_BFGS_PARAMETERS = 1000  # beyond this its matrix costs more than the steps that it saves


def for_linear(train: DataLoss) -> Optimizer:
    """Conjugate gradient for a bowl, L-BFGS for cross-entropy, and BFGS, which takes corners."""
    if is_least_squares(train):
        return ConjugateGradient()
    precondition = has_affordable_blocks(train)
    is_smooth = isinstance(train.loss_function, BinaryCrossEntropy | CrossEntropy)
    if is_smooth or train.network.n_parameters > MAX_BFGS_PARAMETERS:
        return LBFGS(precondition=precondition)
    return BFGS(precondition=precondition)
