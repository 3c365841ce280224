"""A loss decides how much a large error counts."""

import matplotlib.pyplot as plt
import numpy as np

import gdlearn as gd

plt.style.use(gd.plot.LIGHT)
figure, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")

x = np.arange(10.0)
y = x + 1 + np.random.default_rng(0).normal(0, 0.5, 10)
y[-1] = -4  # an outlier
error = np.linspace(-3, 3, 201)
losses = {"squared": gd.SquaredError(), "absolute": gd.AbsoluteError(), "Huber": gd.Huber()}
for name, loss in losses.items():
    left.plot(error, loss.value(error, 0 * error), label=name)
    model = gd.LinearRegression(loss=loss).fit(x, y)
    middle.plot(x, model.predict(x), label=name)
    print(f"{name}: the slope is {model.coef_[0]:.2f}, where the true one is 1")
middle.plot(x, y, "o", color="0.3")
left.set(title="Three losses", xlabel="y_pred - y_true", ylabel="loss")
middle.set(title="Their lines, with one outlier", xlabel="x", ylabel="y")

logit = np.linspace(-4, 4, 201)
p = 1 / (1 + np.exp(-logit))
right.plot(logit, (p - 1) ** 2 / 2, label="squared")
right.plot(logit, -np.log(p), color="C3", label="cross-entropy")
right.set(title="A row of class 1", xlabel="logit", ylabel="loss")
for ax in left, middle, right:
    gd.plot.name_curves(ax)
figure.savefig("losses.png", dpi=130)
print("Drew losses.png")
print("What to notice: where a classifier is most wrong, squared error is flat, and gives no pull.")
