"""Recognising the slip in an array of gradients that is wrong."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from autograd_core.checks.reports import figure
from autograd_core.checks.student_code.backprop.measuring import Floats, Loss, Slopes, size_of

MAX_DIRECTIONS = 6  # along which a guess is tested

Guesses = Iterable[tuple[str, Loss]]  # a function's name, and the loss without its slope


class Slip(NamedTuple):
    """A kind of slip, and a sentence about it without its subject, as in "is transposed."."""

    kind: str
    says: str


def wrong_shape(measured: Slopes, given: Floats, shape: tuple[int, ...]) -> Slip:
    says = f"has the shape {given.shape}, and its parameter has {shape}."
    if given.T.shape == shape:
        return Slip("transposed", f"is transposed: it {says}")
    for axis in range(given.ndim):
        total = given.sum(axis)
        if given.shape[axis] > 1 and total.size == math.prod(shape) and _factor(measured, total):
            return Slip("shape", f"{says} Add it up over the examples, along axis {axis}.")
    if given.size == math.prod(shape) and measured.accepts(given):
        return Slip("shape", f"{says} The numbers are right: look at keepdims, or reshape it.")
    return Slip("shape", says)


def wrong_numbers(measured: Slopes, given: Floats, guesses: Guesses) -> Slip:
    """The simplest slip that fits. Note that a single number is always off by some factor."""
    if not np.isfinite(given).all():
        return Slip("unknown", "holds NaN or infinity. Look for log(0), 0/0 or an overflow.")
    if size_of(given) <= 1e-14 * size_of(measured.slopes):
        return Slip("unknown", "is all zeros, but the loss does change with its parameter.")
    if measured.accepts(-given):
        return Slip("sign", "has the wrong sign. The minus belongs to the update, θ − α·gradient.")
    if given.ndim == 2:
        for other in (given.T, given.reshape(given.shape[::-1]).T):
            if measured.accepts(other):
                return Slip("transposed", "is transposed: its rows and columns are exchanged.")
    factor = _factor(measured, given)
    informative = np.count_nonzero(np.abs(measured.slopes) > measured.errors) > 1
    if factor and informative and _is_simple(factor):
        return _off_by(factor)
    if missing := _missing_slope(measured, given, guesses):
        return missing
    if factor and (informative or _is_simple(factor)):
        return _off_by(factor)
    return _unknown(measured, given)


def _factor(measured: Slopes, given: Floats) -> float | None:
    """The k for which `given` is k times the right gradient, if there is one."""
    weighted = np.nan_to_num(measured.slopes / measured.errors**2)
    k = float(weighted @ measured.along(given) / (weighted @ np.nan_to_num(measured.slopes)))
    size = max(abs(k), 1 / abs(k)) if k and math.isfinite(k) else 0
    if not 0 < size < 1e15:
        return None
    simplest = math.copysign(round(size) if abs(k) > 1 else 1 / round(size), k)
    return next((factor for factor in (simplest, k) if measured.accepts(given / factor)), None)


def _is_simple(factor: float) -> bool:
    """Whether the factor is ±n or ±1/n."""
    size = max(abs(factor), 1 / abs(factor))
    return size < 1000 and math.isclose(size, round(size))


def _off_by(factor: float) -> Slip:
    large, size = abs(factor) > 1, max(abs(factor), 1 / abs(factor))
    says = f"is {size:.5g} times too {'large' if large else 'small'}"
    says += ", with the wrong sign" if factor < 0 else ""
    if size == 2:
        guess = ": the 2 from the slope of a square, or a ½ in the loss?"
    elif not math.isclose(size, round(size)):
        guess = ". Has a learning rate or another constant got into it?"
    elif large:
        guess = ": the batch size? A loss that is a mean needs the mean of the gradients."
    else:
        guess = ": the batch size? Divide by it once if the loss is a mean, and not if it is a sum."
    return Slip("factor", says + guess)


def _missing_slope(measured: Slopes, given: Floats, guesses: Guesses) -> Slip | None:
    """The function without whose slope the loss would have the gradient that was given."""
    claimed = measured.along(given)
    gaps = np.abs(claimed - measured.slopes)  # a guess must explain most of these
    allowed = measured.errors + np.minimum(1e-3 * (np.abs(claimed) + size_of(claimed)), gaps / 10)
    telling = np.argsort(-gaps / allowed)[:MAX_DIRECTIONS]
    for name, loss in guesses if gaps[telling[0]] > 2 * allowed[telling[0]] else ():
        found = (measured.sides(measured.directions[k], measured.step, loss) for k in telling)
        with suppress(Exception):  # the changed loss need not run
            pairs = zip(telling, found, strict=True)
            if all(abs(sides.mean() - claimed[k]) <= allowed[k] for k, sides in pairs):
                return Slip("missing slope", f"is what you get if {name}'s slope is left out.")
    return None


def _unknown(measured: Slopes, given: Floats) -> Slip:
    """No known slip fits, so show the worst entry."""
    if not measured.slopes.any():
        return Slip("unknown", "is not 0, but the loss does not change with its parameter.")
    entries = measured.entries
    gaps = (np.abs(measured.along(given) - measured.slopes) - measured.errors)[: len(entries)]
    k = int(np.nan_to_num(gaps).argmax())
    if not gaps[k] > 0:
        return Slip(
            "unknown", "is wrong in some entries, although those that were sampled are right."
        )
    index = ", ".join(map(str, np.unravel_index(entries[k], given.shape)))
    values = f"{figure(given.flat[entries[k]])}, and the slope is {figure(measured.slopes[k])}"
    return Slip("unknown", f"is wrong: {f'at [{index}] ' if index else ''}it has {values}.")
