"""A real table: 442 diabetes patients (Efron, Hastie, Johnstone and Tibshirani, 2004).

It comes with scikit-learn. The target is the disease's progress after one year.
"""

import pandas as pd
from sklearn.datasets import load_diabetes

import gdlearn as gd

table = load_diabetes(as_frame=True, scaled=False).frame
X, y = table.drop(columns="target"), table["target"]

model = gd.LinearRegression().fit(X, y)
print(pd.Series(model.coef_, model.feature_names_in_).round(3).to_string())
print(f"R^2 = {model.score(X, y):.3f}, by {model.optimizer_} in {model.trace_.n_steps} steps")
print(f"With the columns in reverse order: R^2 = {model.score(X[X.columns[::-1]], y):.3f}\n")

print(gd.diagnose(gd.LinearRegression(optimizer=gd.BatchGD(0.01), standardize=False), X, y))
try:
    model.fit(X.assign(bmi=X["bmi"].where(X.index != 7)), y)
except ValueError as error:
    print(f"\nWith one cell missing: {error}")
print("What to notice: coefficients are in the table's own units, and trouble is named by column.")
