"""Testing the guess that a slope was left out, on the graph that the loss builds from Values.

This serves a small loss whose arrays cannot be watched, such as one that calls `np.asarray`.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from autograd_core.arrays import as_values
from autograd_core.backward import chain_rule
from autograd_core.checks.student_code.backprop.measuring import Loss, Params
from autograd_core.graph import local_slopes, topological_order
from autograd_core.value import Value

MAX_PARAMETERS = 600
MAX_DEPTHS = 4  # how many layers are tried one by one


def guesses_on_values(loss: Callable[[Any], Any], params: Params) -> Iterator[tuple[str, Loss]]:
    """Each function's name, and a linear loss with the gradient that is left without its slope."""
    if sum(array.size for array in params.values()) > MAX_PARAMETERS:
        return
    leaves = {name: as_values(array) for name, array in params.items()}
    try:
        order = topological_order(loss(dict(leaves)))
    except Exception:  # the loss was written for floats
        return
    for op in dict.fromkeys(node.op for node in order if node.op and node.op.arity == 1):
        depths: dict[Value | None, int] = {}  # how often the function is applied on the way here
        for node in order:
            before = max((depths.get(v, 0) for v in node.parents), default=0)
            depths[node] = before + (node.op is op)
        deepest = depths[order[-1]]
        for depth in [None, *(range(1, deepest + 1) if 1 < deepest <= MAX_DEPTHS else ())]:
            dropped = {v for v in order if v.op is op and depth in (None, depths[v])}
            grads = chain_rule(order[-1], order, partial(_slopes, dropped))
            yield op.name, partial(_linear, leaves, grads)


def _slopes(dropped: set[Value], node: Value) -> Any:
    return [1.0] if node in dropped else local_slopes(node)


def _linear(leaves: dict[str, Any], grads: dict[Value, float], params: Params) -> float:
    pairs = (zip(leaves[name].flat, np.ravel(x), strict=True) for name, x in params.items())
    return float(sum(grads.get(v, 0.0) * (x - v.data) for each in pairs for v, x in each))
