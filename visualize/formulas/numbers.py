"""The numbers of one picture or explanation, each written the same way wherever it stands."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from autograd_core.numerics import chain
from visualize.formulas.equations import concluded, rounded, signed_sum, with_numbers
from visualize.formulas.tree import Formula, product_of
from visualize.text import FIGURES, finer, number, typed

_NUMBERS = ("number", "symbol", "derivative")


class NumberFormat:
    """Those that were `given` are written as typed, and all others to at least so many `figures`.

    >>> from visualize.formulas.tree import symbol
    >>> numbers, x = NumberFormat(given=[3.14159265]), 1000 / 3
    >>> numbers.text(-3.14159265), numbers.text(x)
    ('−3.14159265', '333')
    >>> numbers.refine([(Formula("call", (symbol("x", x),), "sin"), 0.3188)])
    >>> numbers.text(x)
    '333.33'
    >>> numbers.multiplied(-2, 0.25), numbers.multiplied(-3.1170001, 0.2178949)
    ('−2 × 0.25 = −0.5', '−3.12 × 0.218 ≈ −0.679')
    >>> numbers.summed([0.1 + 0.2, -0.3], 0.1 + 0.2 - 0.3)
    '0.3 − 0.3 = 0 (rounding error leaves 5.55e−17)'
    """

    def __init__(self, given: Iterable[float], figures: int = FIGURES) -> None:
        self._given, self._figures = set(map(abs, given)), figures
        self._finer: dict[float, str] = {}  # by size, so that x and −x read alike

    def text(self, x: float) -> str:
        if abs(x) in self._finer:
            return "−" * (x < 0) + self._finer[abs(x)]
        usual = typed(x) if abs(x) in self._given else number(x)
        return usual if self._figures == FIGURES else finer(x, usual, self._figures)

    def numeral(self, x: float) -> Formula:
        return Formula("number", text=self.text(x), value=x)

    def result(self, x: float) -> Formula:
        """`x` at the end of an equation."""
        return rounded(x, self.text(x))

    def multiplied(self, a: float, b: float) -> str:
        return self._worked(product_of([self.numeral(a), self.numeral(b)]), chain(a, b))

    def summed(self, terms: Sequence[float], total: float, is_inexact: bool = False) -> str:
        return self._worked(signed_sum(terms, self.numeral)._replace(is_inexact=is_inexact), total)

    def _worked(self, formula: Formula, result: float) -> str:
        return concluded([with_numbers(formula, result)], formula, self.numeral(result))

    def put_into(self, formula: Formula) -> Formula:
        """The formula with its numbers in place of its symbols."""
        if formula.kind in _NUMBERS:
            return self.numeral(formula.value)._replace(is_inexact=formula.is_inexact)
        return formula._replace(parts=tuple(map(self.put_into, formula.parts)))

    def refine(self, equations: Sequence[tuple[Formula, float]]) -> None:
        """Add figures until a calculator gets each formula's result from what is written."""
        before = None
        while before != self._finer:  # figures for one equation can upset another
            before = dict(self._finer)
            for formula, result in equations:
                usual = self.put_into(formula)
                enough = with_numbers(usual, result, self.text(result)) or usual
                for old, new in zip(usual.walk(), enough.walk(), strict=True):
                    if old.kind == "number" and len(new.text) > len(self.text(old.value)):
                        self._finer[abs(old.value)] = new.text.removeprefix("−")
