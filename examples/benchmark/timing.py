"""Timing in turns, and Markdown tables of the results."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf


@dataclass(frozen=True)
class Bench:
    quick: bool
    nearby: bool
    clock: Callable[[], float]

    def size(self, usual, nearby, quick):
        return quick if self.quick else nearby if self.nearby else usual

    def race(self, runners, repeats=5):
        """Each runner's best time and last result. They take turns, so noise hits all alike."""
        times, results = dict.fromkeys(runners, inf), {}
        for _ in range(1 if self.quick else repeats):
            for name, runner in runners.items():
                start = self.clock()
                results[name] = runner()
                times[name] = min(times[name], max(self.clock() - start, 1e-9))
        return times, results

    def time(self, runner, repeats=3):
        return self.race({"only": runner}, repeats)[0]["only"]


def head(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def duration(seconds):
    unit, name = (1, "s") if seconds >= 1 else (1e-3, "ms") if seconds >= 1e-3 else (1e-6, "µs")
    return f"{float(f'{seconds / unit:.3g}'):g} {name}"


def ratio(times, peer):
    """The peer's time over gdlearn's, in bold where gdlearn loses. Empty if it did not run."""
    if peer not in times:
        return ""
    x = float(f"{times[peer] / times['gdlearn']:.2g}")
    return f"**{x:g}x**" if x < 1 else f"{x:,g}x"


def loss_gap(losses):
    """How far the peers' final losses lie from gdlearn's, at most. It shows that work is equal."""
    gap = max((loss / losses["gdlearn"] - 1 for loss in losses.values()), key=abs)
    return f"{gap:+.1%}" if abs(gap) >= 5e-4 else "0"
