"""Handwritten digits, untuned. The 8 x 8 images come with scikit-learn."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import gdlearn as gd

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
models = {
    loss: gd.MLPClassifier(loss=loss, random_state=0).fit(X, y)
    for loss in ("cross_entropy", "squared_error")
}
for loss, model in models.items():
    print(f"{loss}: {model.score(X_test, y_test):.1%} right on unseen images")
    print(f"  {model.optimizer_}\n  {model.trace_}")

figure, ax = plt.subplots(figsize=(5, 3.8), layout="constrained")
gd.plot.loss(models, against="epochs", ax=ax)
figure.savefig("digits.png")
print("Drew digits.png")
print("What to notice: squared error on sigmoid outputs curves less, and gets a far larger rate.")
