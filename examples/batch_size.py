"""Small batches take many rough steps for the price of one exact step."""

import matplotlib.pyplot as plt
import numpy as np

import gdlearn as gd

rng = np.random.default_rng(0)
x = rng.normal(size=1000)
y = 2 * x + 3 + rng.normal(size=1000)

model = gd.LinearRegression(init=[0, 1.5], max_steps=150, check_every=1, random_state=0)
optimizers = {
    "all 1,000 rows": gd.BatchGD(0.04),
    "32 rows": gd.MiniBatchGD(0.04, batch_size=32),
    "1 row": gd.StochasticGD(0.04),
}
runs = gd.compare(model, x, y, optimizers)
print(runs)

plt.style.use(gd.plot.LIGHT)
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
gd.plot.contours(model, runs, X=x, y=y, ax=left).set_title("150 steps each")
right.set(xscale="symlog", xlim=(0, 3e5), title="The loss against the work done")
gd.plot.loss(runs, against="gradients", ax=right)
figure.savefig("batch_size.png", dpi=130)
print("Drew batch_size.png")
print("What to notice: small batches get near for far fewer gradients, then jitter there.")
