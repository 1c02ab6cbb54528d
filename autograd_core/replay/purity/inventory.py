"""A quick test that many containers still hold the very same objects."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from operator import is_
from typing import Any

import numpy as np

from autograd_core.value import Value


class Inventory:
    """What these lists, dicts and arrays of objects hold now. No subclass's method is run."""

    def __init__(self, containers: Sequence[Any]) -> None:
        self._arrays = [x for x in containers if type(x) is np.ndarray]
        self._dicts = [x for x in containers if issubclass(type(x), dict)]
        self._lists: list[list[Any]] = []
        self._weights: list[list[Value]] = []  # nearly all that a large model holds
        for x in containers:
            if issubclass(type(x), list):
                kinds: set[Any] = set(map(type, list.__iter__(x)))
                only_values = {kind.__eq__ for kind in kinds} == {Value.__eq__}
                (self._weights if only_values else self._lists).append(x)
        self._old_weights = list(map(list.copy, self._weights))
        self._old_items, self._old_summary = list(self._items()), self._summary()
        self._alive = [x.copy() for x in self._arrays]  # their bytes are these objects' addresses

    def _items(self) -> Iterator[Any]:
        views = map(dict.keys, self._dicts), map(dict.values, self._dicts)
        return chain.from_iterable(chain(map(list.__iter__, self._lists), *views))

    def _summary(self) -> list[Any]:
        lengths = *map(list.__len__, self._lists), *map(dict.__len__, self._dicts)
        return [lengths, *map(np.ndarray.tobytes, self._arrays)]

    def is_unchanged(self) -> bool:
        """False if anything has been added, removed or replaced, even by something equal."""
        if self._summary() != self._old_summary:
            return False
        # Comparing lists passes over identical items without a call. A Value equals no other
        # Value; and if it is compared with a number, the answer is a new node.
        before = Value(0.0).serial
        try:
            is_equal = all(map(list.__eq__, self._old_weights, self._weights))
        except Exception:  # from whatever has taken a Value's place
            return False
        is_identical = is_equal and Value(0.0).serial == before + 1
        return is_identical and all(map(is_, self._old_items, list(self._items())))
