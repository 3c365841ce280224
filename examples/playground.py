"""A playground: fit a line, with the rate, the momentum and the batch size on sliders."""

import matplotlib.pyplot as plt

from gdlearn import plot

playground = plot.playground()

print("""What to notice:
1. Raise the rate. The path starts to zigzag across the valley, and past the stability limit
   in the title it flies out.
2. Set a small rate, then add momentum. The path speeds along the valley, and near 1 it
   overshoots and circles the minimum. The stability limit rises with it.
3. Shrink the batch. The path wanders, and the loss stays above the dotted line until you
   lower the rate.
4. Click anywhere on the contours. Every start leads to the same minimum: first across the
   valley, then slowly along it.""")

if playground.figure.canvas.required_interactive_framework:  # there is a window to open
    plt.show()
