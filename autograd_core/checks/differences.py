"""The slope of a function of one number, from its values alone, with an estimate of the error.

The quotient (f(x + h) − f(x)) / h is spoilt by curvature if the step h is large, and by rounding
if it is small. So quotients are taken at a geometric series of steps, six neighbours are
extrapolated to h = 0, and the search moves along the series to where the error is least. Each side
of x is searched on its own, which finds kinks, and works at the edge of a domain.

>>> result = Curve(math.log, 1e-7).compare(1e7)
>>> result.status, round(result.numeric)
('ok', 10000000)
"""

import math
from collections.abc import Callable
from itertools import pairwise
from math import inf, isfinite, nan
from typing import Literal, NamedTuple

Status = Literal["ok", "kink", "unclear", "wrong"]

RATIO = 2.1731  # between steps; not a round number, so that rounding errors do not repeat
WINDOW = 6  # steps in one extrapolation
TINY = 1e-6  # a relative error that is not worth improving on
TOLERANCE = 2.5e-4  # a slope this close is right: 0.693 for log(2), or a solver's last digits
MAX_ERROR = 4e-4  # the largest relative error at which a slope that is off by 0.1% still shows
LOWEST = -120  # the smallest step is about 40 powers of ten below the first
LEFT, BOTH, RIGHT = -1, 0, 1

# How a function refuses a point outside its domain. A complex result ends in a TypeError.
DOMAIN_ERRORS = (ValueError, ArithmeticError, AssertionError, TypeError)


class Estimate(NamedTuple):
    """A slope ± its error. It is `settled` if the error is tiny, or no more than rounding."""

    slope: float
    error: float
    settled: bool = True

    def allows(self, slope: float, error: float = 0.0) -> bool:
        if not isfinite(self.slope):
            return slope == self.slope
        return abs(slope - self.slope) <= self.error + error + TINY * abs(self.slope)

    def accepts(self, claimed: float) -> bool:
        return self.allows(claimed, TOLERANCE * abs(self.slope))


class Comparison(NamedTuple):
    """How a claimed slope fares against the numeric one. `sides` are (left, right) at a kink."""

    status: Status
    numeric: float = nan
    error: float = inf
    sides: tuple[float, float] | None = None


