"""A playground in which a network learns, live."""

from __future__ import annotations

import warnings
from functools import partial
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlearn.estimators.mlp import MLPClassifier
from gdlearn.plot import live, network_settings, scales, style
from gdlearn.plot.controls import Choices
from gdlearn.plot.diagram import write_formulas
from gdlearn.plot.labels import name_curves
from gdlearn.plot.models import ModelOnData
from gdlearn.plot.network_settings import FIRST, MENUS, OWN
from gdlearn.plot.predictions import draw_regions
from gdlearn.plot.samples import Samples
from gdlearn.plot.units import draw_units
from gdlearn.support.errors import ConvergenceWarning, DivergenceError
from gdlearn.support.settings import choice
from gdlearn.teaching.explain import explain
from gdlearn.teaching.worksheet import Worksheet

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

WIDTH, HEIGHT = 740, 630  # in pixels, as are all places below
STEPS_PER_FRAME = 10
FRAME_MS = 25  # any sooner, and the frames would starve the browser that has to show them
LONGEST_PLAY = 20_000  # steps; then it pauses, so that a forgotten notebook does not compute on
GRID = 70


def network_playground(X: ArrayLike | None = None, y: ArrayLike | None = None) -> NetworkPlayground:
    """Watch a network learn two features X and labels y, or one of the built-in data sets.

    Call `plt.show()` to open the window. In a notebook, run `%matplotlib widget` first.
    """
    if (X is None) != (y is None):
        raise ValueError("Pass both X and y, or neither.")
    if X is not None and y is not None:
        model = MLPClassifier(**network_settings.keywords(FIRST, 0), max_steps=0).fit(X, y)
        if (n := model.n_features_in_) != 2:
            raise ValueError(f"The playground needs 2 features, but X has {n}. Pass two columns.")
    return NetworkPlayground(X, y)


