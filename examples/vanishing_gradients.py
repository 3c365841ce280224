"""Each sigmoid layer shrinks the gradient, unless its weights make up for the slope of 1/4."""

from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np

import gdlearn as gd

X, y = gd.datasets.moons(random_state=0)
hidden = [8] * 6
settings = {"activation": "sigmoid", "optimizer": gd.BatchGD(0.2), "max_steps": 850}
models = {}
for gain in 1, 4:  # the weights' standard deviation is gain / sqrt(inputs)
    rng, shapes = np.random.default_rng(0), pairwise([2, *hidden, 1])
    start = [(gain * rng.normal(size=(m, n)) / np.sqrt(m), 0) for m, n in shapes]
    models[f"gain {gain}"] = model = gd.MLPClassifier(hidden, init=start, **settings)
    print(f"gain {gain}\n{gd.diagnose(model, X, y)}\n")

plt.style.use(gd.plot.LIGHT)
figure, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 3.8), layout="constrained")
gd.plot.gradients(models, X, y, ax=left).set_title("Gradients at the start")
fitted = {name: model.fit(X, y) for name, model in models.items()}
middle.set(xscale="log", xlim=(1, 1000))
gd.plot.gradients_over_time(fitted["gain 1"], X, y, ax=middle).set_title("Gain 1, over time")
gd.plot.loss(fitted, ax=right).set_title("Only one network learns")
figure.savefig("vanishing_gradients.png", dpi=130)
print("Drew vanishing_gradients.png")
print("What to notice: with gain 1 the first layers get almost no gradient, and nothing is learnt.")
