"""Momentum cancels the zigzag across a valley, and gathers speed along it."""

import matplotlib.pyplot as plt

import gdlearn as gd
from gdlearn.datasets import rosenbrock, valley


def runs_on(f, rate, momentum, steps):
    optimizers = {
        "plain": gd.BatchGD(rate),
        f"momentum {momentum}": gd.BatchGD(rate, momentum=momentum),
    }
    return gd.Comparison(
        (name, gd.minimize(f, f.start, optimizer, gradient=f.gradient, max_steps=steps))
        for name, optimizer in optimizers.items()
    )


straight = runs_on(valley, rate=0.45, momentum=0.5, steps=20)
bent = runs_on(rosenbrock, rate=0.001, momentum=0.9, steps=1500)
print(f"A straight valley\n{straight}\n\nRosenbrock's valley\n{bent}")

plt.style.use(gd.plot.LIGHT)
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
gd.plot.contours(valley, straight, ax=left).set_title("A straight valley, 20 steps")
gd.plot.contours(rosenbrock, bent, ax=right).set_title("Rosenbrock's valley, 1,500 steps")
figure.savefig("momentum.png", dpi=130)
print("Drew momentum.png")
gd.plot.animate(valley, straight).save("momentum.gif")
print("Drew momentum.gif")
print("What to notice: at the same rate, only the runs with momentum reach the minimum.")
