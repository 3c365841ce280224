"""Gradient descent that you can read, trust and watch, on NumPy alone.

>>> import gdlearn as gd
>>> gd.LinearRegression().fit([1, 4, 5, 8], [5, 11, 13, 19.5]).coef_
array([2.07])

To read the source, start with descent.py, optimizers.py and network.py.
"""

from gdlearn import datasets, plot
from gdlearn.activations import Activation
from gdlearn.adaptive import AdaGrad, Adam, RestartedGD, RMSProp
from gdlearn.estimators.functions import minimize
from gdlearn.estimators.linear import LinearRegression, LogisticRegression
from gdlearn.estimators.mlp import MLPClassifier, MLPRegressor
from gdlearn.losses import AbsoluteError, Huber, Loss, SquaredError
from gdlearn.optimizers import BatchGD, MiniBatchGD, Optimizer, StochasticGD
from gdlearn.schedules import CosineDecay, ExponentialDecay, InverseTimeDecay, StepDecay
from gdlearn.storage.archive import load, save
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
from gdlearn.teaching.gradient_report import GradientReport
from gdlearn.teaching.worksheet import Worksheet
from gdlearn.trace import Trace

__version__ = "0.1.0"

__all__ = [
    "AbsoluteError",
    "Activation",
    "AdaGrad",
    "Adam",
    "BatchGD",
    "Comparison",
    "ConvergenceWarning",
    "CosineDecay",
    "Diagnosis",
    "DivergenceError",
    "ExponentialDecay",
    "GradientReport",
    "Huber",
    "InverseTimeDecay",
    "LinearRegression",
    "LogisticRegression",
    "Loss",
    "MLPClassifier",
    "MLPRegressor",
    "MiniBatchGD",
    "NotFittedError",
    "Optimizer",
    "RMSProp",
    "RestartedGD",
    "SquaredError",
    "StepDecay",
    "StochasticGD",
    "Trace",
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
    "minimize",
    "plot",
    "save",
]
