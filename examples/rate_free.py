"""Methods that need no rate: each finds the length of its step by itself."""

import matplotlib.pyplot as plt

import gdlearn as gd
from gdlearn.datasets import rosenbrock, valley

searches = {
    "line search": gd.LineSearchGD(),
    "conjugate gradient": gd.ConjugateGradient(),
    "Newton": gd.Newton(),
}
straight = gd.compare(valley, [-5, -0.5], searches, gradient=valley.gradient, target_loss=0.001)
rivals = {"L-BFGS": gd.LBFGS(), "momentum": gd.BatchGD(0.001, momentum=0.9)}
bent = gd.compare(rosenbrock, [-1.2, 1], rivals, gradient=rosenbrock.gradient, target_loss=0.001)
print(f"A straight valley\n{straight}\n\nRosenbrock's valley\n{bent}")

plt.style.use(gd.plot.LIGHT)
figure, axes = plt.subplots(1, 2, figsize=(12, 3.8), layout="constrained", width_ratios=[1.6, 1])
axes[0].set(xlim=(-5.8, 0.8), ylim=(-1.6, 1.6), aspect="equal")  # so that right angles look right
for ax, f, runs in zip(axes, (valley, rosenbrock), (straight, bent), strict=True):
    counted = {f"{name} ({trace.n_steps})": trace for name, trace in runs.items()}
    gd.plot.contours(f, counted, ax=ax)
axes[0].set_title("A straight valley, and the steps to a loss of 0.001")
axes[1].set_title("Rosenbrock's valley")
figure.savefig("rate_free.png", dpi=130)
print("Drew rate_free.png")
print("What to notice: a line search turns at right angles. Conjugate gradient does not turn back.")
