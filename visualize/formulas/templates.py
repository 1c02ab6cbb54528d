"""Reading the text in the table of operations, such as "{out}(1 − {out})", into a formula."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import lru_cache

from visualize.formulas.tree import (
    RELATIONS,
    Formula,
    constant,
    is_known,
    negative,
    product_of,
    sum_of,
)

_TOKEN = re.compile(r"\{\w+\}|\d+(?:\.\d+)?|[A-Za-zΑ-ω]\w*′?\(| / |\S")


def slots(count: int) -> list[str]:
    """Names for operands that leave an operation's text a template."""
    return [f"{{{i}}}" for i in range(count)]


def fill(template: str, operand: Callable[[str], Formula], value: float) -> Formula:
    """The template's formula, with `operand("0")` for {0} and `operand("out")` for {out}."""

    def filled(formula: Formula) -> Formula:
        if formula.kind == "slot":
            return operand(formula.text)
        return formula._replace(parts=tuple(map(filled, formula.parts)))

    result = filled(_read(template))
    return result._replace(value=value) if result.kind == "opaque" else result


@lru_cache(maxsize=256)
def _read(template: str) -> Formula:
    return _Reader(template).comparison()


class _Reader:
    """Recursive descent: each method reads a formula that binds tighter than the one before."""

    def __init__(self, template: str) -> None:
        self._tokens = ["", *reversed(_TOKEN.findall(template))]

    def _take(self, *tokens: str) -> str:
        return self._tokens.pop() if self._tokens[-1] in tokens else ""

    def comparison(self) -> Formula:
        left = self._sum()
        sign = self._take(*RELATIONS)
        return Formula("comparison", (left, self._sum()), sign) if sign else left

    def _sum(self) -> Formula:
        terms = [negative(self._product()) if self._take("−") else self._product()]
        while sign := self._take("+", "−"):
            terms.append(self._product() if sign == "+" else negative(self._product()))
        return sum_of(terms)

    def _product(self) -> Formula:
        left = self._power()
        while True:
            if sign := self._take("/", " / "):
                left = Formula("quotient", (left, self._power()), sign)
            elif self._take("·"):
                left = product_of([left, self._power()], " · ")
            elif self._tokens[-1].endswith(("(", "}")):
                left = product_of([left, self._power()])
            else:
                return left

    def _power(self) -> Formula:
        base = self._atom()
        if self._take("²"):
            return Formula("power", (base, constant(2)))
        return Formula("power", (base, self._atom())) if self._take("^") else base

    def _atom(self) -> Formula:
        token = self._tokens.pop()
        if token[0] == "{":
            return Formula("slot", text=token[1:-1])
        if token[-1] not in "([|":
            return constant(math.pi if token == "π" else float(token))
        parts = [self.comparison()]
        while self._take(","):
            parts.append(self.comparison())
        self._tokens.pop()  # the closing bracket
        if token == "(":
            return parts[0]
        if token == "|":
            return Formula("absolute", tuple(parts))
        if token == "[":
            return Formula("indicator" if len(parts) == 1 else "list", tuple(parts))
        return Formula("call" if is_known(token[:-1]) else "opaque", tuple(parts), token[:-1])
