"""Handwritten digits, untuned. The 8 x 8 images come with scikit-learn."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import gdlearn as gd

pixels, digits = load_digits(return_X_y=True)
X, X_test, y, y_test = train_test_split(pixels / 16, digits, random_state=0)
network = gd.MLPClassifier(random_state=0).fit(X, y)
linear = gd.LogisticRegression(l2=0.01, standardize=False).fit(X, y)
score = f"{network.score(X_test, y_test):.1%} of unseen images are read rightly"
print(f"The network: {score}.\n  {network.optimizer_}\n  {network.trace_}")

plt.style.use(gd.plot.LIGHT)
figure = plt.figure(figsize=(10, 4.8), layout="constrained")
top, bottom = figure.subfigures(2, 1, height_ratios=[1, 2.2])
top.suptitle(
    f"{score}. Eight of them, and four mistakes", x=0.01, ha="left", weight="bold", size=11
)
predicted = network.predict(X_test)
is_right = predicted == y_test
shown = [*np.flatnonzero(is_right)[:8], *np.flatnonzero(~is_right)[:4]]
for ax, row in zip(top.subplots(1, len(shown)), shown, strict=True):
    ax.imshow(X_test[row].reshape(8, 8), cmap="Blues" if is_right[row] else "Oranges")
    label = predicted[row] if is_right[row] else f"{y_test[row]} read as {predicted[row]}"
    ax.set(xticks=[], yticks=[], frame_on=False)
    ax.set_xlabel(label, size="small")

left, right = bottom.subplots(1, 2, width_ratios=[1, 1.4])
gd.plot.loss(network, against="epochs", ax=left).set_title("The network's loss")
gd.plot.weights(linear, ax=right).set_title("What a linear model looks for")
figure.savefig("digits.png", dpi=130)
print("Drew digits.png")
print("What to notice: ink on an orange pixel counts for a digit, and on a blue one against it.")
