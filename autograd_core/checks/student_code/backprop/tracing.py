"""Versions of a loss in which an activation has another slope.

To forget the slope of a = f(z) is to take it as 1. That is the true gradient of a loss in which a
is replaced by a₀ + (z − z₀). So we watch the arrays that pass through NumPy, find each pair z and
f(z) by its numbers, however f was written, and measure the slopes of that other loss.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from autograd_core import functions, operations
from autograd_core.checks.student_code.backprop.measuring import Floats, Loss, Params
from autograd_core.checks.student_code.backprop.watching import watched
from autograd_core.op import table

MAX_ARRAYS = 3000  # a loop over the examples makes many
WINDOW = 12  # how many arrays may be made on the way from z to f(z)
MAX_SITES = 8  # how many uses of one function are tried one by one

FUNCTIONS: dict[str, Callable[[float], float]] = {
    name: op for name, op in table().items() if op.arity == 1 and op.rules and name != "neg"
}
FUNCTIONS |= {
    "the square": lambda x: x * x,
    "swish": lambda x: x * operations.sigmoid(x),
    "elu": lambda x: x if x > 0 else functions.expm1(x),
}


class Site(NamedTuple):
    """One a = f(z), with the last turn at which the hook sees z, and those at which it sees a."""

    z: Floats
    a: Floats
    z_turn: int
    a_turns: list[int]


Change = tuple[Site, Any, float]  # a site, the entries that get another slope, and that slope


class TracedLoss:
    """The functions that a loss applies, at one point."""

    def __init__(self, loss: Loss, params: Params) -> None:
        self.loss, self.params = loss, params

    @cached_property
    def sites(self) -> dict[str, list[Site]]:
        return _sites(self.loss, self.params)

    def in_float64(self) -> Loss:
        """The loss without its casts to float32, if it has any."""
        wider = _changed(self.loss, [])
        with suppress(Exception):
            if 1e-12 < abs(wider(self.params) / self.loss(self.params) - 1) < 1e-3:
                return wider
        return self.loss

    def without_kinks(self) -> dict[float, Loss]:
        """The loss for each slope that a ReLU may take at exactly 0: left, right or halfway."""
        return {side: _changed(self.loss, ks) for side in (0, 1, 0.5) if (ks := self._kinks(side))}

    def _kinks(self, side: float) -> list[Change]:
        changes = []
        for site in (*self.sites.get("relu", ()), *self.sites.get("leaky_relu", ())):
            left = site.a.min() / site.z.min() if site.z.min() < 0 else 0.0
            if not site.z.all():
                changes.append((site, site.z == 0, left + side * (1 - left)))
        return changes

    def guesses(self, side: float) -> Iterator[tuple[str, Loss]]:
        """Each function's name, and the loss without its slope: everywhere, or in one layer."""
        for name, sites in self.sites.items():
            by_shape = defaultdict(list)
            for site in sites:
                by_shape[site.z.shape].append(site)
            layers = [[site] for site in sites] if len(sites) <= MAX_SITES else [*by_shape.values()]
            for group in [sites, *(layers[:MAX_SITES] if len(layers) > 1 else ())]:
                changes: list[Change] = [(site, True, 1.0) for site in group]
                yield name, _changed(self.loss, self._kinks(side) + changes)


def _sites(loss: Loss, params: Params) -> dict[str, list[Site]]:
    arrays: dict[tuple[Any, ...], tuple[Floats, list[int]]] = {}
    turns = count()

    def note(x: Floats) -> Floats:
        turn, key = next(turns), (x.shape, hash(x.tobytes()))
        if key in arrays:
            arrays[key][1].append(turn)
        elif len(arrays) < MAX_ARRAYS and x.size:
            arrays[key] = x.astype(float), [turn]
        return x

    with suppress(Exception):  # a loss that cannot be watched gives no guesses
        watched(loss, note)(params)
    found: defaultdict[str, list[Site]] = defaultdict(list)
    seen = list(arrays.values())
    for i, (z, z_turns) in enumerate(seen):
        later = [
            Site(z, a, max(turn for turn in z_turns if turn < a_turns[0]), a_turns)
            for a, a_turns in seen[i + 1 : i + WINDOW]
            if a.shape == z.shape and not np.allclose(a, z, rtol=1e-4, atol=1e-5)
        ]
        for name, matches in _tests(z) if later else ():
            found[name] += [site for site in later if matches(site.a)]
    return {name: sites for name, sites in found.items() if sites}


def _tests(z: Floats) -> Iterator[tuple[str, Callable[[Floats], bool]]]:
    """For each function f, a test of whether an array is f(z), on a sample of its entries."""
    sample = [int(z.argmin()), int(z.argmax()), *range(0, z.size, z.size // 6 + 1)]
    zs = z.flat[sample].tolist()

    def equal_to(expected: list[float]) -> Callable[[Floats], bool]:
        return lambda a: all(
            math.isclose(a.flat[k], x, rel_tol=1e-5, abs_tol=1e-6)
            for k, x in zip(sample, expected, strict=True)
        )

    for name, f in FUNCTIONS.items():
        with suppress(ValueError, ArithmeticError):
            yield name, equal_to([f(x) for x in zs])

    def leaky(a: Floats) -> bool:
        slope = float(a.flat[sample[0]]) / zs[0] if zs[0] < 0 < zs[1] else 0.0
        return 0 < slope < 1 and equal_to([functions.leaky_relu(x, slope) for x in zs])(a)

    yield "leaky_relu", leaky
    for axis in range(z.ndim):
        terms = np.exp(z - z.max(axis, keepdims=True))
        yield "softmax", equal_to((terms / terms.sum(axis, keepdims=True)).flat[sample].tolist())


def _changed(loss: Loss, changes: list[Change]) -> Loss:
    inputs = {site.z_turn for site, _, _ in changes}
    outputs = {turn: change for change in changes for turn in change[0].a_turns}

    def run(params: Params) -> float:
        turns, now = count(), dict[int, Floats]()

        def replace(x: Floats) -> Floats:
            if (turn := next(turns)) in outputs:
                site, entries, slope = outputs[turn]
                x = np.where(entries, site.a + slope * (now[site.z_turn] - site.z), x)
            if turn in inputs:
                now[turn] = x.copy()
            return x

        return watched(loss, replace)(params)

    return run
