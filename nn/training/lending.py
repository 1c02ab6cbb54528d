"""Lending a compiled run to a callback, and finding out what the callback has changed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import is_
from typing import Any

import numpy as np

from autograd_core import Value
from autograd_core.bulk import read_data
from autograd_core.replay.barrier import Barrier, StaleValues
from autograd_core.support.interrupts import uninterrupted
from nn.optimizers import Optimizer

_CHANGED_BY_STEPS = "_state", "counts", "steps"


class Loan:
    """Brings the parameters and the optimiser up to date only as far as a callback uses them.

    fixed             the graph's other Values, and the frozen parameters
    write_optimizer   writes the optimiser's state and its counts of steps
    """

    def __init__(
        self,
        optimizer: Optimizer,
        moving: StaleValues,
        fixed: Sequence[Value],
        write_optimizer: Callable[[], None],
    ) -> None:
        self._optimizer, self._moving, self._fixed = optimizer, moving, fixed
        self._params, self._write_optimizer = list(optimizer.params), write_optimizer
        self._frozen = [p for p in self._params if not p.requires_grad]
        self._barrier = Barrier(type(optimizer), self._use_optimizer, ("_lr", "lr", "params"))
        self._is_stale = False

    def open(self) -> None:
        for p in self._frozen:
            p.grad = 0.0
        self._before = self._read_fixed(), settings_of(self._optimizer)
        self._moving.mark()
        self._is_stale = True
        self._barrier.put([self._optimizer])

    def _read_fixed(self) -> list[Any]:
        return [*read_data(self._fixed), *(v.requires_grad for v in self._fixed)]

    def _use_optimizer(self, optimizer: Optimizer) -> None:
        with self._moving.lock:
            if self._is_stale:
                self._is_stale = False
                uninterrupted(self._write_optimizer)
            self._barrier.lift([self._optimizer, optimizer])

    def close(self) -> bool:
        """Whether the callback has certainly changed nothing but the learning rate."""
        with self._moving.lock:
            optimizer, (fixed, settings) = self._optimizer, self._before
            if not (self._is_stale and self._moving.were_only_read()):
                return False
            self._barrier.lift([optimizer])
            is_same = optimizer.params == self._params and settings_of(optimizer) == settings
            return is_same and all(map(is_, self._read_fixed(), fixed))

    def settle(self) -> None:
        """End the loan, and update all that has not been used since it was last opened."""
        self._moving.retire()
        self._use_optimizer(self._optimizer)
        self._barrier.retire()


def _attributes(optimizer: Optimizer) -> dict[str, Any]:
    state: Any = object.__getstate__(optimizer)  # its __dict__ or None, and its slots
    return {**(state[0] or {}), **state[1]}


def settings_of(optimizer: Optimizer) -> list[Any]:
    """A copy of its settings, but for the rate. What cannot be compared equals nothing."""
    found: list[Any] = [type(optimizer)]
    for name, x in _attributes(optimizer).items():
        if name in ("_lr", "params", *_CHANGED_BY_STEPS):
            continue
        if isinstance(x, (list, tuple)) and set(map(type, x)) <= {int, float}:
            x = list(x)
        elif not isinstance(x, (int, float, str)):
            x = object()
        found += name, x
    return found


def progress_of(optimizer: Optimizer) -> list[Any]:
    """A copy of all that its steps change."""
    numbers, state, counts, steps = optimizer.snapshot()
    # The array that was published; or rows, which may be lists.
    rows = (id(state), state) if isinstance(state, np.ndarray) else list(map(tuple, state))
    return [numbers, rows, list(counts), steps]
