"""Raw features make a narrow valley. Standardizing makes a round bowl."""

import matplotlib.pyplot as plt
import numpy as np

import gdlearn as gd

size, price = np.array([10, 15, 20, 25, 30]), [26, 34, 46, 54, 66]
standardized = (size - size.mean()) / size.std()
problems = {  # the feature, a rate that suits it, and a start
    "Raw sizes": (size, 0.004, [0, 25]),
    "Standardized sizes": (standardized, 0.3, [0, 25]),
}

plt.style.use(gd.plot.LIGHT)
figure, axes = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
axes[1].set(xlim=(-12, 40), ylim=(19, 71), aspect="equal")  # so that a circle looks round
runs = {}
for ax, (name, (x, rate, start)) in zip(axes, problems.items(), strict=False):
    model = gd.LinearRegression(optimizer=gd.BatchGD(rate), standardize=False, init=start)
    runs[name.lower()] = model.set_params(max_steps=40, tol=0).fit(x, price)
    print(f"{name}\n{gd.diagnose(model, x, price)}\n")
    gd.plot.contours(model, X=x, y=price, ax=ax).set_title(name)
gd.plot.loss(runs, ax=axes[2]).set_title("The same line, sooner")
figure.savefig("feature_scaling.png", dpi=130)
print("Drew feature_scaling.png")
print("What to notice: on raw sizes the slope limits the rate, so the intercept hardly moves.")
