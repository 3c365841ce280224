"""Worked solutions to lab 5."""

import numpy as np


# Exercise 1
def split(n, n_val, rng):
    order = rng.permutation(n)
    return order[n_val:], order[:n_val]


# Exercise 2
best_on_training = 10
best_on_validation = 3


# Exercise 3
def best_check(losses, patience):
    best = 0
    for check, loss in enumerate(losses):
        if loss < losses[best]:
            best = check
        if check - best >= patience:
            break
    return best


# Exercise 4
def ridge_gradient(theta, X, y_true, l2):
    w, b = theta[:-1], theta[-1]
    error = X @ w + b - y_true
    return np.append(X.T @ error / len(X) + l2 * w, error.mean())


# Exercise 5
training_loss_then = "rises"
validation_loss_then = "falls, then rises"


# Exercise 6
def soft_threshold(w, amount):
    return np.sign(w) * np.maximum(np.abs(w) - amount, 0)


# Exercise 7
zeros_under_l2 = "none"
zeros_under_l1 = "some"


# Exercise 8
def dropout(o, share, rng):
    is_kept = rng.random(o.shape) >= share
    return o * is_kept / (1 - share)


# Exercise 9
my_settings = {"l2": 0.01}
