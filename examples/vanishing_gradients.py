"""Each sigmoid layer shrinks the gradient, unless its weights make up for the slope of 1/4."""

from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np

import gdlearn as gd

X, y = gd.datasets.moons(random_state=0)
hidden = [8] * 6
rng = np.random.default_rng(0)
small = [(rng.normal(size=(m, n)) / np.sqrt(m), 0) for m, n in pairwise([2, *hidden, 1])]

settings = {"optimizer": gd.MiniBatchGD(0.1, momentum=0.9), "max_epochs": 200, "random_state": 0}
models = {
    "weights of gain 1": gd.MLPClassifier(hidden, init=small, **settings),
    "weights of gain 4 (default)": gd.MLPClassifier(hidden, **settings),
}
for name, model in models.items():
    print(f"{name}\n{gd.diagnose(model, X, y)}\n")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
gd.plot.gradients(models, X, y, ax=left)
gd.plot.loss({name: model.fit(X, y) for name, model in models.items()}, ax=right)
figure.savefig("vanishing_gradients.png")
print("Drew vanishing_gradients.png")
print("What to notice: with gain 1 the first layers get almost no gradient, and nothing is learnt.")
