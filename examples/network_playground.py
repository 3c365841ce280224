"""A playground: choose a network and its data, press Play, and watch it learn."""

import matplotlib.pyplot as plt

from gdlearn import plot

playground = plot.network_playground()

# Code can use the controls too. This draws one run, and goes back to the first settings.
first = dict(playground.settings)
playground.set(data="spirals", noise=0.05, layer_1=6, layer_2=4, optimizer="Adam", rate=0.01)
playground.step(900)
playground.figure.savefig("network_playground.png", dpi=110)
print("Drew network_playground.png")
playground.set(**first)

print("""What to notice:
1. On the circles, set layer 2 to 0. Three units in layer 1 can fence in the middle, and two cannot.
2. Choose the activation "identity". However many layers there are, the boundary stays straight.
3. On the spirals, with 8 units in each layer, compare SGD, momentum and Adam.
4. Raise the noise, and wait. The held-out loss turns up, unless you add l2 or dropout.""")

if playground.figure.canvas.required_interactive_framework:  # there is a window to open
    plt.show()
