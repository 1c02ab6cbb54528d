"""Lowering: an operation on a list becomes reductions and elementwise operations."""

from __future__ import annotations

import numpy as np

from autograd_core import functions
from autograd_core import operations as ops
from autograd_core.op import Op
from autograd_core.replay.ir import DOT, MAX, SHORT, SUM, Graph, equal_rows
from autograd_core.replay.passes.inline import inline
from autograd_core.replay.recording import Ints


def lower(graph: Graph) -> None:
    lists = graph.where(lambda op: op is DOT or (isinstance(op, Op) and op.arity is None))
    has_own_checks = lists & graph.where(lambda op: getattr(op, "domain", ()))
    checks = [graph.effects[~has_own_checks[graph.effects]]]
    for op, nodes, operands in list(graph.batches(np.flatnonzero(lists))):
        if op is DOT:
            _lower_dots(graph, nodes, operands)
        elif op in (ops.total, functions.largest) and operands.shape[1] > SHORT:
            graph.define(nodes, SUM if op is ops.total else MAX, operands)
        else:
            checks += inline(graph, op, nodes, operands)
    graph.effects = np.concatenate(checks)


def _lower_dots(graph: Graph, nodes: Ints, operands: Ints) -> None:
    is_plain = operands[:, 1::2] == graph.unit
    if operands.shape[1] <= 2 * SHORT:
        for same in equal_rows(*is_plain.T):
            graph.replace(nodes[same], graph.apply(DOT, graph.symbols(operands[same])))
    else:
        sums = is_plain.all(axis=1)
        graph.define(nodes[sums], SUM, operands[sums, ::2])
