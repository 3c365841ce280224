"""Pictures of descent. They need matplotlib, which is imported when the first one is drawn.

Each takes `ax=None` and returns the axes. None calls `show` or changes matplotlib's settings.
`runs` is a trace, a fitted model, or a mapping of names to either, such as `compare` returns.
"""

from gdlearn.plot.animation import Animation, animate
from gdlearn.plot.attraction import basins
from gdlearn.plot.curves import loss
from gdlearn.plot.diagram import network
from gdlearn.plot.directions import eigenvectors
from gdlearn.plot.labels import name_curves
from gdlearn.plot.layers import gradients, gradients_over_time
from gdlearn.plot.learning import animate_fit
from gdlearn.plot.maps import rates, sweep
from gdlearn.plot.network_panel import NetworkPlayground, network_playground
from gdlearn.plot.paths import contours, surface
from gdlearn.plot.predictions import fit, regions
from gdlearn.plot.sliders import Playground, playground
from gdlearn.plot.slopes import tangents
from gdlearn.plot.style import DARK, LIGHT
from gdlearn.plot.units import hidden_units, weights

__all__ = [
    "DARK",
    "LIGHT",
    "Animation",
    "NetworkPlayground",
    "Playground",
    "animate",
    "animate_fit",
    "basins",
    "contours",
    "eigenvectors",
    "fit",
    "gradients",
    "gradients_over_time",
    "hidden_units",
    "loss",
    "name_curves",
    "network",
    "network_playground",
    "playground",
    "rates",
    "regions",
    "surface",
    "sweep",
    "tangents",
    "weights",
]
