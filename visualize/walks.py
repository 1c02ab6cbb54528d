"""Walking through a part of a graph."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from autograd_core import Value

T = TypeVar("T")


def reachable(starts: Iterable[T], neighbours: Callable[[T], Iterable[T | None]]) -> list[T]:
    """The `starts` and all that they lead to, each once, the nearest first. None is skipped.

    >>> reachable([12], lambda n: [n // 2, n // 3])
    [12, 6, 4, 3, 2, 1, 0]
    """
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:  # the list grows as it is walked
        for other in neighbours(node):
            if other is not None and other not in seen:
                seen.add(other)
                found.append(other)
    return found


def nodes_between(inputs: Iterable[Value], outputs: Iterable[Value], since: int) -> list[Value]:
    """The nodes that compute `outputs` from `inputs`, in order. Those before `since` are fixed."""
    given = set(inputs)

    def is_between(node: Value) -> bool:
        return node not in given and node.op is not None and node.serial > since

    found = reachable(outputs, lambda node: node.parents if is_between(node) else ())
    return sorted(filter(is_between, found), key=lambda node: node.serial)
