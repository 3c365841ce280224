"""An adaptive rule rescales each parameter, which helps most if the valley runs along an axis."""

import matplotlib.pyplot as plt
import numpy as np

import gdlearn as gd
from gdlearn.datasets import valley

optimizers = {"plain": gd.BatchGD(0.45), "AdaGrad": gd.AdaGrad(1.0), "Adam": gd.Adam(0.3)}

plt.style.use(gd.plot.LIGHT)
figure, axes = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
for ax, angle in zip(axes, (0, 45), strict=True):
    c, s = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    turn = np.array([[c, -s], [s, c]])

    def turned(theta, turn=turn):
        return valley(turn.T @ theta)

    runs = gd.compare(turned, turn @ valley.start, optimizers, max_steps=25)
    print(f"The valley, turned by {angle} degrees\n{runs}\n")
    ax.set(xlim=(-6, 2), ylim=(-3.5, 3.5) if angle == 0 else (-5.5, 1.5), aspect="equal")
    gd.plot.contours(turned, runs, ax=ax).set_title("Turned by 45°" if angle else "Along an axis")
figure.savefig("adaptive.png", dpi=130)
print("Drew adaptive.png")
print("What to notice: the plain path only turns with the valley. The adaptive ones change shape.")
