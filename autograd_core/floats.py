"""Plain float arithmetic, in the few places where Python's own would raise or lose the answer."""

import math
import sys
from collections.abc import Sequence
from math import inf, nan
from numbers import Complex, Real
from operator import mul
from typing import Any

SMALLEST = sys.float_info.min  # below this, a float has fewer than its 53 bits


def is_number(x: object) -> bool:
    """Whether `x` is one real number: a float, an int, a bool, a Fraction, a NumPy scalar..."""
    if isinstance(x, (float, int, Real)):
        return True
    if isinstance(x, Complex) or hasattr(x, "_apply_op"):
        return False
    if hasattr(x, "dtype"):
        return getattr(x, "ndim", None) == 0 and getattr(x.dtype, "kind", "f") in "biuf"
    return hasattr(x, "__float__")


def number(x: Any, user: str) -> float:
    """`x` as a float, or a TypeError that names the function, `user`, that was given it."""
    if type(x) is float or type(x) is int or is_number(x):
        return float(x)
    advice = ""
    if hasattr(x, "_apply_op"):
        advice = " Use the Value itself, or v.data for its number alone."
    elif isinstance(x, (list, tuple)) or getattr(x, "ndim", 0) > 0:
        advice = " Take its items one at a time."
    raise TypeError(f"{user} needs a real number, not the {type(x).__name__} {x!r:.60}.{advice}")


def exp(x: float) -> float:
    try:
        return math.exp(x)
    except OverflowError:
        return inf


def power(a: float, b: float) -> float:
    """aᵇ, or a ValueError where there is no real answer."""
    try:
        return math.pow(a, b) if a == a and b == b else nan  # Python says that nan ** 0 is 1
    except OverflowError:
        return _infinite_power(a, b)


def _infinite_power(a: float, b: float) -> float:
    return math.copysign(inf, a) if b % 2 == 1 else inf


def scaled_power(c: float, a: float, b: float) -> float:
    """c·aᵇ, also where aᵇ alone is too large or too small for a float. A factor of 0 gives 0."""
    if c == 0.0:
        return 0.0
    try:
        whole = power(a, b)
    except ValueError:  # not real, or 0 to a negative power
        return nan if a else c * _infinite_power(a, b)
    if SMALLEST <= abs(whole) < inf or whole != whole:
        return c * whole
    root = power(abs(a), b / 4)
    return math.copysign(1.0, whole) * c * root * root * root * root if root else 0.0


def total(xs: Sequence[float]) -> float:
    try:
        return math.fsum(xs)
    except (OverflowError, ValueError):  # a partial sum overflowed, or inf met -inf
        return sum(x / 2.0**64 for x in xs) * 2.0**64


def mean(xs: Sequence[float]) -> float:
    whole = total(xs)
    return whole / len(xs) if math.isfinite(whole) else total([x / len(xs) for x in xs])


def dot(xs: Sequence[float]) -> float:
    """The weighted sum of (w₁, …, wₙ, x₁, …, xₙ, b)."""
    n = len(xs) // 2
    return total([*map(mul, xs[:n], xs[n:]), xs[-1]])


def largest(xs: Sequence[float]) -> float:
    return nan if any(map(math.isnan, xs)) else max(xs)


def where(condition: float, a: float, b: float) -> float:
    return (a if condition else b) if condition == condition else nan


def sign(x: float) -> float:
    return 1.0 if x > 0.0 else -1.0 if x < 0.0 else x * x  # 0 and NaN stay as they are


def floor(x: float) -> float:
    return x // 1.0 if math.isfinite(x) else x


def chain(a: float, b: float) -> float:
    """a·b, where a factor of exactly 0 gives 0 even against inf or NaN."""
    return a * b if a and b else 0.0
