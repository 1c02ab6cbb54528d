"""The table's formulas and the optimisers' rules, traced with symbols and written as JavaScript.

The types of what is written here are in `generated.d.ts`.
"""

from __future__ import annotations

import json
import math
import operator
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

from autograd_core import Value, numerics, primitives
from autograd_core.custom import CustomOp
from autograd_core.op import ListOp, Op
from autograd_core.replay.symbols import Symbol
from autograd_core.support.validation import check_number
from nn import Optimizer

Slopes = Callable[[Op, Sequence[Symbol], Symbol], Sequence[Any]]

_TESTS = dict(zip(primitives.COMPARISONS, ("<", "<=", ">", ">=", "===", "!=="), strict=True))
_MATH = (
    "acos acosh asin asinh atan atan2 atanh cbrt cos cosh exp expm1 log log10 log1p log2 sin sinh "
    "sqrt tan tanh"
)
_IMPORTED = "erfc, logOfBase, outside, power, scaledPower, total"  # from primitives.js

# The float functions that every formula comes down to, and how JavaScript spells each.
_SPELLINGS: dict[Callable[..., Any], str] = {
    **{
        getattr(module, name): f"Math.{name}({{all}})"
        for module in (math, numerics)
        for name in _MATH.split()
        if hasattr(module, name)
    },
    operator.add: "{0} + {1}",
    operator.sub: "{0} - {1}",
    operator.mul: "{0} * {1}",
    operator.truediv: "{0} / {1}",
    operator.neg: "-{0}",
    abs: "Math.abs({0})",
    math.erfc: "erfc({0})",
    numerics.sign: "Math.sign({0})",
    numerics.floor: "Math.floor({0})",
    numerics.where: "{0} !== {0} ? NaN : {0} !== 0 ? {1} : {2}",
    numerics.chain: "{0} !== 0 && {1} !== 0 ? {0} * {1} : 0",
    numerics.power: "power({all})",
    numerics.scaled_power: "scaledPower({all})",
    numerics.log_of_base: "logOfBase({0})",
    numerics.largest: "Math.max({all})",
    numerics.total: "total([{all}])",
    numerics.mean: "total([{all}], {count})",
}


class Body:
    """The statements of one JavaScript function. Its symbols add one for each operation."""

    def __init__(self, check_domains: bool = False) -> None:
        self.lines: list[str] = []
        self._check_domains = check_domains
        self._known: dict[str, Symbol] = {}

    def let(self, expression: str) -> Symbol:
        """A symbol for the expression, which is computed once however often it is asked for."""
        if expression not in self._known:
            self._known[expression] = symbol = Symbol(self, len(self._known))
            self.lines.append(f"const {self.text(symbol)} = {expression};")
        return self._known[expression]

    def text(self, x: Any) -> str:
        if isinstance(x, Symbol):
            return f"t{x.index}"
        written = json.dumps(check_number("A formula", x))  # with JavaScript's Infinity and NaN
        return f"({written})" if written.startswith("-") else written

    def apply(self, op: Op, operands: Sequence[Any]) -> Any:
        arguments = [list(operands)] if isinstance(op, ListOp) else operands
        for check in op.domain if self._check_domains else ():
            if isinstance(fails := check.fails(*arguments), Symbol):
                advice = json.dumps(check.advice)
                self.lines.append(f"if ({self.text(fails)} !== 0) return outside({advice});")
        texts = [self.text(x) for x in operands]
        if op in _TESTS:
            return self.let(f"{texts[0]} {_TESTS[op]} {texts[1]} ? 1 : 0")
        if op.forward is numerics.dot:
            n = len(texts) // 2
            return self.let(" + ".join([*map("{} * {}".format, texts[:n], texts[n:]), texts[-1]]))
        if spelling := _SPELLINGS.get(op.forward):
            return self.let(spelling.format(*texts, all=", ".join(texts), count=len(texts)))
        return op.forward(*arguments)

    def store(self, array: str, results: Sequence[Any]) -> None:
        self.lines += [f"{array}[{k}] = {self.text(x)};" for k, x in enumerate(results)]

    def method(self, header: str) -> str:
        return "\n".join([f"{header} {{", *self.lines, "}"])