class Curve:
    """A function near the point x. Where it refuses, or is not finite, is outside its domain.

    y       f(x), if that is known already
    noise   how far rounding inside f moves its result, if more than by its last digit
    reach   the largest step, as a multiple of max(1, |x|)
    """

    def __init__(
        self,
        f: Callable[[float], float],
        x: float,
        y: float | None = None,
        noise: float = 0.0,
        reach: float = 1e40,
    ) -> None:
        self.f, self.x = f, x
        self.known = {} if y is None else {x: y}
        self.y = self.at(x)
        self.noise = max(noise, math.ulp(self.y))
        self.size = max(1.0, abs(x))
        self.longest = min(reach * self.size, 1e300)
        self.first = max(1e-5 * (abs(x) or 1.0), 1e-300)  # small enough to stay on x's side of 0

    def at(self, x: float) -> float:
        if x not in self.known:
            try:
                self.known[x] = self.f(x)
            except DOMAIN_ERRORS:
                self.known[x] = nan
        return self.known[x]

    def compare(self, claimed: float, quick: bool = False) -> Comparison:
        """Whether `claimed` is the slope at x. If `quick`, a plain mismatch is believed."""
        if not (isfinite(self.x) and isfinite(self.y)):
            return Comparison("unclear")
        if result := self._central_difference(claimed, quick):
            return result
        left, right = self._one_side(LEFT, claimed), self._one_side(RIGHT, claimed)
        sides = [side for side in (left, right) if side]
        if not sides:
            return Comparison("unclear")
        best = min(sides, key=lambda side: side.error)
        if not all(isfinite(side.slope) and best.allows(*side[:2]) for side in sides):
            return _at_kink(claimed, left, right)
        if len(sides) == 2 and best.error > TINY * abs(best.slope):
            best = self._grow_step(BOTH, 0, best, claimed)
        # One estimate can be lucky in its rounding, so alone it must disagree by a wide margin.
        obvious = 10 * best.error < abs(best.slope) < 4 * abs(claimed - best.slope)
        if obvious or not any(estimate.accepts(claimed) for estimate in (best, *sides)):
            edge = len(sides) == 1 and (left.slope if left else nan, right.slope if right else nan)
            return Comparison("wrong", best.slope, best.error, edge or None)
        clear = best.error <= (MAX_ERROR * abs(claimed) if claimed else TINY)
        return Comparison("ok" if clear and best.accepts(claimed) else "unclear", *best[:2])

    def recheck(self, claimed: float, first: Comparison) -> Comparison:
        """Overturn a verdict if steps of another size agree with the claim.

        Close up, exp(x) − 1 is a staircase, with the wrong slope on each stair. From far off,
        x + sin(x) is a straight line.
        """
        if first.status in ("ok", "kink") or not isfinite(claimed):
            return first
        if wide := self._wide_differences(claimed):
            return wide
        if first.status == "unclear":
            return first
        gap, level, result = abs(claimed - first.numeric), self._lowest(), first
        while self._step(level + WINDOW - 1) < 0.1 * self.size:
            both, *sides = (self._window(side, level) for side in (BOTH, LEFT, RIGHT))
            errors = [e.error if e and e.accepts(claimed) else inf for e in (both, *sides)]
            if both and errors[0] < gap / 2 and max(errors) < 1e3 * gap:
                if both.error <= MAX_ERROR * min(gap, abs(claimed)):
                    return Comparison("ok", both.slope, both.error)
                result = Comparison("unclear", both.slope, gap)
            elif level < 0 and any(  # close up, one side makes it unclear
                e and e.settled and e.accepts(claimed) and e.error < gap / 2 for e in sides
            ):
                result = Comparison("unclear", first.numeric, gap)
            level += 1
        return result

    def _central_difference(self, claimed: float, quick: bool) -> Comparison | None:
        """Most slopes are confirmed by one step to each side, which keeps large networks quick."""
        step = self.first if claimed else min(1e-5 * max(self.size, abs(self.y)), self.longest)
        left, right = self._quotient(LEFT, step)[1], self._quotient(RIGHT, step)[1]
        middle, gap, rounding = (left + right) / 2, abs(right - left), 2 * self.noise / step
        agrees = _near(middle, claimed) and gap <= MAX_ERROR * abs(claimed)
        if agrees and rounding <= (MAX_ERROR * abs(claimed) if claimed else TINY) < inf:
            return Comparison("ok", middle + 0.0, gap / 2 + rounding)
        if quick and gap + rounding < min(abs(middle - claimed) / 4, abs(middle) / 100):
            return Comparison("wrong", middle, gap / 2 + rounding)
        return None

    def _wide_differences(self, claimed: float) -> Comparison | None:
        """A solver's result jitters by its tolerance, so only long steps can measure its slope."""
        steps = [0.1 * (abs(self.x) or 1.0) / RATIO**k for k in range(WINDOW)]
        qs = [self._quotient(BOTH, step)[1] for step in steps]
        slopes = [fine + (fine - coarse) / (RATIO**2 - 1) for coarse, fine in pairwise(qs)]
        if not claimed:
            return None
        for a, b in pairwise(slopes):
            if _near(a, claimed) and _near(b, claimed):
                return Comparison("ok", (a + b) / 2, MAX_ERROR * abs(claimed))
        close = self._quotient(BOTH, 1e-5 * self.first)[1]  # along one stair of a staircase
        bend = abs(self._quotient(RIGHT, steps[-1])[1] - qs[-1]) / 10  # from afar it may be a kink
        for a, b, c in zip(slopes, slopes[1:], slopes[2:], strict=False):
            error = abs(a - b) + abs(c - b) + bend + TOLERANCE * abs(b)
            gaps = b, b - claimed, b - close, close - claimed
            if all(abs(gap) > 10 * error for gap in gaps):
                return Comparison("wrong", b, error)
        return None

    def _one_side(self, side: int, claimed: float) -> Estimate | None:
        """Shrink the step until curvature is gone, then grow it while rounding shrinks."""
        lowest = self._lowest()
        levels = [*(r for r in (0, -3, -6, -12, -18, -24, -48) if r > lowest), lowest]
        rough: dict[int, Estimate] = {}
        for level in levels:
            estimate = self._window(side, level)
            if estimate and estimate.settled:
                return self._grow_step(side, level, estimate, claimed)
            if estimate:
                rough[level] = estimate
        if not rough:
            return None
        if self._diverges(side, min(rough)):
            return Estimate(math.copysign(inf, rough[min(rough)].slope), 0.0)
        level = min(rough, key=lambda level: rough[level].error)
        if level != lowest and rough[level].error > 0.1 * abs(rough[level].slope):
            return None  # f turns faster than floats can follow, as sin does at 1e17
        return self._grow_step(side, level, rough[level], claimed)

    def _diverges(self, side: int, level: int) -> bool:
        """Whether the quotients grow without bound as the step shrinks: a jump, or sqrt at 0."""
        qs = [self._quotient(side, self._step(level + i))[1] for i in range(2 * WINDOW)]
        return all(qs[i + 1] and qs[i] / qs[i + 1] > 1.01 for i in range(len(qs) - 1))

    def _grow_step(self, side: int, level: int, best: Estimate, claimed: float) -> Estimate:
        """Larger steps are used for as long as they agree with the smaller ones."""
        useful = 1e12 * self.noise / abs(claimed) if claimed and isfinite(claimed) else 0.0
        longest = min(max(self.size, abs(self.y), useful), self.longest)
        while best.error > TINY * abs(best.slope) and self._step(level + WINDOW) <= longest:
            level += 1
            estimate = self._window(side, level)
            if estimate is None or not best.allows(*estimate[:2]):
                break
            if estimate.error < best.error:
                best = estimate
            elif estimate.error > 100 * best.error and not estimate.settled:
                break
        return best

    def _window(self, side: int, level: int) -> Estimate | None:
        """The quotients from this level up, extrapolated to a step of 0 by Neville's scheme."""
        pairs = [self._quotient(side, self._step(level + i)) for i in range(WINDOW)]
        step, quotients = pairs[0][0], [q for _, q in pairs]
        if not all(map(isfinite, quotients)):
            return None
        ts = [(h / step) ** (1 if side else 2) for h, _ in pairs]  # two sides cancel odd powers
        column, coarser = quotients, []
        for order in range(1, WINDOW):
            coarser.append(column[-1])
            column = [
                column[i] + (column[i] - column[i + 1]) * ts[i] / (ts[i + order] - ts[i])
                for i in range(WINDOW - order)
            ]
        slope = column[0]
        truncation = 4 * max(abs(slope - other) for other in coarser[-2:])
        # A result that stands still may have lost its digits inside f, as log(1 + exp(−40)) has.
        noise = self.noise if all(quotients) else max(self.noise, math.ulp(self.size))
        rounding = 8 * (noise / step + math.ulp(max(map(abs, quotients))))
        error = truncation + rounding
        if abs(slope) <= error:  # that f is level far away says nothing about its slope here
            error = max(error, 1e3 * noise / self.size)
        settled = truncation <= max(4 * rounding, TINY * abs(slope))
        return Estimate(slope + 0.0, error, settled) if isfinite(error) else None

    def _lowest(self) -> int:
        return max(LOWEST, math.ceil(math.log(4 * math.ulp(self.x) / self.first, RATIO)))

    def _step(self, level: int) -> float:
        half = math.pow(RATIO, level / 2)  # the whole power could overflow
        return self.first * half * half

    def _quotient(self, side: int, step: float) -> tuple[float, float]:
        """The step as floats can take it, and rise over run."""
        step = (abs(self.x) + step) - abs(self.x)
        low = self.x if side == RIGHT else self.x - step
        high = self.x if side == LEFT else self.x + step
        return step, (self.at(high) - self.at(low)) / (high - low) if high > low else nan


def _near(slope: float, claimed: float) -> bool:
    return abs(slope - claimed) <= TOLERANCE * abs(claimed)


def _at_kink(claimed: float, left: Estimate | None, right: Estimate | None) -> Comparison:
    """Any slope from the left one to the right one will do. A jump's may also be taken as 0."""
    sides = [side for side in (left, right) if side]
    slopes = [side.slope for side in sides]
    interval = slopes if all(map(isfinite, slopes)) else [0.0, *slopes]
    fits = min(interval) <= claimed <= max(interval) or any(side.accepts(claimed) for side in sides)
    both = (left.slope if left else nan, right.slope if right else nan)
    return Comparison("kink" if fits else "wrong", sum(slopes) / len(slopes), inf, both)
