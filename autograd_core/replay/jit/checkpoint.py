"""Going back to an earlier state of descent: a copy, and a log of what has been run since.

Copying the state of a large model takes as long as several steps, and going back is rare. The
kernel gives the same bits each time, so running the log again is as good as a newer copy.
"""

from __future__ import annotations

from autograd_core.replay.jit.descent import Descent, Epochs, State
from autograd_core.replay.jit.machine import aligned

MAX_ENTRIES, MAX_STEPS = 8, 1024  # in the log


class Checkpoint:
    """Can rebuild the state at which it was last `set`."""

    def __init__(self, descent: Descent, state: State) -> None:
        self._descent, self._copy = descent, aligned(*state.table.shape)
        self._log: list[Epochs] = []

    def set(self, state: State, ran: Epochs | None) -> None:
        """`ran` is all that has been run since the last time, if the kernel did it unaided."""
        log = [*self._log, ran] if ran else []
        if not log or len(log) > MAX_ENTRIES or sum(len(e.factors) for e in log) > MAX_STEPS:
            self._copy[:], log = state.table, []
        self._log = log

    def rebuild(self) -> State:
        state = State.at_start(self._copy).copy()
        for epochs in self._log:
            while state.step < len(epochs.factors):
                self._descent.run(state, epochs, len(epochs.factors))
            state = State.at_start(state.table)
        return state
