"""Following only those attributes of an object that some code names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any

from autograd_core.replay.origins import is_ours
from autograd_core.replay.purity.bytecode import Line
from autograd_core.replay.purity.references import Reference, References

_ANY_ATTRIBUTE = {"__dict__", "attrgetter", "getattr", "parameters", "vars"}
_SHARED = ModuleType, type


class NamedReferences(References):
    """`lines` has where the user's code mentions each name. An attribute waits for its name."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: dict[str, list[Line]] = {}
        self._our_names: set[str] = set()  # those that this project's classes use
        self._unnamed: dict[str, list[tuple[Any, Any]]] = {}  # attributes that no code names so far
        self._resolved: dict[str, list[Line]] = {}  # where a name is known not to be an attribute

    def uses(self, thing: Any) -> Iterator[tuple[Line | None, Any]]:
        """The lines that could use `thing`, each with the object that it would be an attribute of.

        In place of a line, None is a call by this project's own code.
        """
        for holder, name, line in self.named_edges(thing):
            if line is not None or not name:
                yield line, None
                continue
            lines = [*Counter(self.lines.get(name, ())) - Counter(self._resolved.get(name, ()))]
            for word in _ANY_ATTRIBUTE - {"parameters"}:
                lines += self.lines.get(word, ())
            yield from ((line, holder) for line in lines)
            kinds = (holder if isinstance(holder, type) else type(holder)).__mro__
            ours = any(is_ours(kind.__module__) for kind in kinds)
            if ours and name in self._our_names and callable(thing):
                yield None, None

    def _add_attributes(self, holder: Any, attributes: Iterable[tuple[str, Any]]) -> None:
        every = not _ANY_ATTRIBUTE.isdisjoint(self.lines) and not isinstance(holder, _SHARED)
        for name, thing in attributes:
            if every or name in self.lines or name in self._our_names:
                self._add(thing, Reference(holder, name))
            else:
                self._unnamed.setdefault(name, []).append((holder, thing))

    def _learn(self, names: Iterable[str]) -> None:
        """Follow the attributes that these names, newly found in some code, could mean."""
        names, waiting = set(names), self._unnamed.keys()
        for name in list(waiting if names & _ANY_ATTRIBUTE else waiting & names):
            for holder, thing in self._unnamed.pop(name):
                self._add_attributes(holder, [(name, thing)])
