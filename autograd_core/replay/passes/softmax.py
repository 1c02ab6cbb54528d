"""Strength reduction for softmax: one maximum, one exp for each class, and one division.

The eager engine's softmax takes the maximum and the exponentials twice, since `logsumexp` cannot
know that its operands have been shifted already. The shift changes no output, but it keeps its
gradient: that gives the largest logit minus the sum of the others', which has all of its digits.
"""

from __future__ import annotations

import numpy as np

from autograd_core import functions
from autograd_core import operations as ops
from autograd_core.replay.ir import Graph


def simplify_softmax(graph: Graph) -> None:
    outputs = np.flatnonzero(graph.has(functions.softmax_output))
    log_totals = np.unique(graph.operand(outputs, 1))
    log_totals = log_totals[graph.has(functions.logsumexp)[log_totals]]
    scales, exp_of = np.full((2, graph.size), -1)
    for _, nodes, shifted in graph.batches(log_totals):
        if not graph.has(ops.sub)[shifted].all():
            continue
        logits, tops = graph.operand(shifted, 0), graph.operand(shifted, 1)
        top = tops[:, 0]
        is_top = graph.has(functions.largest)[top] & (graph.counts[top] == shifted.shape[1])
        if not (is_top.all() and (top == tops.T).all() and (graph.operands(top) == logits).all()):
            continue
        [exps] = graph.symbols(graph.add(ops.exp, shifted.reshape(-1, 1))[:, None])
        exp_of[shifted.ravel()] = exps.index
        logit, largest = graph.symbols(np.column_stack([logits.ravel(), tops.ravel()]))
        ones = logit >= largest  # such a term is exactly 1, and log1p needs the rest apart
        total, whole, fraction = (
            graph.symbols(graph.add(ops.total, terms.index.reshape(shifted.shape))[:, None])[0]
            for terms in (exps, ones, exps - ones)
        )
        graph.replace(nodes, functions.log1p(fraction + (whole - 1.0)))
        scales[nodes] = (1.0 / total).index
    factors = np.column_stack(
        [exp_of[graph.operand(outputs, 0)], scales[graph.operand(outputs, 1)]]
    )
    found = (factors >= 0).all(axis=1)
    graph.define(outputs[found], ops.mul, factors[found])
