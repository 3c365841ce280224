"""Worked solutions to lab 2."""

import numpy as np

import gdlearn as gd


# Exercise 1
def standardize(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


# Exercise 2
theta_1_after_ten = -5 * (1 - 0.45 * 0.2) ** 10
theta_2_after_ten = -2 * (1 - 0.45 * 4) ** 10


# Exercise 3
class Momentum(gd.Optimizer):
    memory = ("v",)
    beta = 0.5

    def change(self, g, memory, t):
        memory["v"] = self.beta * memory["v"] - self.learning_rate * g
        return memory["v"]


# Exercise 4
limit_with_momentum = 2 * (1 + 0.9) / 4


# Exercise 5
def best_pair(lambda_min, lambda_max):
    a, b = np.sqrt(lambda_max), np.sqrt(lambda_min)
    return 4 / (a + b) ** 2, ((a - b) / (a + b)) ** 2


# Exercise 6
class MyAdam(gd.Optimizer):
    memory = ("m", "s")

    def change(self, g, memory, t):
        k = t + 1
        memory["m"] = 0.9 * memory["m"] + 0.1 * g
        memory["s"] = 0.999 * memory["s"] + 0.001 * g**2
        m_hat = memory["m"] / (1 - 0.9**k)
        s_hat = memory["s"] / (1 - 0.999**k)
        return -self.learning_rate * m_hat / (np.sqrt(s_hat) + 1e-8)


# Exercise 7
slowed_by_the_turn = "Adam"


# Exercise 8
def best_rate(g, H):
    # L(theta - eta g) = L(theta) - eta g.g + eta^2 g.H.g / 2
    return (g @ g) / (g @ H @ g)


# Exercise 9
# Each step settles one direction for good.
conjugate_gradient_steps = 6
