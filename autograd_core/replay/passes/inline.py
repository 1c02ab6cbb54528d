"""Inlining: an operation on a list is replaced by the operations of its own formula.

A `CompositeOp` is inlined before differentiation, so its gradient is that of the formula. The loss
of a softmax then goes straight to the logits, and the probabilities become dead code.
"""

from __future__ import annotations

import numpy as np

from autograd_core import functions
from autograd_core import operations as ops
from autograd_core.op import CompositeOp, DomainCheck, Op
from autograd_core.replay.ir import CAPTURED, MAX, SUM, Graph
from autograd_core.replay.recording import Ints
from autograd_core.replay.symbols import Symbol

CHECK = Op("check", lambda x: x, None, domain=[DomainCheck(lambda x: x != 0, "")])


def inline_composites(graph: Graph) -> None:
    nodes = np.flatnonzero(graph.where(lambda op: isinstance(op, CompositeOp)))
    for op, batch, operands in list(graph.batches(nodes)):
        # A captured result of an operation must get the gradient that the eager engine gives it.
        if not graph.has(CAPTURED)[operands].any():
            checks = inline(graph, op, batch, operands)
            graph.effects = np.concatenate([np.setdiff1d(graph.effects, batch), *checks])
    for reduction, op in (SUM, ops.total), (MAX, functions.largest):  # these have slopes
        graph.kinds[graph.has(reduction)] = graph.kind(op)


def inline(graph: Graph, op: Op, nodes: Ints, operands: Ints) -> list[Ints]:
    """Gives the new nodes that check the operation's domain."""
    xs = graph.symbols(operands)
    failures = [check.fails(xs) for check in op.domain]
    graph.replace(nodes, graph.apply(op, xs))
    return [CHECK(x).index for x in failures if isinstance(x, Symbol)]
