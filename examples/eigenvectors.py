"""Along each eigenvector of the Hessian, descent on a bowl is a problem of one variable."""

import matplotlib.pyplot as plt

import gdlearn as gd
from gdlearn.datasets import valley

runs = {
    "plain": gd.minimize(valley, valley.start, gd.BatchGD(0.45), max_steps=30),
    "momentum 0.5": gd.minimize(valley, valley.start, gd.BatchGD(0.45, momentum=0.5), max_steps=30),
}

plt.style.use(gd.plot.DARK)
figure = plt.figure(figsize=(12, 3.8), layout="constrained")
gd.plot.surface(valley, runs["plain"], ax=figure.add_subplot(1, 3, 1, projection="3d")).set_title(
    "The valley"
)
for place, (name, trace) in enumerate(runs.items(), start=2):
    gd.plot.eigenvectors(valley, trace, ax=figure.add_subplot(1, 3, place)).set_title(name)
figure.savefig("eigenvectors.png", dpi=130)
print("Drew eigenvectors.png")
print("What to notice: a plain step multiplies each error by 1 - 0.45 lambda: 0.91, and -0.8.")
