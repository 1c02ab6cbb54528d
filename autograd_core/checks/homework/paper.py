"""Arithmetic as it is done on paper, where any number may have been rounded to three figures."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from math import floor, isclose, isfinite, log10
from typing import NamedTuple

from autograd_core.graph import local_slopes, operands
from autograd_core.numerics import chain
from autograd_core.value import Value

DRIFT = 0.1  # rounded operands excuse at most this much of a local slope


def rounded(x: float) -> float:
    return float(f"{x:.3g}")


class Interval(NamedTuple):
    """A number, `exact`, and the range that honest rounding along the way can turn it into."""

    exact: float
    low: float
    high: float

    @staticmethod
    def of(exact: float, others: Iterable[float] = ()) -> Interval:
        numbers = [exact, *others]
        # What is all but a half may be rounded either way.
        numbers += [rounded(x * nudge) for x in numbers for nudge in (1 - 1e-4, 1 + 1e-4)]
        return Interval(exact, min(numbers), max(numbers))

    @staticmethod
    def behind(answer: float) -> Interval:
        """The numbers that round to an answer: a calculator may have kept more figures."""
        half = 0.005 * 10.0 ** floor(log10(abs(answer))) if answer and isfinite(answer) else 0.0
        return Interval(answer, answer - half, answer + half)

    def times(self, other: Interval) -> Interval:
        corners = [chain(a, b) for a in self[1:] for b in other[1:]]
        return Interval.of(chain(self.exact, other.exact), corners)

    def holds(self, answer: float) -> bool:
        return rounded(self.low) <= rounded(answer) <= rounded(self.high)


def added(intervals: list[Interval]) -> Interval:
    ends = sum(interval.low for interval in intervals), sum(interval.high for interval in intervals)
    return Interval.of(sum(interval.exact for interval in intervals), ends)


class Edge(NamedTuple):
    """One way from a Value towards the root: the node that uses it, and that node's local slope."""

    user: Value
    slope: Interval


def paths_from(order: list[Value]) -> dict[Value, list[Edge]]:
    """For each node, the paths that bring it gradient."""
    paths: dict[Value, list[Edge]] = {node: [] for node in order}
    shown = {node: rounded(node.data) for node in order}  # as read from a worksheet
    worked = dict(shown)  # as found by a forward pass on paper
    for node in order:
        if node.op is None:
            continue
        with suppress(ValueError, ArithmeticError):
            worked[node] = rounded(node.op.evaluate(_numbers(node, worked)))
        if not node.requires_grad:
            continue
        others = [*_slopes_from(node, shown), *_slopes_from(node, worked)]
        for k, ((v, _), slope) in enumerate(zip(operands(node), local_slopes(node), strict=True)):
            near = [other[k] for other in others if isclose(other[k], slope, rel_tol=DRIFT)]
            if v is not None and slope:
                paths[v].append(Edge(node, Interval.of(slope, near)))
    return paths


def _numbers(node: Value, written: dict[Value, float]) -> list[float]:
    return [written.get(v, x) if v is not None and v.data == x else x for v, x in operands(node)]


def _slopes_from(node: Value, written: dict[Value, float]) -> list[list[float]]:
    """The local slopes that a student can get from these rounded numbers.

    The engine takes σ′ from z, but a student takes a(1 − a) from the rounded a. That is the slope
    at the z which gives the rounded a exactly, and one Newton step finds that z.
    """
    implied: dict[Value | None, float] = {}
    for result in (node, *(v for v, _ in operands(node) if v is not None)):
        if result.op and len(operands(result)) == 1:
            [(v, x)], [slope] = operands(result), local_slopes(result)
            if v is not None and slope and isfinite(slope):
                implied[v] = x + (written[result] - result.data) / slope
    plain = _numbers(node, written)
    shifted = [implied.get(v, x) for (v, _), x in zip(operands(node), plain, strict=True)]
    found = []
    for numbers in (plain, shifted):
        with suppress(ValueError, ArithmeticError):
            found += [list(node.op.slopes_at(numbers, written[node]))] if node.op else []
    return found
