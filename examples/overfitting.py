"""Trained for long on few rows, a network learns their noise. Held-out rows show when."""

import matplotlib.pyplot as plt
import numpy as np

import gdlearn as gd

x, y = gd.datasets.noisy_curve(16, random_state=3)
x_val, y_val = gd.datasets.noisy_curve(30, random_state=4)
held_out = {"X_val": x_val, "y_val": y_val}

settings = {"activation": "tanh", "optimizer": gd.Adam(0.01), "random_state": 0}
long = gd.MLPRegressor(32, max_epochs=5000, **settings).fit(x, y, **held_out)
stopped = gd.MLPRegressor(32, patience=500, **settings).fit(x, y, **held_out)

grid = np.linspace(-3, 3, 200)
for name, model in {"trained on": long, "stopped early": stopped}.items():
    print(f"{name}: R^2 against the true curve is {model.score(grid, np.sin(grid)):.2f}")

plt.style.use(gd.plot.LIGHT)
figure, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
left.set(xscale="log", xlim=(1, 8000), title="The two losses part")
middle.set_ylim(-1.8, 2.3)
right.set_ylim(-1.8, 2.3)
gd.plot.loss(long, ax=left)
gd.plot.fit(stopped, x, y, **held_out, ax=middle).set_title(f"At step {stopped.trace_.best_step}")
gd.plot.fit(long, x, y, **held_out, ax=right).set_title("At step 5,000")
figure.savefig("overfitting.png", dpi=130)
print("Drew overfitting.png")
print("What to notice: the training loss keeps falling after the validation loss has turned up.")
