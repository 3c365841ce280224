"""gdlearn's default network beside scikit-learn's, on tables that scikit-learn ships or generates.

Each fits three quarters of a table and is scored on the rest. To average over five such
splits, run `python examples/against_scikit_learn.py 5`.

scikit-learn's network gets standardized X and y, which gdlearn's sees to by itself.
"""

import sys
import time
import warnings

import numpy as np
from sklearn import datasets, neural_network
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gdlearn as gd

REGRESSIONS = {
    "diabetes": datasets.load_diabetes(return_X_y=True),
    "friedman1": datasets.make_friedman1(1000, noise=1, random_state=0),
    "friedman3": datasets.make_friedman3(500, noise=0.1, random_state=0),
}
CLASSIFICATIONS = {
    "iris": datasets.load_iris(return_X_y=True),
    "wine": datasets.load_wine(return_X_y=True),
    "breast cancer": datasets.load_breast_cancer(return_X_y=True),
    "digits": datasets.load_digits(return_X_y=True),
}


def networks(is_classification, seed):
    """Ours, and theirs."""
    if is_classification:
        theirs = make_pipeline(StandardScaler(), neural_network.MLPClassifier(random_state=seed))
        return gd.MLPClassifier(random_state=seed), theirs
    theirs = make_pipeline(StandardScaler(), neural_network.MLPRegressor(random_state=seed))
    scaled = TransformedTargetRegressor(theirs, transformer=StandardScaler())
    return gd.MLPRegressor(random_state=seed), scaled


def trial(X, y, is_classification, seed):
    """For each network: its held-out score and log-loss, and the seconds that it took to fit."""
    classes = y if is_classification else None
    X, X_test, y, y_test = train_test_split(X, y, random_state=seed, stratify=classes)
    results = []
    for model in networks(is_classification, seed):
        start = time.process_time()
        model.fit(X, y)
        seconds = time.process_time() - start
        loss = log_loss(y_test, model.predict_proba(X_test)) if is_classification else np.nan
        results.append((model.score(X_test, y_test), loss, seconds))
    return results


warnings.simplefilter("ignore", ConvergenceWarning)  # scikit-learn's, at its 200th epoch
n_splits = int(sys.argv[1]) if sys.argv[1:] else 1
print("Each pair is gdlearn / scikit-learn. The score is R^2, or accuracy.")
print(f"{'table':15}{'score':17}{'log-loss':17}times as fast")
for name, (X, y) in (REGRESSIONS | CLASSIFICATIONS).items():
    trials = [trial(X, y, name in CLASSIFICATIONS, seed) for seed in range(n_splits)]
    scores, losses, seconds = np.mean(trials, axis=0).T
    pairs = ["" if np.isnan(a) else f"{a:.3f} / {b:.3f}" for a, b in (scores, losses)]
    print(f"{name:15}{pairs[0]:17}{pairs[1]:17}{seconds[1] / seconds[0]:.1f}")
print("What to notice: a score on a few dozen rows is noisy, so look at the tables together.")
