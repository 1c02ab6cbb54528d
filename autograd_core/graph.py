"""Reading a graph without changing it: operands, local slopes, and gradients of any order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Literal, overload

from autograd_core import operations as ops
from autograd_core.arguments import flag
from autograd_core.backward import topological_order
from autograd_core.op import as_list
from autograd_core.value import CONSTANT, Value

__all__ = [
    "as_seen",
    "downstream",
    "grad",
    "gradients",
    "local_slopes",
    "operands",
    "topological_order",
]


def operands(node: Value) -> list[tuple[Value | None, float]]:
    """Each operand (None for a plain number), with the number that the forward pass saw in it."""
    return [(None if v is CONSTANT else v, x) for v, x in node._operands()]


def local_slopes(node: Value) -> list[float]:
    """The slope of `node` with respect to each of its operands."""
    if node.op is None:
        return []
    seen = node._x if node._b is None else (node._x, node._y)[: node.op.arity]
    return list(map(float, node.op.all_slopes(seen, node._data)))


def downstream(order: list[Value], sources: Iterable[Value]) -> set[Value]:
    """The `sources`, and each node in `order` that can hand a gradient back to one of them."""
    found = set(sources)
    for node in order:
        if node.op is not None and node.requires_grad and not found.isdisjoint(_inputs(node)):
            found.add(node)
    return found


def _inputs(node: Value) -> Sequence[Value]:
    """The operands alone, which is much quicker than with their numbers."""
    if node._b is None:
        return node._a  # type: ignore[no-any-return]
    return (node._a,) if node._y is None else (node._a, node._b)


def as_seen(node: Value) -> list[Any]:
    """The operands as Values and numbers that stand where the forward pass saw them."""
    return [
        x if v is None else v if v._data is x or v._data == x else ops.moved(v, x)
        for v, x in operands(node)
    ]


def gradients(root: Value) -> dict[Value, float]:
    """What a first `root.backward()` would leave on every node, in topological order."""
    order = topological_order(root)
    found = _chain_rule(order, {node for node in order if node.requires_grad}, create_graph=False)
    return {node: found.get(node, 0.0) for node in order}


@overload
def grad(y: Value, wrt: Iterable[Value], create_graph: Literal[False] = False) -> list[float]: ...
@overload
def grad(y: Value, wrt: Iterable[Value], create_graph: Literal[True]) -> list[Value]: ...
def grad(y: Value, wrt: Iterable[Value], create_graph: bool = False) -> list[Any]:
    """The slope of `y` with respect to each Value in `wrt`. No `.grad` is touched.

    With `create_graph` the slopes are Values, to differentiate again or to draw:

    >>> x = Value(2.0)
    >>> [slope] = grad(x**4, [x], create_graph=True)
    >>> slope.data, grad(slope, [x])
    (32.0, [48.0])
    """
    wrt = as_list(wrt, "grad(y, wrt)")
    for v in (y, *wrt):
        if not isinstance(v, Value):
            raise TypeError(f"grad(y, wrt) needs Values, not the {type(v).__name__} {v!r:.60}.")
    if not flag("create_graph", create_graph):
        y.data  # noqa: B018 - plain slopes are read out of the graph, and a recording must see it
    order = topological_order(y)
    on_the_way = downstream(order, (v for v in wrt if v.requires_grad))
    found = _chain_rule(order, on_the_way, create_graph)
    slopes = [found.get(v, 0.0) for v in wrt]
    if create_graph:
        return [s if isinstance(s, Value) else Value(s, requires_grad=False) for s in slopes]
    return slopes


def _chain_rule(order: list[Value], wanted: set[Value], create_graph: bool) -> dict[Value, Any]:
    """The backward pass into a dict. It never branches on a number, so it runs on Values too."""
    found: dict[Value, Any] = {order[-1]: 1.0} if order[-1] in wanted else {}
    times = _times if create_graph else ops.chain.forward
    for node in reversed(order):
        if node.op is None or node not in found or wanted.isdisjoint(inputs := _inputs(node)):
            continue
        slopes = node.op.all_slopes(as_seen(node), node) if create_graph else local_slopes(node)
        upstream = found[node]
        for operand, slope in zip(inputs, slopes, strict=True):
            if operand in wanted:
                share = times(upstream, slope)
                found[operand] = found[operand] + share if operand in found else share
    return found


def _times(upstream: Any, slope: Any) -> Any:
    """upstream × slope, with no node for a factor of plain 1."""
    for one, other in ((upstream, slope), (slope, upstream)):
        if not isinstance(one, Value) and one == 1:
            return other
    return ops.chain(upstream, slope)
