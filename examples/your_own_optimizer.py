"""An update rule of your own: Rprop, which adapts a step size for each parameter."""

import numpy as np

import gdlearn as gd


class Rprop(gd.Optimizer):
    memory = ("sign", "log_size")  # vectors shaped like theta, which start at zero

    def change(self, g, state, t):
        agreement = np.sign(g) * state["sign"]
        state["log_size"] += np.select([agreement > 0, agreement < 0], [0.18, -0.7])
        state["sign"] = np.sign(g) * (agreement >= 0)
        return -self.rate(t) * np.exp(state["log_size"]) * state["sign"]


rng = np.random.default_rng(0)
X = rng.normal(size=(100, 3)) * [0.01, 1, 100]
y = X @ [100, 1, 0.01] + rng.normal(0, 0.1, 100)

model = gd.LinearRegression(standardize=False, max_steps=200)
print(gd.compare(model, X, y, {"plain": gd.BatchGD(1e-4), "Rprop": Rprop(0.01)}))
print("What to notice: Rprop uses only the gradient's sign, so the columns' scales do not hurt it.")
