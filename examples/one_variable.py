"""With one variable the gradient is the tangent's slope, and each step goes downhill along it."""

import matplotlib.pyplot as plt
import numpy as np

import gdlearn as gd
from gdlearn.datasets import bumpy

plt.style.use(gd.plot.LIGHT)
figure, axes = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
for ax, rate, title in zip(axes, (0.2, 0.85), ("A small rate", "A large rate"), strict=False):
    trace = gd.minimize(np.square, [10], gd.BatchGD(rate), max_steps=8)
    print(f"rate {rate}: {trace.path[:5, 0].round(2)}")
    ax.set(xlim=(-12, 12), title=f"{title} overshoots" if rate > 0.5 else title)
    gd.plot.tangents(np.square, trace, ax=ax)

axes[2].set(xlim=(-1.5, 5.5), title="A local minimum")
trace = gd.minimize(bumpy, bumpy.start, gd.BatchGD(0.06), max_steps=12)
gd.plot.tangents(bumpy, trace, ax=axes[2])
figure.savefig("one_variable.png", dpi=130)
print("Drew one_variable.png")
print("What to notice: steps shrink as the tangent flattens, in whichever dip is nearest.")
