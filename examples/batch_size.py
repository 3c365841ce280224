"""Small batches take many rough steps for the price of one exact step."""

import matplotlib.pyplot as plt
import numpy as np

import gdlearn as gd

rng = np.random.default_rng(0)
x = rng.normal(size=1000)
y = 2 * x + 3 + rng.normal(size=1000)

model = gd.LinearRegression(init=[-1, 0], max_steps=150, check_every=1, random_state=0)
optimizers = {
    "all 1,000 rows": gd.BatchGD(0.1),
    "32 rows": gd.MiniBatchGD(0.1, batch_size=32),
    "1 row": gd.StochasticGD(0.1),
}
runs = gd.compare(model, x, y, optimizers)
print(runs)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
gd.plot.contours(model, runs, X=x, y=y, ax=left)
gd.plot.loss(runs, against="gradients", ax=right).set_xscale("symlog")
right.set_xlim(left=0)
figure.savefig("batch_size.png")
print("Drew batch_size.png")
print("What to notice: small batches get near for far fewer gradients, then jitter there.")
