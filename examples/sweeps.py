"""Thousands of runs in one picture: which settings work, and where each start leads."""

import matplotlib.pyplot as plt
import numpy as np

import gdlearn as gd

x, y = gd.datasets.four_samples()
model = gd.LinearRegression(optimizer=gd.BatchGD(1), standardize=False, init=[1, 6], max_steps=25)
settings = gd.sweep(
    model, x, y, learning_rate=np.linspace(0.001, 0.16, 80), momentum=np.linspace(0, 0.98, 60)
)


def himmelblau(theta):
    """A function with four minima, all equally deep."""
    a, b = theta
    return (a * a + b - 11) ** 2 + (a + b * b - 7) ** 2


def slope(theta):
    a, b = theta
    first, second = a * a + b - 11, a + b * b - 7
    return np.array([4 * a * first + 2 * second, 2 * first + 4 * b * second])


side = np.linspace(-5, 5, 80)
points = [(a, b) for a in side for b in side]
starts = gd.sweep(himmelblau, [0, 0], gd.BatchGD(0.012), gradient=slope, max_steps=80, start=points)

plt.style.use(gd.plot.LIGHT)
figure, (left, right) = plt.subplots(
    1, 2, figsize=(10, 4.2), layout="constrained", width_ratios=[1.2, 1]
)
gd.plot.sweep(settings, ax=left).set_title("The four samples, after 25 steps")
gd.plot.basins(starts, ax=right).set_title("Four basins of attraction")
figure.savefig("sweeps.png", dpi=130)
print("Drew sweeps.png")
print("What to notice: momentum raises the stability limit, and the best settings lie near it.")
