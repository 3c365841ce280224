"""One step of backpropagation, written on the network. The numbers are Matt Mazur's example."""

import matplotlib.pyplot as plt

import gdlearn as gd

model = gd.MLPRegressor(
    hidden_layer_sizes=(2,),
    activation="sigmoid",
    output_activation="sigmoid",
    optimizer=gd.BatchGD(0.5),
    standardize=False,
    init=[([[0.15, 0.25], [0.20, 0.30]], 0.35), ([[0.40, 0.50], [0.45, 0.55]], 0.60)],
)
sheet = gd.explain(model, [[0.05, 0.10]], [[0.01, 0.99]])

plt.style.use(gd.plot.LIGHT)
gd.plot.network(sheet).figure.savefig("network_diagram.png", dpi=130)
print("Drew network_diagram.png")
print("What to notice: a weight's gradient is the output on its left times the delta on its right.")
