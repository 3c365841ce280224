"""Worked solutions to lab 3."""

import numpy as np

import gdlearn as gd

# Exercise 1
# h1 = (2 + 1, -2 + 1), and the ReLU turns -1 into 0.
hidden_outputs = [3, 0]
prediction = 6


# Exercise 2
# The output's delta is 6 - 4 = 2. The second ReLU is off, so its slope is 0.
hidden_deltas = [2 * 2 * 1, 2 * 3 * 0]
dL_dW1 = [[8, 0], [4, 0]]


# Exercise 3
class Sigmoid:
    def value(self, h):
        return 1 / (1 + np.exp(-h))

    def slope(self, h, o):
        return o * (1 - o)


# Exercise 4
def forward(layers, x):
    o = [x]
    for W, b in layers:
        o.append(sigmoid(o[-1] @ W + b))
    return o


# Exercise 5
# delta3 is never negative, so every step pushes every prediction down.
predictions_end = "all near 0"


# Exercise 6
def mended_gradients(layers, x, y_true):
    (W1, b1), (W2, b2), (W3, b3) = layers
    o1 = sigmoid(x @ W1 + b1)
    o2 = sigmoid(o1 @ W2 + b2)
    y_pred = sigmoid(o2 @ W3 + b3)

    error = y_pred - y_true
    delta3 = error * y_pred * (1 - y_pred)  # the slope is taken at the output, not at the error
    delta2 = (delta3 @ W3.T) * o2 * (1 - o2)
    delta1 = (delta2 @ W2.T) * o1 * (1 - o1)  # the delta passes back through W2
    return [
        (x.T @ delta1, delta1.sum(axis=0)),
        (o1.T @ delta2, delta2.sum(axis=0)),
        (o2.T @ delta3, delta3.sum(axis=0)),
    ]


# Exercise 7
class MendedMomentum(gd.Optimizer):
    memory = ("last",)

    def change(self, g, memory, t):
        memory["last"] = -self.learning_rate * g + 0.9 * memory["last"]
        return memory["last"]


# Exercise 8
def backprop(layers, x, y_true):
    o = forward(layers, x)
    dL_do = o[-1] - y_true
    gradients = []
    for l in reversed(range(len(layers))):
        W, _ = layers[l]
        delta = dL_do * o[l + 1] * (1 - o[l + 1])
        gradients.insert(0, (o[l].T @ delta, delta.sum(axis=0)))
        dL_do = delta @ W.T
    return gradients
