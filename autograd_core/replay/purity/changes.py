"""Whether anything that a recording depends on has changed, as a callback can make it."""

from __future__ import annotations

from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np

from autograd_core.replay.purity.inventory import Inventory
from autograd_core.replay.purity.reach import Reach
from autograd_core.replay.purity.state import Mutable, cached_in, same
from autograd_core.value import Value

Readings = list[tuple[Mutable, tuple[Any, ...]]]

# What code can read of a Value while it is recorded, and the field that holds it
_READABLE = {"_data": "_data", "label": "tag", "requires_grad": "requires_grad"}


class Changes:
    """Compares what a function can reach with its readings at the `start`. It is asked often."""

    def __init__(self, reach: Reach, start: Readings) -> None:
        self._reach = reach
        self._contained = [pair for pair in start if pair[0].container is not None]
        loose = (pair for pair in start if pair[0].container is None)
        self._others = [pair for pair in loose if pair[0] is not reach.values]
        self._inventory: Inventory | None = None
        self._holders = [state.owner for state, _ in self._contained]
        self._arrays = reach.of_kind(np.ndarray)
        self._fields = [attrgetter(_READABLE[name]) for name in _READABLE.keys() & reach.lines]
        self._values = reach.of_kind(Value) if self._fields else []
        self._start_traits = self._traits()

    def any(self) -> bool:
        if self._inventory is None or not self._inventory.is_unchanged():
            if not _are_same(self._contained):
                return True
            self._inventory = Inventory([state.container for state, _ in self._contained])
        return not (_are_same(self._others) and same(self._start_traits, self._traits()))

    def _traits(self) -> tuple[Any, ...]:
        """What else a recording can depend on, but a trial does not put back."""
        parts = (
            map(type, self._holders),
            [str(array.shape) for array in self._arrays],
            *(vars(kind).values() for kind in self._reach.our_classes),
            *map(cached_in, self._reach.caches),
            *(map(field, self._values) for field in self._fields),
        )
        return tuple(chain.from_iterable(parts))


def _are_same(readings: Readings) -> bool:
    return all(same(old, state.read()) for state, old in readings)
