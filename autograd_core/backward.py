"""The backward pass: the chain rule, applied to every node from the root back to the leaves.

Take x = 3, h = x·x and y = h + x. The root starts with gradient 1. Each node then hands

    upstream gradient × local slope

to each of its operands, and an operand adds up whatever it is handed. So y hands 1 × 1 to h and
1 × 1 to x; h hands 1 × 3 to x, twice; and x ends with 1 + 3 + 3 = 7, which is 2x + 1.

A node must have all of its gradient before it hands any on. That is why the order matters.

The local slopes come from the table of operations: `op.float_slopes` has one for each operand.
"""

from __future__ import annotations

from operator import attrgetter
from typing import TYPE_CHECKING

from autograd_core.floats import number

if TYPE_CHECKING:
    from autograd_core.value import Value


def backward(root: Value) -> None:
    """Add this pass's gradient into each leaf's `.grad`, and leave it on each inner node."""
    order = topological_order(root)
    before = [node.grad for node in order]
    try:
        for node in order:
            if node.op is not None:  # only the leaves keep what earlier passes gave them
                node.grad = 0.0
        if root.requires_grad:
            root.grad += 1.0
        hand_back(order)
    except BaseException:  # an error or Ctrl-C leaves no gradient half changed
        for node, grad in zip(order, before, strict=True):
            node.grad = grad
        for grad in before:  # the likeliest cause is PyTorch's habit of setting .grad = None
            number(grad, ".grad")
        raise


def hand_back(order: list[Value]) -> None:
    """The chain rule. A factor of 0 is skipped, so that it gives 0 even against inf."""
    for node in reversed(order):
        op, upstream = node.op, node.grad
        if op is None or upstream == 0.0:
            continue
        a, b = node._a, node._b
        x, y, out = node._x, node._y, node._data
        if op.arity == 2:
            if a.requires_grad and (slope := op.float_slopes[0](x, y, out)) != 0.0:
                a.grad += upstream * slope
            if b.requires_grad and (slope := op.float_slopes[1](x, y, out)) != 0.0:
                b.grad += upstream * slope
        elif op.arity == 1:
            if a.requires_grad and (slope := op.float_slopes[0](x, out)) != 0.0:
                a.grad += upstream * slope
        else:
            for operand, slope in zip(a, op.all_slopes(x, out), strict=True):
                if operand.requires_grad and slope != 0.0:
                    operand.grad += upstream * slope


def topological_order(root: Value) -> list[Value]:
    """Every Value that `root` was computed from, each after its operands, with `root` last."""
    found, seen = [root], {root}
    for node in found:  # the list grows as it is walked
        a, b = node._a, node._b
        if b is None:  # a leaf, or a node with a list of operands
            for operand in a:
                if operand not in seen:
                    seen.add(operand)
                    found.append(operand)
            continue
        if a not in seen:
            seen.add(a)
            found.append(a)
        if b not in seen:
            seen.add(b)
            found.append(b)
    found.sort(key=attrgetter("_born"))
    if found[0]._born == 0:  # the first Value ever is CONSTANT, which only stands in for numbers
        del found[0]
    return found
