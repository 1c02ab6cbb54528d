"""A softmax and its cross-entropy as one operation, whose slope for each logit is a − y."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from autograd_core import Value, softmax
from autograd_core.graph import softmax_of, topological_order
from autograd_core.op import ListOp
from nn.loss_operations import cross_entropy_of_softmax, split
from nn.losses import cross_entropy
from visualize.formulas.rules import logit_slopes


def _value(operands: Sequence[float]) -> Any:
    zs, ys = split(operands, 2)
    return cross_entropy(zs, ys, from_logits=True)


def _slopes(operands: Sequence[float], out: float) -> list[float]:
    zs, ys = split(operands, 2)
    return logit_slopes(softmax(zs), ys) + [0.0] * len(ys)


softmax_loss = ListOp("softmax_cross_entropy", _value, _slopes)


def fuse(root: Value) -> Value:
    """A copy of the graph's top, with `softmax_loss` where a softmax feeds only its loss."""
    order = topological_order(root)
    if not any(node.op is cross_entropy_of_softmax for node in order):
        return root
    uses = Counter(parent for node in order for parent in node.parents)
    copies: dict[Value | None, Value] = {}
    for node in order:
        op, parents, args = node.op, node.parents, node.args
        if op is cross_entropy_of_softmax and (found := _logits_and_targets(node, uses)):
            op, (parents, args) = softmax_loss, found
        if op is not node.op or not copies.keys().isdisjoint(parents):
            copy = copies[node] = Value(node.data, requires_grad=node.requires_grad)
            copy.op, copy.parents, copy.args = op, [copies.get(v, v) for v in parents], args
            copy.out, copy.tag, copy.serial = node.out, node.tag, node.serial
    return copies.get(root, root)


def _logits_and_targets(
    loss: Value, uses: Counter[Value | None]
) -> tuple[list[Value | None], list[float]] | None:
    """The parents and the numbers of a `softmax_loss` that can stand for this loss."""
    outputs, shifted, targets = split(loss.parents, 3)
    parts = None if outputs[0] is None else softmax_of(outputs[0])
    if parts is None or list(shifted) != parts.shifted or any(uses[a] > 1 for a in outputs):
        return None
    if any(y is not None and y.requires_grad for y in targets):
        return None
    return [*parts.logits, *[None] * len(targets)], [*parts.largest.args, *split(loss.args, 3)[2]]
