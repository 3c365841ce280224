"""Trained for long on few rows, a network learns their noise. Held-out rows show when."""

import matplotlib.pyplot as plt
import numpy as np

import gdlearn as gd

rng = np.random.default_rng(3)
x = rng.uniform(-3, 3, 30)
y = np.sin(x) + rng.normal(0, 0.3, 30)

settings = {"optimizer": gd.Adam(0.02), "validation_fraction": 0.5, "random_state": 0}
long = gd.MLPRegressor(max_epochs=5000, **settings).fit(x, y)
stopped = gd.MLPRegressor(patience=200, **settings).fit(x, y)
print(gd.diagnose(long, x, y), end="\n\n")

grid = np.linspace(-3, 3, 200)
for name, model in {"trained on": long, "stopped early": stopped}.items():
    print(f"{name}: R^2 against the true curve is {model.score(grid, np.sin(grid)):.2f}")

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(15, 3.8), layout="constrained")
gd.plot.loss(long, ax=left)
gd.plot.fit(long, x, y, ax=middle).set_title("5,000 epochs")
gd.plot.fit(stopped, x, y, ax=right).set_title(
    f"the best weights, of step {stopped.trace_.best_step}"
)
figure.savefig("overfitting.png")
print("Drew overfitting.png")
print("What to notice: the training loss keeps falling after the validation loss has turned up.")
