"""Pictures of descent. They need matplotlib, which is imported when the first one is drawn.

Each takes `ax=None` and returns the axes. None calls `show` or changes matplotlib's settings.
`runs` is a trace, a fitted model, or a mapping of names to either, such as `compare` returns.
"""

from gdlearn.plot.animation import Animation, animate
from gdlearn.plot.curves import loss
from gdlearn.plot.layers import gradients
from gdlearn.plot.paths import contours, surface
from gdlearn.plot.predictions import fit, regions
from gdlearn.plot.sliders import Playground, playground
from gdlearn.plot.slopes import tangents
from gdlearn.plot.stability import rates
from gdlearn.plot.style import DARK, LIGHT
from gdlearn.plot.units import weights

__all__ = [
    "DARK",
    "LIGHT",
    "Animation",
    "Playground",
    "animate",
    "contours",
    "fit",
    "gradients",
    "loss",
    "playground",
    "rates",
    "regions",
    "surface",
    "tangents",
    "weights",
]
