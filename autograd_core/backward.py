"""The backward pass: the chain rule, applied to every node from the root back to the leaves.

A node's gradient is the derivative of the root with respect to that node, so the root's own is 1.
Each node passes to each of its parents

    its own gradient (the "upstream" gradient) × its slope for that parent

and a parent adds up all that it receives. Take x = 3, h = x·x and y = h + x. Then y passes 1 × 1
to h and 1 × 1 to x; h passes 1 × 3 to x, twice; and x ends with 1 + 3 + 3 = 7, which is 2x + 1.

A node must have all of its gradient before it passes any on. That is why the order matters.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from autograd_core.support.interrupts import uninterrupted
from autograd_core.support.validation import check_number

if TYPE_CHECKING:
    from autograd_core.value import Value


def topological_order(*roots: Value) -> list[Value]:
    """The roots and every Value that they were computed from, each after its parents.

    Notebook 1 finds such an order by recursion, which a deep graph would overflow, so here we sort
    by serial number: a node is always made after its parents.
    """
    nodes, seen = list(dict.fromkeys(roots)), set(roots)
    for node in nodes:  # the list grows as we walk along it
        for parent in node.parents:
            if parent is not None and parent not in seen:
                seen.add(parent)
                nodes.append(parent)
    return sorted(nodes, key=lambda node: node.serial)


def local_slopes(node: Value) -> Sequence[float]:
    """The slope of `node` for each of its parents, from the table of operations."""
    return node.op.slopes_at(node.args, node.out) if node.op else ()


def chain_rule(
    root: Value, order: list[Value], slopes: Callable[[Value], Sequence[Any]] = local_slopes
) -> dict[Value, Any]:
    """The gradient of each node in `order`. Plain numbers and data are not in it, and get none.

    A factor of 0 is skipped, since 0 × inf is NaN. (`grad` passes its own `slopes` when the
    gradients are to be Values.)
    """
    grads: dict[Any, Any] = dict.fromkeys(order, 0.0)
    if root in grads:
        grads[root] = 1.0
    for node in reversed(order):
        upstream = grads[node]
        if node.parents and upstream != 0.0:
            for parent, slope in zip(node.parents, slopes(node)):
                if parent in grads and slope != 0.0:
                    grads[parent] += upstream * slope
    return grads


def backward(root: Value) -> None:
    """Store each node's gradient in `.grad`. A leaf's is added to what is there already."""
    order = [node for node in topological_order(root) if node.requires_grad]
    grads = chain_rule(root, order)
    for node in order:
        if node.op is None:
            grads[node] += check_number(".grad", node.grad)

    def write() -> None:
        for node, grad in grads.items():
            node.grad = grad

    uninterrupted(write)  # Ctrl-C cannot leave some gradients old and others new
