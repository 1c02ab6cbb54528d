"""The part of a graph between a root and one Value, as links of the chain rule.

A link joins two *stops*, and has one slope: ∂z/∂w. The stops are the two ends and the named Values
between them. An unnamed Value is a stop only where passing through it would hide something: it is
used twice, or the link's rule would grow too long to read.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from autograd_core import Value, functions
from autograd_core.graph import Softmax, downstream, local_slopes, softmax_of
from autograd_core.numerics import chain, total
from nn.loss_operations import cross_entropy_of_softmax
from visualize.formulas.rules import bypassed, logit_slopes, textbook_slopes

MAX_FACTORS = 3  # in the rule of one link, not counting 1 and −1
SMALL = 30  # up to so many Values, if none is named, each factor is a link of its own
WIDEST_SOFTMAX = 50  # classes; its links number the square of this


class Edge(NamedTuple):
    """From `node` down to its operand at `position`, or to that logit of the softmax behind it."""

    node: Value
    position: int
    slope: float
    to_logit: bool = False

    @property
    def sign(self) -> str | None:
        """The rule, if it is only "1" or "−1"."""
        op = self.node.op
        rule = op.rules[self.position] if op and op.arity and op.rules and not self.to_logit else ""
        return rule if rule in ("1", "−1") else None


@dataclass(slots=True)
class Route:
    """One way down from the stop `top`: the route `above`, and then `edge`."""

    top: Value
    above: Route | None
    edge: Edge
    slope: float
    factors: int

    def edges(self) -> list[Edge]:
        found, route = [self.edge], self
        while route.above is not None:
            route = route.above
            found.append(route.edge)
        return found[::-1]


class Links:
    """`users[stop]` maps each stop that uses it to the routes between them. The root is first."""

    def __init__(self, order: list[Value], wrt: Value) -> None:
        root, on_the_way = order[-1], downstream(order, [wrt])
        between = on_the_way - {root, wrt}
        limit = MAX_FACTORS if len(between) > SMALL or any(v.label for v in between) else 1
        self.on_the_way = on_the_way
        self.users: dict[Value, dict[Value, list[Route]]] = {}
        self.gradient = {root: 1.0}
        arriving: dict[Value, list[Route]] = defaultdict(list, {root: []})
        for node in reversed(order):
            if node not in arriving:
                continue
            routes = arriving.pop(node)
            above = routes[0] if len(routes) == 1 and node is not wrt and not node.tag else None
            if above is None or above.factors >= limit:
                above = None
                self._stop_at(node, routes)
            for operand, edge in _edges_from(node, wrt):
                if operand in on_the_way:
                    arriving[operand].append(_extended(above, edge))

    def _stop_at(self, stop: Value, routes: list[Route]) -> None:
        self.users[stop] = {}
        for route in sorted(routes, key=lambda route: route.edge.node.serial):
            self.users[stop].setdefault(route.top, []).append(route)
        if routes:
            self.gradient[stop] = total([chain(self.gradient[r.top], r.slope) for r in routes])

    def slope(self, user: Value, stop: Value) -> float:
        return total([route.slope for route in self.users[stop][user]])

    def paths(self, limit: int, longest: int) -> list[list[Value]] | None:
        """Each path of stops from the root to the last, or None if they are too many or long."""
        found: dict[Value, list[list[Value]]] = {}
        for stop, users in self.users.items():
            found[stop] = [[*path, stop] for user in users for path in found[user]] or [[stop]]
            if len(found[stop]) > limit or max(map(len, found[stop])) > longest + 1:
                return None
        return found[stop]


def softmax_behind(node: Value) -> Softmax | None:
    """The softmax that `node` is an output of, or the cross-entropy of, if it is narrow enough."""
    output = node.parents[0] if node.op is cross_entropy_of_softmax else node
    softmax = None if output is None else softmax_of(output)
    return softmax if softmax and len(softmax.logits) <= WIDEST_SOFTMAX else None


def _edges_from(node: Value, wrt: Value) -> Iterator[tuple[Value | None, Edge]]:
    """Each operand that the gradient goes to. As in a lecture, a softmax leads to its logits."""
    if node.op is None:
        return
    slopes = textbook_slopes(node)
    skipped = bypassed(node, slopes)
    softmax = softmax_behind(node)
    if softmax and wrt not in {softmax.log_total, softmax.largest, *softmax.shifted}:
        n = len(softmax.logits)
        if node.op is functions.softmax_output:  # ∂aᵢ/∂z is −aᵢ times the slope of −log(aᵢ)
            one_hot = [float(z is node.parents[0]) for z in softmax.shifted]
            yield from _to_logits(node, softmax, one_hot, factor=slopes[1])
            return
        named = any(p.label or p is wrt for p in node.inputs[:n])
        if any(slopes[n : 2 * n]) or not named:
            yield from _to_logits(node, softmax, node.args[2 * n : 3 * n])
            # That covers the probabilities, the shifted logits and the log of their total.
            skipped = {i for i in (*range(2 * n), 3 * n) if node.parents[i] is not wrt}
    for i, operand in enumerate(node.parents):
        if i not in skipped:
            yield operand, Edge(node, i, slopes[i])


def _to_logits(
    node: Value, softmax: Softmax, targets: Sequence[float], factor: float = 1.0
) -> Iterator[tuple[Value | None, Edge]]:
    """A cross-entropy in one step: a − y for each logit."""
    slopes = logit_slopes(local_slopes(softmax.log_total), targets)
    for j, logit in enumerate(softmax.logits):
        yield logit, Edge(node, j, chain(factor, slopes[j]), to_logit=True)


def _extended(above: Route | None, edge: Edge) -> Route:
    factors = 0 if edge.sign else 1
    if above is None:
        return Route(edge.node, None, edge, edge.slope, factors)
    return Route(above.top, above, edge, chain(above.slope, edge.slope), above.factors + factors)
