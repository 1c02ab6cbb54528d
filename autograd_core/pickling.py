"""How `pickle` and `copy.deepcopy` take a graph apart without recursing down it.

Both copy a node's parents before the node. Left alone, that recurses as deep as the graph. So a
node first lists its ancestors, oldest first: each then finds its parents already copied.
"""

from __future__ import annotations

import threading
import weakref
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from autograd_core.value import Value


class _Listed:
    """The nodes already given to the copier at work. Its memo alone keeps this object alive."""

    def __init__(self) -> None:
        self.ids: set[int] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        self.ids.clear()  # a copier asks only once, so this one is new, and has nothing yet
        return tuple, ()


class _Ancestors:
    """Turns into the list of a node's inner ancestors that the copier has not been given yet."""

    def __init__(self, node: Value, listed: _Listed) -> None:
        self.node, self.listed = node, listed

    def __reduce__(self) -> tuple[Any, ...]:
        found, ids = [self.node], self.listed.ids
        for node in found:
            for parent in node.parents:
                if parent is not None and parent.op is not None and id(parent) not in ids:
                    ids.add(id(parent))
                    found.append(parent)
        return len, (sorted(found[1:], key=lambda node: node.serial),)


_thread = threading.local()


def recipe(node: Value, base: type[Value]) -> tuple[Any, ...]:
    """What `Value.__reduce__` returns. `base` is the class `Value`."""
    attributes = getattr(node, "__dict__", None)  # a subclass may have its own
    fields = base, type(node), node._data, node.requires_grad, node.grad, node.tag
    if node.op is None:
        return _leaf, fields, attributes
    listed = getattr(_thread, "listed", lambda: None)() or _Listed()
    _thread.listed = weakref.ref(listed)
    source = node.op, node.parents, node.args, node.out
    return _inner, (listed, _Ancestors(node, listed), source, *fields), attributes


def _leaf(
    base: type[Value], kind: type[Value], data: float, requires_grad: bool, grad: float, tag: Any
) -> Value:
    node = object.__new__(kind)
    base.__init__(node, data, requires_grad=requires_grad)
    node.grad, node.tag = grad, tag
    return node


def _inner(_listed: object, _ancestors: object, source: tuple[Any, ...], *fields: Any) -> Value:
    node = _leaf(*fields)
    node.op, node.parents, node.args, node.out = source
    return node
