"""Raw features make a narrow valley. Standardizing makes a round bowl."""

import matplotlib.pyplot as plt

import gdlearn as gd

size, price = [10, 15, 20, 25, 30], [26, 34, 46, 54, 66]
raw = gd.LinearRegression(optimizer=gd.BatchGD(0.004), standardize=False, max_steps=100)
scaled = gd.LinearRegression(optimizer=gd.BatchGD(0.3), max_steps=100)

for name, model in {"raw": raw, "standardized": scaled}.items():
    model.set_params(init=[0, 25]).fit(size, price)
    print(f"{name}: price = {model.coef_[0]:.3f} size + {model.intercept_:.3f}")
    print(gd.diagnose(model, size, price), end="\n\n")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
runs = {"raw": raw, "standardized": scaled}
gd.plot.contours(raw, runs, X=size, y=price, ax=left)
gd.plot.loss(runs, ax=right)
figure.savefig("feature_scaling.png")
print("Drew feature_scaling.png")
print("What to notice: on raw sizes the slope limits the rate, so the intercept hardly moves.")
