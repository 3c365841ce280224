"""Gradient descent that you can read, trust and watch, on NumPy alone.

>>> import gdlearn as gd
>>> gd.LinearRegression().fit([1, 4, 5, 8], [5, 11, 13, 19.5]).coef_
array([2.07])

To read the source, start with descent.py, optimizers.py and network.py.
"""

from gdlearn import datasets, plot
from gdlearn.activations import Activation
from gdlearn.active_set import ActiveSet
from gdlearn.adaptive import Adadelta, AdaGrad, Adam, AdamW, AveragedAdam, RestartedGD, RMSProp
from gdlearn.conjugate_gradient import ConjugateGradient
from gdlearn.estimators.functions import minimize
from gdlearn.estimators.gradient_report import GradientReport
from gdlearn.estimators.linear import LinearRegression, LogisticRegression
from gdlearn.estimators.mlp import MLPClassifier, MLPRegressor
from gdlearn.line_search import LineSearchGD
from gdlearn.losses import AbsoluteError, Huber, Loss, SquaredError
from gdlearn.newton import BFGS, LBFGS, Newton
from gdlearn.optimizers import BatchGD, MiniBatchGD, Optimizer, StochasticGD
from gdlearn.schedules import CosineDecay, ExponentialDecay, InverseTimeDecay, StepDecay, Warmup
from gdlearn.storage.archive import load, save
from gdlearn.storage.version_1 import load_v1_pickle
from gdlearn.support.errors import ConvergenceWarning, DivergenceError, NotFittedError
from gdlearn.teaching.compare import Comparison, compare
from gdlearn.teaching.diagnose import Diagnosis, diagnose
from gdlearn.teaching.explain import explain
from gdlearn.teaching.gradient_check import (
    check_activation,
    check_backprop,
    check_gradient,
    check_loss,
)
from gdlearn.teaching.suspects import Finding
from gdlearn.teaching.sweep import Sweep, sweep
from gdlearn.teaching.worksheet import Worksheet
from gdlearn.trace import Trace

__version__ = "0.2.0"

__all__ = [
    "BFGS",
    "LBFGS",
    "AbsoluteError",
    "Activation",
    "ActiveSet",
    "AdaGrad",
    "Adadelta",
    "Adam",
    "AdamW",
    "AveragedAdam",
    "BatchGD",
    "Comparison",
    "ConjugateGradient",
    "ConvergenceWarning",
    "CosineDecay",
    "Diagnosis",
    "DivergenceError",
    "ExponentialDecay",
    "Finding",
    "GradientReport",
    "Huber",
    "InverseTimeDecay",
    "LineSearchGD",
    "LinearRegression",
    "LogisticRegression",
    "Loss",
    "MLPClassifier",
    "MLPRegressor",
    "MiniBatchGD",
    "Newton",
    "NotFittedError",
    "Optimizer",
    "RMSProp",
    "RestartedGD",
    "SquaredError",
    "StepDecay",
    "StochasticGD",
    "Sweep",
    "Trace",
    "Warmup",
    "Worksheet",
    "check_activation",
    "check_backprop",
    "check_gradient",
    "check_loss",
    "compare",
    "datasets",
    "diagnose",
    "explain",
    "load",
    "load_v1_pickle",
    "minimize",
    "plot",
    "save",
    "sweep",
]
