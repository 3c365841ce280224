"""A tqdm bar that appears only once a run has proved to be long."""

import sys
import warnings
from importlib.util import find_spec
from time import monotonic
from typing import Any

from gdlearn.support.extras import require

QUIET_SECONDS = 2.0


class Progress:
    """`show` is True (at once), False (never) or None (long runs that someone watches)."""

    def __init__(self, show: bool | None, first_step: int, last_step: int, unit: str = "step"):
        self.first_step, self.total = first_step, last_step - first_step
        self.unit = unit
        self.due = monotonic() + QUIET_SECONDS if show is None else float("inf")
        self.bar = self._open(0) if show else None

    def update(self, step: int, loss: float | None = None) -> None:
        if self.bar is not None:
            self.bar.postfix = None if loss is None else f"loss={loss:.6g}"
            self.bar.update(step - self.first_step - self.bar.n)
        elif monotonic() >= self.due:
            self.due = float("inf")
            watched = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
            if watched and find_spec("tqdm"):
                self.bar = self._open(step - self.first_step)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()

    def _open(self, done: int) -> Any:
        # In a notebook without widgets tqdm warns, then draws a text bar that works well.
        with warnings.catch_warnings(action="ignore"):
            tqdm = require("tqdm.auto", "progress").tqdm
        return tqdm(total=self.total, initial=done, unit=self.unit, leave=False)
