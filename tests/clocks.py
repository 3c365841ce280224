"""A figure's timer that ticks when a test says so."""

from matplotlib.backend_bases import FigureCanvasBase, TimerBase


class Clock(TimerBase):
    is_running = False

    def __init__(self, monkeypatch):
        super().__init__()
        monkeypatch.setattr(FigureCanvasBase, "new_timer", lambda *_, **__: self)

    def start(self):
        self.is_running = True

    def stop(self):
        self.is_running = False

    def tick(self, times=1):
        for _ in range(times):
            if self.is_running:
                self._on_timer()
