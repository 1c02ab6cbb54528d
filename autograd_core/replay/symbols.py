"""Symbols: run a formula of the table on them, and it tells their owner each operation it does."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from autograd_core import operations as ops
from autograd_core import primitives
from autograd_core.op import Op


def _operator(op: Op, reflected: bool = False) -> Callable[..., Any]:
    if reflected:
        return lambda self, other: self.owner.apply(op, (other, self))
    return lambda *operands: operands[0].owner.apply(op, operands)


class Symbol:
    """Stands for a result that its owner knows by `index`: one step, or a batch of nodes."""

    __slots__ = ("index", "owner")

    def __init__(self, owner: Any, index: Any) -> None:
        self.owner, self.index = owner, index

    def _apply_op(self, op: Op, operands: Sequence[Any]) -> Any:
        return self.owner.apply(op, operands)

    def __bool__(self) -> bool:
        raise TypeError("A formula of the table cannot branch on a number. It needs where().")

    __add__, __radd__ = _operator(ops.add), _operator(ops.add, reflected=True)
    __sub__, __rsub__ = _operator(ops.sub), _operator(ops.sub, reflected=True)
    __mul__, __rmul__ = _operator(ops.mul), _operator(ops.mul, reflected=True)
    __truediv__, __rtruediv__ = _operator(ops.div), _operator(ops.div, reflected=True)
    __pow__, __rpow__ = _operator(ops.power), _operator(ops.power, reflected=True)
    __neg__, __abs__ = _operator(ops.neg), _operator(ops.absolute)
    __lt__, __le__ = _operator(primitives.less), _operator(primitives.at_most)
    __gt__, __ge__ = _operator(primitives.greater), _operator(primitives.at_least)
    __eq__, __ne__ = _operator(primitives.equal), _operator(primitives.unequal)


def needed_slopes(op: Op, operands: Sequence[Any], out: Any, wanted: Sequence[bool]) -> list[Any]:
    """An operation's slopes on symbols, with 0 for those not `wanted`, which leave no steps."""
    plan = _Plan()
    slopes = op.slopes_at([plan.given(x) for x in operands], plan.given(out))
    found = [plan.run(slope) if w else 0.0 for slope, w in zip(slopes, wanted, strict=True)]
    plan.steps.clear()  # they refer to the plan, and would keep the operands' owner alive
    return found


class _Plan:
    """Notes the operations of a formula, and does each only once its result is asked for."""

    def __init__(self) -> None:
        self.steps: list[tuple[Op | None, Any]] = []  # (an operation, its operands), or its result

    def given(self, x: Any) -> Any:
        return self.apply(None, x) if isinstance(x, Symbol) else x

    def apply(self, op: Op | None, operands: Any) -> Symbol:
        self.steps.append((op, operands))
        return Symbol(self, len(self.steps) - 1)

    def run(self, x: Any) -> Any:
        if not isinstance(x, Symbol):
            return x
        op, operands = self.steps[x.index]
        if op is not None:
            self.steps[x.index] = None, op.apply([self.run(operand) for operand in operands])
        return self.steps[x.index][1]
