"""How `pickle` and `copy.deepcopy` take a graph apart without recursing down it.

Both copy a node's operands before the node. Left alone, that recurses as deep as the graph. So a
node first hands over its ancestors, oldest first: each then finds its operands already copied.
"""

from __future__ import annotations

import threading
import weakref
from typing import Any

from autograd_core.value import CONSTANT, Value, _node


class _Listed:
    """The nodes already handed to the copier at work. Its memo alone keeps this object alive."""

    def __init__(self) -> None:
        self.ids: set[int] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        self.ids.clear()  # a copier asks only once, so this one is new, and has nothing yet
        return tuple, ()


class _Ancestors:
    """Turns into the list of a node's inner ancestors that the copier has not been handed yet."""

    def __init__(self, node: Value, listed: _Listed) -> None:
        self.node, self.listed = node, listed

    def __reduce__(self) -> tuple[Any, ...]:
        found, ids = [self.node], self.listed.ids
        for node in found:
            for operand, _ in node._operands():
                if operand.op is not None and id(operand) not in ids:
                    ids.add(id(operand))
                    found.append(operand)
        return len, (sorted(found[1:], key=lambda node: node._born),)


_thread = threading.local()


def recipe(node: Value) -> tuple[Any, ...]:
    """What `Value.__reduce__` returns."""
    if node is CONSTANT:
        return _constant, ()
    attributes = getattr(node, "__dict__", None)  # a subclass may have its own
    if node.op is None:
        return (
            _leaf,
            (type(node), node._data, node.requires_grad, node.grad, node._name),
            attributes,
        )
    state = attributes, {"grad": node.grad, "_name": node._name}
    listed = getattr(_thread, "listed", lambda: None)() or _Listed()
    _thread.listed = weakref.ref(listed)
    fields = node.op, node._a, node._b, node._x, node._y, node._data, node.requires_grad
    return _inner, (listed, _Ancestors(node, listed), *fields), state


def _constant() -> Value:
    return CONSTANT


def _leaf(kind: type[Value], data: float, requires_grad: bool, grad: float, name: Any) -> Value:
    leaf = object.__new__(kind)
    Value.__init__(leaf, data, requires_grad=requires_grad)
    leaf.grad, leaf._name = grad, name
    return leaf


def _inner(_listed: object, _ancestors: object, *fields: Any) -> Value:
    return _node(*fields)
