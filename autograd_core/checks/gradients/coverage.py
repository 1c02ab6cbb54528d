"""Testing each operation's rule on its own, once the gradient as a whole has been found right.

A right gradient can hide a wrong rule. In a network of zeros no gradient reaches the hidden layers,
and 1 − z² looks like tanh's slope at z = 0.
"""

import math
from collections import defaultdict
from itertools import islice
from typing import TypeVar

from autograd_core.checks.gradients.function import FunctionAtPoint
from autograd_core.checks.gradients.messages import rule_fault
from autograd_core.checks.gradients.report import Fault
from autograd_core.checks.gradients.rules import MAX_OPERANDS, Rule
from autograd_core.graph import downstream
from autograd_core.op import Op
from autograd_core.primitives import moved
from autograd_core.value import Value

MAX_SLOPES = 100  # how many of one operation's slopes in the graph are tested
OTHER_POINTS = 5

T = TypeVar("T")


def check_rules(function: FunctionAtPoint) -> tuple[Fault | None, list[str]]:
    """The first wrong rule, and the names of the operations that could not be tested."""
    live = downstream(function.order, function.inputs)
    uses: defaultdict[Op, list[tuple[Value, int]]] = defaultdict(list)
    for node in function.order:
        if node.op is not None and node.op is not moved and node in live:
            places = [k for k, v in enumerate(node.parents) if v in live]
            uses[node.op] += [(node, k) for k in _sample(places, MAX_OPERANDS)]
    untested = []
    for op, slopes in uses.items():
        count = max(MAX_OPERANDS, MAX_SLOPES // len(slopes[0][0].args))
        for node, k in _sample(slopes, count):
            rule = Rule(node, op)
            evidence, result = rule.check(k)
            if result.status == "wrong":
                return rule_fault(node, rule, evidence, result, [k]), []
        exercised = {k for node, k in slopes if function.gradients[node] and node.args[k]}
        idle = {k: node for node, k in slopes if k not in exercised}
        for k, node in islice(idle.items(), MAX_OPERANDS):
            rule = Rule(node, op)
            trials = list(islice(rule.check_elsewhere(k), OTHER_POINTS))
            for evidence, result in trials:
                if result.status == "wrong":
                    return rule_fault(node, rule, evidence, result, [k]), []
            if len(trials) < 2 and not function.gradients[node] and op.name not in untested:
                untested.append(op.name)
    return None, untested


def _sample(items: list[T], count: int) -> list[T]:
    """At most `count` items, evenly spaced."""
    return items[:: math.ceil(len(items) / count) or 1]
