"""Testing one node's rule on its own, and recognising the slip in a rule that is wrong."""

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, islice
from math import copysign, isclose, isfinite, nan
from typing import NamedTuple

from autograd_core.checks.differences import Comparison, Curve
from autograd_core.op import ListOp, Op
from autograd_core.value import Value

CLOSE = 1e-4  # how nearly a slip must account for a slope
TRIES = 40  # how many other points are tried; a rule may be wrong at few of them
MAX_OPERANDS = 4  # how many operands of a large node are looked into


class Evidence(NamedTuple):
    """The rule's slope for one operand at one point, and the right one."""

    numbers: list[float]
    position: int
    given: float
    right: float


class Rule:
    """The slopes that a node's operation gives, beside the value that it computes."""

    def __init__(self, node: Value, op: Op) -> None:
        self.op, self.out = op, node.out
        self.inputs, self.numbers = node.parents, list(node.args)
        self.derived = self._derived_operands()
        self.given = self.slopes(self.numbers, self.out)

    def _derived_operands(self) -> dict[int, tuple[Op, list[int]]]:
        """Operands that the value ignores, since it is computed from what they were made of.

        bce(a, z, y) takes its value from z, but passes its gradient to a = σ(z). Such a slope can
        only be tested once it is carried on to z.
        """
        places = {v: i for i, v in reversed(list(enumerate(self.inputs))) if v is not None}
        found = {}
        for i, v in enumerate(self.inputs):
            if v is None or v.op is None or any(u not in places for u in v.inputs):
                continue
            points = self.numbers, [x or 0.5 for x in self.numbers]  # a factor of 0 ignores any
            if all(self.value(_put(xs, i, nan)) == self.value(xs) for xs in points):
                found[i] = v.op, [places[u] for u in v.inputs]
        return found

    def value(self, numbers: Sequence[float]) -> float:
        """The bare formula: a domain check would not let one probability move alone."""
        try:
            return float(self.op.forward(*([numbers] if isinstance(self.op, ListOp) else numbers)))
        except Exception:  # outside the domain
            return nan

    def slopes(self, numbers: Sequence[float], out: float) -> list[float]:
        return self._carried(self._raw(numbers, out), numbers)

    def _raw(self, numbers: Sequence[float], out: float) -> list[float]:
        try:
            return [float(slope) for slope in self.op.slopes_at(list(numbers), out)]
        except Exception:  # tried at numbers that it was not written for
            return [nan] * len(numbers)

    def _carried(self, slopes: list[float], numbers: Sequence[float]) -> list[float]:
        for i, (op, sources) in self.derived.items():
            if slopes[i]:
                local = op.slopes_at([numbers[j] for j in sources], numbers[i])
                for j, slope in zip(sources, local, strict=True):
                    slopes[j] += slopes[i] * slope
                slopes[i] = 0.0
        return slopes

    def check(self, position: int) -> tuple[Evidence, Comparison]:
        """The rule's slope for one operand against the numeric one, at the node's own operands."""
        return self._check(self.numbers, position, self.given[position])

    def check_tie(self, position: int) -> tuple[Evidence, Comparison]:
        """The same for operands that are equal, moved together: max(x, x) has no kink."""
        tied = self.tied(position)
        given = sum(self.given[i] for i in tied)
        curve = Curve(
            lambda x: self.value([x if i in tied else y for i, y in enumerate(self.numbers)]),
            self.numbers[position],
        )
        result = curve.compare(given)
        return Evidence(self.numbers, position, given, result.numeric), result

    def tied(self, position: int) -> list[int]:
        return [i for i, x in enumerate(self.numbers) if x == self.numbers[position]]

    def check_elsewhere(self, position: int) -> Iterator[tuple[Evidence, Comparison]]:
        """The same at other points too. It gives those where the slope is measured precisely."""
        for numbers in self._points():
            given = self.slopes(numbers, self.value(numbers))[position]
            e, result = self._check(numbers, position, given)
            precise = result.status == "wrong" and result.error <= CLOSE * abs(e.right or given)
            if precise or result.status == "ok":
                yield e, result

    def _check(self, numbers: list[float], i: int, given: float) -> tuple[Evidence, Comparison]:
        curve = self._curve(numbers, i)
        result = curve.recheck(given, curve.compare(given))
        right = result.numeric if abs(result.numeric) > result.error or result.sides else 0.0
        return Evidence(numbers, i, given, right), result

    def _curve(self, numbers: list[float], i: int) -> Curve:
        return Curve(lambda x: self.value(_put(numbers, i, x)), numbers[i])

    def slips(self, position: int) -> dict[str, str]:
        """The usual slips that account for a wrong slope, each with a sentence about it.

        At one point any wrong number is "off by a factor", so a slip must hold at several.
        """
        wrong = (e for e, result in self.check_elsewhere(position) if result.status == "wrong")
        evidence = list(islice(wrong, 5))
        if not evidence:
            return {}
        found = {}
        ratios = [e.given / e.right if e.right else nan for e in evidence]
        constant = isfinite(ratios[0]) and all(isclose(r, ratios[0], rel_tol=CLOSE) for r in ratios)
        if constant and isclose(ratios[0], -1, rel_tol=CLOSE):
            found["sign"] = "The sign is wrong."
        if self._swapped(evidence):
            found["swapped"] = "The operands are swapped: one is where another belongs."
        if self._confused(evidence):
            found["input-output"] = (
                "Input and output are confused: the rule has one where it needs the other."
            )
        if constant and "sign" not in found and len(evidence) > 1:
            found["factor"] = (
                f"It is off by a constant factor: {ratios[0]:.5g} times the right slope."
                if ratios[0]
                else "It is off by a constant factor of 0: no gradient gets through."
            )
        return found

    def _points(self) -> Iterator[list[float]]:
        """The node's own operands, then in turn points of ordinary size and points nearby."""
        yield self.numbers
        draw = random.Random(0).uniform
        for turn in range(TRIES):
            numbers = list(self.numbers)
            for i, (v, x) in enumerate(zip(self.inputs, self.numbers, strict=True)):
                if v is not None and x == 0:
                    numbers[i] = draw(0.1, 0.9) * (-1) ** turn
                elif v is not None:  # a plain number, such as an exponent, is part of the rule
                    numbers[i] = x * draw(0.7, 1.3) if turn % 2 else copysign(draw(0.1, 0.9), x)
            try:
                for i, (op, sources) in self.derived.items():
                    numbers[i] = op.evaluate([numbers[j] for j in sources])
            except (ValueError, ArithmeticError):
                continue
            yield numbers

    def _swapped(self, evidence: list[Evidence]) -> bool:
        """Whether exchanging two of the slopes, or two of the rule's arguments, fixes it."""
        i, n = evidence[0].position, len(self.numbers)
        outs = [self.value(e.numbers) for e in evidence]
        raws = [self._raw(e.numbers, out) for e, out in zip(evidence, outs, strict=True)]
        cases = list(zip(evidence, outs, raws, strict=True))
        pairs = [
            *((i, j) for j in range(n) if j != i),
            *combinations(range(min(n, MAX_OPERANDS)), 2),
        ]
        for a, b in pairs:
            slopes = (_swap(raw, a, b) for _, _, raw in cases)
            arguments = (self._raw(_swap(e.numbers, a, b), out) for e, out, _ in cases)
            if self._fixes(evidence, slopes) or self._fixes(evidence, arguments):
                return True
        return False

    def _confused(self, evidence: list[Evidence]) -> bool:
        """Whether giving the rule the output for an input, or the reverse, or both, fixes it."""

        def mixed(e: Evidence, j: int, new_input: bool, new_output: bool) -> list[float]:
            out = self.value(e.numbers)
            numbers = _put(e.numbers, j, out) if new_input else e.numbers
            return self._raw(numbers, e.numbers[j] if new_output else out)

        def right_at_output(e: Evidence, j: int) -> bool:
            curve = self._curve(_put(e.numbers, j, self.value(e.numbers)), e.position)
            return bool(e.given) and isclose(curve.compare(e.given).numeric, e.given, rel_tol=CLOSE)

        ways = (True, True), (True, False), (False, True)
        return any(
            any(self._fixes(evidence, (mixed(e, j, *way) for e in evidence)) for way in ways)
            or all(right_at_output(e, j) for e in evidence)
            for j in {evidence[0].position, *range(min(MAX_OPERANDS, len(self.numbers)))}
        )

    def _fixes(self, evidence: list[Evidence], attempts: Iterable[list[float]]) -> bool:
        """Whether each attempt has the right slope for its piece of evidence."""
        for e, slopes in zip(evidence, attempts, strict=True):
            slope = self._carried(slopes, e.numbers)[e.position]
            if not abs(slope - e.right) < CLOSE * abs(e.right or e.given):
                return False
        return True


def _put(numbers: Sequence[float], i: int, x: float) -> list[float]:
    return [*numbers[:i], x, *numbers[i + 1 :]]


def _swap(numbers: Sequence[float], i: int, j: int) -> list[float]:
    return _put(_put(numbers, i, numbers[j]), j, numbers[i])
