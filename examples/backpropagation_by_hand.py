"""Matt Mazur's worked example, line by line. Then your own backward pass, checked."""

import numpy as np

import gdlearn as gd

x, r = [[0.05, 0.10]], [[0.01, 0.99]]
model = gd.MLPRegressor(
    hidden_layer_sizes=(2,),
    output_activation="sigmoid",
    optimizer=gd.BatchGD(0.5),
    standardize=False,
    init=[([[0.15, 0.25], [0.20, 0.30]], 0.35), ([[0.40, 0.50], [0.45, 0.55]], 0.60)],
)
print(gd.explain(model, x, r), end="\n\n")


def my_gradients(layers, x, r):
    (W1, b1), (W2, b2) = layers
    o1 = 1 / (1 + np.exp(-(x @ W1 + b1)))
    y = 1 / (1 + np.exp(-(o1 @ W2 + b2)))
    delta2 = (y - r) * y * (1 - y)
    delta1 = delta2 * o1 * (1 - o1)  # a mistake is planted here
    return [(x.T @ delta1, delta1.sum(axis=0)), (o1.T @ delta2, delta2.sum(axis=0))]


print(gd.check_backprop(model, x, r, my_gradients))
print("\nWhat to notice: each layer's delta is the next one's, passed back. Mend delta1 and rerun.")
