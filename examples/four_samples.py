"""Three kinds of descent fit the line y = 2x + 3. Edit the settings, and run it again."""

import gdlearn as gd
from gdlearn.teaching.experiment import PUBLISHED, article_sampling

x, y = [1, 4, 5, 8], [5, 11, 13, 19.5]
rate = 0.01  # try 0.018, then 0.04
sampling = article_sampling  # the article's random rows, from C's rand(); try "shuffle"

model = gd.LinearRegression(
    init=[1, 6],  # slope, intercept
    reduction="sum",  # E = sum(error^2) / 2
    standardize=False,
    target_loss=0.05,
    check_every=1,
    max_steps=10_000,
)
optimizers = {
    "batch": gd.BatchGD(rate),
    "stochastic": gd.StochasticGD(rate, sampling=sampling),
    "mini-batch": gd.MiniBatchGD(rate, batch_size=2, sampling=sampling),
}
runs = gd.compare(model, x, y, optimizers)

print(runs, end="\n\n")
for name, trace in runs.items():
    print(f"{name}: y = {trace.theta[0]:.6f} x + {trace.theta[1]:.6f}")
    print("  published: {} updates, E = {:.6f}, y = {:.6f} x + {:.6f}".format(*PUBLISHED[name]))

best = gd.LinearRegression().fit(x, y)
print(f"\nThe optimum: y = {best.coef_[0]:.6f} x + {best.intercept_:.6f}")
limit = gd.diagnose(model.set_params(optimizer=optimizers["batch"]), x, y).max_learning_rate
print(f"Batch descent is stable below a rate of {limit:.6g}, which is why 0.04 fails.")
print("What to notice: the updates differ fourfold, but the sample gradients spent hardly at all.")
