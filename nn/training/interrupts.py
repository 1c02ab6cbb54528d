"""What Ctrl-C, or a notebook's Stop, raises from a run."""

from __future__ import annotations

from typing import Any

from autograd_core.support.display import plural
from nn.training.history import History


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run. The model is as the last finished step left it.

    history   from `fit` or `minimize`: the epochs so far
    sweep     from `sweep`: the runs so far
    """

    def __init__(self, history: History | None = None, sweep: Any = None) -> None:
        super().__init__(history, sweep)
        self.history, self.sweep = history, sweep

    def __str__(self) -> str:
        if self.sweep is not None:
            runs = plural(len(self.sweep), "run")
            return f"Stopped after {runs}, which this exception has as .sweep."
        epochs = plural(len(self.history.cost) if self.history else 0, "epoch")
        return f"Stopped after {epochs}. The model keeps the steps that it has taken."
