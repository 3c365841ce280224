"""Worked solutions to lab 4."""

import numpy as np

import gdlearn as gd


# Exercise 1
def softmax(logits):
    e = np.exp(logits - logits.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


# Exercise 2
# All ten logits are 0, so each digit gets the probability 1/10.
first_loss = np.log(10)


# Exercise 3
class CrossEntropy:
    def value(self, y_pred, y_true):
        return -y_true * np.log(softmax(y_pred))

    def gradient(self, y_pred, y_true):
        return softmax(y_pred) - y_true


# Exercise 4
better_loss = "cross_entropy"


# Exercise 5
# Only the output biases can learn, so it gives every image the same answer.
accuracy_from_zeros = 0.1


# Exercise 6
# Each of the six sigmoids passes back at most a quarter, and 4^6 is 4,096.
last_over_first = 10_000


# Exercise 7
def he_weights(m, n, rng):
    return rng.normal(0, np.sqrt(2 / m), (m, n))


# Exercise 8
def my_reader():
    return gd.MLPClassifier((100,), activation="relu", init="he", optimizer=gd.Adam(0.01))