def traced_slopes(op: Op, operands: Sequence[Symbol], out: Symbol) -> Sequence[Any]:
    """The slopes on symbols. `slopes_at` would refuse those of a user's operation as no numbers."""
    if not isinstance(op, CustomOp):
        return op.slopes_at(operands, out)
    slopes = op.slopes(*operands, out)
    return slopes if isinstance(slopes, (tuple, list)) else [slopes]


def operation(op: Op, count: int, slopes_of: Slopes) -> str:
    """An operation on `count` operands, as an `Operation`."""
    forward, backward = Body(check_domains=True), Body()
    reads = [f"v[at[i+{k}]]" for k in range(count)]
    try:
        out = forward.apply(op, [forward.let(read) for read in reads])
        forward.lines.append(f"return {forward.text(out)};")
        slopes = slopes_of(op, [backward.let(read) for read in reads], backward.let("out"))
        upstream = backward.let("upstream")
        backward.store("shares", [primitives.chain(upstream, slope) for slope in slopes])
    except (TypeError, AttributeError) as error:
        raise _untraceable(f"the operation {op.name}") from error
    methods = [
        forward.method("forward(v, at, i)"),
        backward.method("backward(v, at, i, out, upstream, shares)"),
    ]
    return "{" + ",\n".join(methods) + "}"


def rule(optimizer: Optimizer) -> str:
    """An optimiser's rule, as a `Rule`. Its rate and weight decay can change at any step."""
    name = type(optimizer).__name__
    if getattr(optimizer.step, "__func__", None) is not Optimizer.step:
        raise ValueError(f"A page cannot run {name}'s own `step`. Write its rule in `update`.")
    state = [(0.0,) * optimizer.remembers]
    scratch = deepcopy(optimizer.with_settings(params=[Value(1.0)], state=state, counts=[0]))
    traced = _traced_rule(scratch)
    scratch.params[0].grad = 0.5
    scratch.step()
    if _traced_rule(scratch) != traced:
        raise ValueError(
            f"A page cannot run {name}, because its rule changes from one step to the next. "
            "Keep what it remembers in `state`, and what depends on the step in `schedule`."
        )
    return traced


def _traced_rule(optimizer: Optimizer) -> str:
    schedule, update = Body(), Body()
    try:
        twin = optimizer.with_settings(lr=schedule.let("lr"), weight_decay=schedule.let("decay"))
        factors = twin.schedule(schedule.let("t"))
        schedule.store("factors", factors)
        twin = optimizer.with_settings(lr=update.let("lr"), weight_decay=update.let("decay"))
        state = [update.let(f"state[i+{k}]") for k in range(optimizer.remembers)]
        given = [update.let(f"factors[{k}]") for k in range(len(factors))]
        update.store("next", twin.decayed_update(update.let("p"), update.let("g"), state, given))
    except (TypeError, AttributeError) as error:
        raise _untraceable(f"the rule of {type(optimizer).__name__}") from error
    parts = [
        f"remembers: {optimizer.remembers}",
        schedule.method("schedule(t, lr, decay, factors)"),
        update.method("update(p, g, state, i, factors, lr, decay, next)"),
    ]
    return "{" + ",\n".join(parts) + "}"


def module(operations: Sequence[str], rules: Sequence[str] = ()) -> str:
    """The text of `generated.js`."""
    lists = {"OPERATIONS": operations, "RULES": rules}
    lines = [f'import {{ {_IMPORTED} }} from "./primitives.js";']
    lines += [f"export const {name} = [{', '.join(items)}];" for name, items in lists.items()]
    return "\n".join(lines).replace("</", "<\\/")


def _untraceable(what: str) -> ValueError:
    return ValueError(
        f"A page cannot run {what:.80}, because its formulas need plain numbers. Write them with "
        "autograd_core's functions (exp, log, where...) in place of math's, NumPy's or an if."
    )
