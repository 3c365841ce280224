"""The learning rate: too small crawls, and past 2 / lambda_max the descent blows up."""

import matplotlib.pyplot as plt

import gdlearn as gd

x, y = gd.datasets.four_samples()
model = gd.LinearRegression(init=[1, 6], reduction="sum", standardize=False, max_steps=150)
runs = gd.compare(model, x, y, {f"rate {rate}": gd.BatchGD(rate) for rate in (0.002, 0.017, 0.019)})
print(runs, end="\n\n")

try:
    model.set_params(optimizer=gd.BatchGD(0.019)).fit(x, y)
except gd.DivergenceError as error:
    print(error)

plt.style.use(gd.plot.LIGHT)
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
gd.plot.loss(runs, ax=left).set_title("Three rates")
gd.plot.rates(model, x, y, steps=150, ax=right).set_title("Every rate")
figure.savefig("learning_rate.png", dpi=130)
print("Drew learning_rate.png")
print("What to notice: the best rate lies just under the limit, and 0.019 is only 4% over it.")
