"""A network learns two spirals: its first layer draws lines, and its second bends them."""

import matplotlib.pyplot as plt

import gdlearn as gd

X, y = gd.datasets.spirals(240, noise=0.03, random_state=0)
model = gd.MLPClassifier(
    hidden_layer_sizes=(6, 4),
    activation="tanh",
    optimizer=gd.Adam(0.02, batch_size=None),
    l2=0.001,
    max_steps=250,
    random_state=0,
)
print(f"{model.fit(X, y).score(X, y):.0%} of the points end on their own side.")

plt.style.use(gd.plot.LIGHT)
gd.plot.animate_fit(model, X, y, frames=40, units=True).save("network_learning.gif")
print("Drew network_learning.gif")
print("What to notice: each unit of layer 1 splits the plane with a line. Layer 2 combines them.")
