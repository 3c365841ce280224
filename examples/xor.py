"""XOR starts on a plateau. Momentum crosses it about ten times sooner."""

import matplotlib.pyplot as plt

import gdlearn as gd

X, y = gd.datasets.xor()
model = gd.MLPClassifier(
    hidden_layer_sizes=(4,),
    activation="sigmoid",
    loss="squared_error",
    standardize=False,
    target_loss=0.002,
    max_steps=50_000,
    random_state=0,
)
optimizers = {"plain": gd.BatchGD(1.0), "momentum 0.9": gd.BatchGD(1.0, momentum=0.9)}
runs = gd.compare(model, X, y, optimizers)
print(runs)

plt.style.use(gd.plot.LIGHT)
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
gd.plot.loss(runs, ax=left).set_title("The plateau")
model.set_params(optimizer=optimizers["momentum 0.9"]).fit(X, y)
gd.plot.regions(model, X, y, ax=right).set_title("What the network learnt")
figure.savefig("xor.png", dpi=130)
print("Drew xor.png")
print("What to notice: on a steady slope, momentum 0.9 multiplies the step by 1 / (1 - 0.9) = 10.")
