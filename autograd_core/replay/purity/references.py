"""Objects, and the ways in which each is reached."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from autograd_core.replay.purity.bytecode import Line
from autograd_core.value import Value

_ATOMS = {Value, float, int, bool, str, bytes, complex, range, type(None), np.float64, np.int64}


def is_plain_value(kind: type) -> bool:
    """Whether this is `Value`, or the subclass that a barrier makes, and not one of the user's."""
    return issubclass(kind, Value) and kind.__module__ == Value.__module__


class Reference(NamedTuple):
    """How an object is reached: by a variable on a line, as an attribute, or inside its holder."""

    holder: Any = None
    name: str = ""
    line: Line | None = None


class References:
    """A graph of objects. Numbers, text and Values in containers are too many to have edges."""

    def __init__(self) -> None:
        self.objects: list[Any] = []
        self._seen: set[int] = set()
        self._edges: dict[int, list[Reference]] = {}
        self._holders_of_values: list[tuple[Any, tuple[Any, ...]]] = []

    def of_kind(self, kind: type) -> list[Any]:
        things = self.objects
        if issubclass(Value, kind):
            things = [*things, *(v for _, items in self._holders_of_values for v in items)]
        return list({id(x): x for x in things if issubclass(type(x), kind)}.values())

    def name_of(self, thing: Any) -> str:
        """The variable or attribute that is or holds `thing`, or "" if it is not reached."""
        holders = (h for h, items in self._holders_of_values if any(v is thing for v in items))
        start = thing if id(thing) in self._edges else next(holders, None)
        return next((edge.name for edge in self.named_edges(start)), "")

    def named_edges(self, thing: Any) -> Iterator[Reference]:
        """The last named step on each way to `thing`. `f` itself has one with no name."""
        found, seen = [thing], {id(thing)}
        for inner in found:
            for edge in self._edges.get(id(inner), ()):
                if edge.name or edge.holder is None:
                    yield edge
                elif id(edge.holder) not in seen:
                    seen.add(id(edge.holder))
                    found.append(edge.holder)

    def could_be_reached(self, thing: Any, lines_run: set[Line]) -> bool:
        """Whether code that has run only these lines could have reached `thing`."""
        found, seen = [thing], {id(thing)}
        for inner in found:
            for holder, _, line in self._edges.get(id(inner), ()):
                if holder is None or line in lines_run:
                    return True
                if line is None and id(holder) not in seen:
                    seen.add(id(holder))
                    found.append(holder)
        return False

    def _add(self, thing: Any, edge: Reference) -> None:
        if type(thing) in _ATOMS and not (type(thing) is Value and edge.name):
            return
        if id(thing) not in self._seen:
            self._seen.add(id(thing))
            self.objects.append(thing)
        self._link(thing, edge)

    def _link(self, thing: Any, edge: Reference) -> None:
        self._edges.setdefault(id(thing), []).append(edge)

    def _add_items(self, holder: Any, items: Iterable[Any]) -> None:
        items = tuple(items)
        kinds = {Value if is_plain_value(kind) else kind for kind in set(map(type, items))}
        if Value in kinds:
            self._holders_of_values.append((holder, items))
        if not kinds <= _ATOMS:
            for item in items:
                self._add(item, Reference(holder))
