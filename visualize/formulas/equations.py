"""Equations that are true as they are written.

"=" stands between two sides that are equal, and "≈" where a number has been rounded. Even then a
calculator gives nearly the same result, since operands get more figures where they cancel.

>>> multiplied(-2, 0.25), multiplied(-3.1170001, 0.2178949)
('−2 × 0.25 = −0.5', '−3.12 × 0.218 ≈ −0.679')
>>> summed([1 / 3, -0.3332], 1 / 3 - 0.3332)
'0.333333 − 0.3332 = 0.000133'
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from math import isclose, isinf, isnan

from autograd_core.numerics import chain
from visualize.formulas.tree import Formula, evaluate, negative, numeral, product_of, sum_of
from visualize.formulas.writing import write
from visualize.text import EXACT, finer, number, parse_number

NEAR = 0.015  # as far as a few numbers of three figures can be off
_SATURATING = ("σ", "tanh", "softplus", "gelu", "Φ", "erfc", "exp", "expm1", "logsumexp")


def rounded(x: float) -> Formula:
    """A result as it is written, with the value that a reader takes from that."""
    return _as_written(number(x))


def with_numbers(formula: Formula, result: float) -> Formula | None:
    """The formula with numbers for its symbols, or None if no figures would give `result`."""
    for figures in (None, *range(4, 13)):
        numbers = substituted(formula, figures)
        if is_near(evaluate(numbers), result, NEAR):
            return numbers
    numbers = substituted(formula)
    scale = max((abs(part.value) for part in numbers.walk() if part.kind == "number"), default=0)
    is_noise = formula.kind == "sum" and abs(result) < 1e-9 * scale  # the terms cancel completely
    return numbers if is_noise and abs(evaluate(numbers)) <= NEAR * scale else None


def substituted(formula: Formula, figures: int | None = None) -> Formula:
    """Each symbol as its number: as it is written everywhere, or else to more `figures`."""
    if formula.kind not in ("symbol", "number", "derivative"):
        parts = tuple(substituted(part, figures) for part in formula.parts)
        times = formula.kind == "product" and formula.text != "()"
        return formula._replace(parts=parts, text=" × " if times else formula.text)
    usual = formula.text if formula.kind == "number" else number(formula.value)
    return _as_written(finer(formula.value, usual, figures) if figures else usual)


def signs(sides: Sequence[Formula]) -> list[str]:
    """The sign that stands before each side but the first."""
    return ["=" if _are_equal(*pair) else "≈" for pair in pairwise(sides)]


def distinct(sides: Sequence[Formula | None]) -> list[Formula]:
    """The sides, without those that are missing or that read like a later one."""
    texts = [side and write(side) for side in sides]
    return [side for i, side in enumerate(sides) if side and texts[i] not in texts[i + 1 :]]


def equation(*sides: Formula | None) -> str:
    first, *others = kept = distinct(sides)
    joined = (f"{sign} {write(side)}" for sign, side in zip(signs(kept), others, strict=True))
    return " ".join([write(first), *joined])


def equals(x: float) -> str:
    """The end of an equation: "= 0.5", or "≈ 0.333"."""
    return f"{signs([numeral(x), rounded(x)])[0]} {number(x)}"


def worked(formula: Formula, result: float) -> str:
    """The formula in numbers, and its result."""
    return equation(with_numbers(formula, result), rounded(result))


def multiplied(a: float, b: float) -> str:
    return worked(product_of([numeral(a), numeral(b)]), chain(a, b))


def summed(terms: Sequence[float], total: float) -> str:
    return worked(signed_sum(terms), total)


def signed_sum(terms: Sequence[float]) -> Formula:
    """Numbers to be added, written 1 − 3 and not 1 + (−3)."""
    return sum_of([negative(numeral(-x)) if x < 0 else numeral(x) for x in terms])


def is_near(a: float, b: float, tolerance: float) -> bool:
    return isclose(a, b, rel_tol=tolerance) or (isnan(a) and isnan(b))


def is_rounded(formula: Formula) -> bool:
    """Whether a number in it is written to fewer figures than it has."""
    numbers = (part for part in formula.walk() if part.kind == "number")
    return not all(is_near(parse_number(x.text), x.value, EXACT) for x in numbers)


def _as_written(text: str) -> Formula:
    return Formula("number", text=text, value=parse_number(text))


def _are_equal(left: Formula, right: Formula) -> bool:
    if is_rounded(left) or is_rounded(right) or (right.kind == "number" and isinf(right.value)):
        return False
    if any(part.kind in ("symbol", "derivative") for part in right.walk()):
        return True
    if right.kind == "number" and any(map(_is_saturated, left.walk())):
        return False
    return is_near(evaluate(left), evaluate(right), EXACT)


def _is_saturated(formula: Formula) -> bool:
    """σ(40) is 1 to every digit of a float, and yet it is not 1."""
    may = formula.kind == "call" and formula.text in _SATURATING
    return may and any(abs(evaluate(part)) > 6 for part in formula.parts)
