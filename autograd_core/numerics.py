"""Plain float arithmetic, in the few places where Python's own would raise or lose the answer."""

import math
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from math import inf, nan
from operator import mul

SMALLEST = sys.float_info.min  # below this, a float has fewer than its 53 bits


def _or_infinity(f: Callable[[float], float], odd: bool = False) -> Callable[[float], float]:
    """`f`, with infinity in place of Python's OverflowError."""

    @wraps(f)
    def safe(x: float) -> float:
        try:
            return f(x)
        except OverflowError:
            return math.copysign(inf, x) if odd else inf

    return safe


exp, expm1, cosh = map(_or_infinity, (math.exp, math.expm1, math.cosh))
sinh = _or_infinity(math.sinh, odd=True)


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
        raised = power(a, b)
    except ValueError:  # not real, or 0 to a negative power
        return nan if a else c * _infinite_power(a, b)
    if SMALLEST <= abs(raised) < inf or raised != raised:
        return c * raised
    root = power(abs(a), b / 4)
    return math.copysign(1.0, raised) * c * root * root * root * root if root else 0.0


def log_of_base(a: float) -> float:
    """log(a) in the slope of aᵇ for b. 0ᵇ does not change with b, and (−2)ᵇ has no such slope."""
    return math.log(a) if a > 0.0 else 0.0 if a == 0.0 else nan


def total(xs: Sequence[float]) -> float:
    try:
        return math.fsum(xs)
    except (OverflowError, ValueError):  # a partial sum overflowed, or inf met -inf
        return sum(x / 2.0**64 for x in xs) * 2.0**64


def mean(xs: Sequence[float]) -> float:
    summed = total(xs)
    return summed / len(xs) if math.isfinite(summed) else total([x / len(xs) for x in xs])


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