class NetworkPlayground:
    """Each button is also a method. `model` is the network as it stands, fitted on `X` and `y`."""

    def __init__(self, X: Any, y: Any):
        self._own, self._seed, self._page, self.is_playing = (X, y), 1, "", False
        self.figure = live.control_panel(HEIGHT / 100)
        self._panel = self.figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(0, HEIGHT))
        self._panel.set_axis_off()
        self.units = self._axes(28, 28, 350, 410)
        self.map, self.curve = self._axes(450, 185, 270, 248), self._axes(450, 45, 270, 92)
        self._header, self._sheet = self._axes(400, 600, 325, 24), self._axes(14, 8, 712, 436)
        self._status = self._header.text(1, 0.2, "", ha="right", size=9)
        self._header.set_axis_off()

        menus = MENUS | {"data": MENUS["data"][X is None :]}
        self.settings, self.menus = FIRST | {"data": menus["data"][0]}, {}
        for k, (name, options) in enumerate(menus.items()):
            place = (80, 575 - 22 * k) if k < 6 else (380, 575 - 22 * (k - 6))
            label, choose = name.replace("_", " "), partial(self._choose, name)
            self.menus[name] = Choices(self._panel, *place, label, options, choose)
        actions = ("Play", "Pause", "Step", "Reset", "Explain", "Code")
        self.buttons = Choices(self._panel, 16, 605, "", actions, self._press, size=10)

        self._blitter = live.Blitter(self.figure, [self.units, self.map, self.curve, self._header])
        self._timer = live.timer(self.figure, FRAME_MS, self._frame)
        self.set()

    def set(self, **settings: Any) -> None:
        """Change settings, as in set(optimizer="Adam", layer_2=4), and start the run again."""
        for name, value in settings.items():
            if value not in (options := list(self.menus[choice("setting", name, MENUS)].words)):
                raise ValueError(f"{name} must be one of {options}; got {value!r}.")
        self.settings |= settings
        is_own = self.settings["data"] == OWN
        self.X, self.y = self._own if is_own else network_settings.data(self.settings)
        keywords = network_settings.keywords(self.settings, self._seed)
        self._pace = 1 if self.settings["optimizer"] == "LBFGS" else STEPS_PER_FRAME  # it needs few
        self.model = MLPClassifier(
            **keywords, check_every=self._pace, warm_start=True, progress=False
        )
        self._error = ""
        if self._train(0):
            self._draw_axes()
        self._refresh(everything=True)

    def play(self) -> None:
        self.is_playing, self._page = True, ""
        self._timer.start()
        self._refresh(everything=True)

    def pause(self) -> None:
        self.is_playing = False
        self._timer.stop()
        self._refresh(everything=True)

    def step(self, steps: int = 1) -> None:
        """Take this many steps of descent."""
        is_sound = self._train(steps)
        self._refresh(everything=bool(self._page) or not is_sound)

    def reset(self) -> None:
        """Start again, from other random weights."""
        self._seed += 1
        self.set()

    def explain(self) -> Worksheet:
        """The next step, worked out."""
        return explain(self.model, self.X, self.y)

    def code(self) -> str:
        """The Python that repeats the run so far."""
        return network_settings.code(self.settings, self._seed, self.model.trace_.n_steps)

    def _axes(self, left: int, bottom: int, width: int, height: int) -> Any:
        return self.figure.add_axes((left / WIDTH, bottom / HEIGHT, width / WIDTH, height / HEIGHT))

    def _choose(self, name: str, value: Any) -> None:
        self.set(**{name: value})

    def _press(self, button: str) -> None:
        if button in ("Explain", "Code"):
            self._page = "" if self._page == button else button
            self.pause()
        else:
            getattr(self, button.lower())()

    def _frame(self) -> None:
        self.step(self._pace)
        if not self._error and self.model.trace_.n_steps % LONGEST_PLAY < self._pace:
            self.pause()

    def _train(self, steps: int) -> bool:
        """Whether it went well. A callback has nobody to raise to, so an error is shown instead."""
        try:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                self.model.set_params(max_steps=steps).fit(self.X, self.y)
        except (DivergenceError, ValueError) as error:
            self._error, self.is_playing = str(error), False
            self._timer.stop()
        return not self._error

    def _draw_axes(self) -> None:
        for ax in self.units, self.map, self.curve:
            ax.clear()
        X, y, X_val, y_val = ModelOnData(self.model, self.X, self.y).split()
        sets = Samples.read(self.model, X, y, X_val, y_val, has_classes=True)
        self._redraws = [draw_units(self.model, self.X, self.units)[1]]
        self._redraws.append(draw_regions(self.model, sets, self.map, GRID, has_key=False)[1])
        if self.settings["data"] == OWN:  # where the classes have names worth knowing
            name_curves(self.map)
        theme = style.axes(self.curve)[1]
        self.map.set_title(
            "hollow: held out", loc="right", size=8, weight="normal", pad=3, color=theme.muted
        )
        self._curves = [self.curve.plot([], [], **theme.series(k, marker=""))[0] for k in (2, 3)]
        self._losses = [
            self.curve.text(
                1, y, "", ha="right", size=9, color=line.get_color(), transform=self.curve.transAxes
            )
            for y, line in zip((0.9, 0.73), self._curves, strict=True)
        ]
        self.curve.set(xlabel="steps", ylabel="loss", xlim=(0, 1000), ylim=(0, 1))

    def _refresh(self, everything: bool) -> None:
        is_text = bool(self._error or self._page)
        if not self._error:
            everything |= self._show_run()
        if everything:
            for name, menu in self.menus.items():
                menu.mark(
                    self.settings[name] if network_settings.matters(name, self.settings) else None
                )
            self.buttons.mark("Play" if self.is_playing else "Pause", self._page)
            for ax in self.units, self.map, self.curve:
                ax.set_visible(not is_text)
            self._sheet.set_visible(is_text)
            if is_text:
                self._show_text()
        self._blitter.draw(everything)

    def _show_run(self) -> bool:
        """Returns whether the loss's axes had to grow."""
        for redraw in self._redraws:
            redraw(self.model)
        trace, before = self.model.trace_, self.curve.axis()
        both = {"training": trace.loss, "held out": trace.validation_loss}
        for line, text, name in zip(self._curves, self._losses, both, strict=True):
            line.set_data(trace.step, scales.drawable(both[name]))
            text.set_text(f"{name} {both[name][-1]:.3f}")
        self._status.set_text(f"step {trace.n_steps:,}, epoch {trace.epoch[-1]:,.0f}")
        while trace.n_steps > self.curve.get_xlim()[1]:
            self.curve.set_xlim(0, 2 * self.curve.get_xlim()[1])
        if (highest := scales.drawable(np.nanmax([*both.values()]))) > before[3]:
            self.curve.set_ylim(0, 1.5 * highest)
        return bool(self.curve.axis() != before)

    def _show_text(self) -> None:
        self._sheet.clear()
        self._sheet.set_axis_off()
        if self._error:
            text = fill(self._error, 80) + "\n\nChange a setting, or press Reset."
        elif self._page == "Code":
            text = f"{self.code()}\n\n# To copy this, run print(playground.code())."
        else:
            write_formulas(self._sheet, self.explain())
            return
        self._sheet.text(0, 0.97, text, va="top", family="monospace", parse_math=False)
