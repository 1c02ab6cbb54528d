"""What a row of the table of operations is, and what happens when it is called."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from autograd_core.console import for_console
from autograd_core.floats import number

if TYPE_CHECKING:
    from autograd_core.value import Value

Formula = Callable[..., Any]  # runs on floats, and on Values too
NO_ANSWER = ValueError, ZeroDivisionError  # what Python raises for log(0), and for 1 / 0


class Refusal(NamedTuple):
    """Operands that lie outside an operation's domain, and what to tell the user about them."""

    when: Formula
    advice: str
    error: type[Exception] = ValueError


class Op:
    """One operation. Called on numbers it gives a number; on Values, a new node of their graph.

    forward   its value, from its operands
    slopes    one formula for each operand, from the operands and the result, `out`;
              or None where no gradient passes, as in a comparison
    shown     how it is written, with {0}, {1}… for the operands
    rules     how each slope is written, with {out} for the result
    refuses   the operands for which it has no answer. In the table, `forward` raises there too,
              as math.log(0) does, so that `x.log()` need not test its operand first

    float_forward, float_slopes and float_refuses are the same formulas, for plain floats only.
    """

    arity: int | None  # None: any number of operands

    def __init__(
        self,
        name: str,
        forward: Formula,
        slopes: Any,
        *,
        shown: str = "",
        rules: Any = (),
        refuses: Sequence[Refusal] = (),
        arity: int = 1,
    ) -> None:
        self.name = self.__name__ = name
        self.forward = self.float_forward = forward
        self.slopes = slopes
        self.arity = len(slopes) if isinstance(slopes, tuple) else arity
        self.shown = shown
        self.rules = rules
        self.method: Formula | None = None  # the quick way, when the first operand is a Value
        self.refuses = self.float_refuses = refuses
        self._module = sys._getframe(1).f_globals["__name__"]

    @property
    def slopes(self) -> Any:
        return self._slopes

    @slopes.setter
    def slopes(self, slopes: Any) -> None:
        self._slopes = self.float_slopes = slopes

    @overload
    def __call__(self, *operands: float) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *operands: Value | float) -> Value: ...
    @overload
    def __call__(self, *operands: Any) -> Any: ...
    def __call__(self, *operands: Any) -> Any:
        if len(operands) != self.arity and self.arity is not None:
            raise TypeError(f"{self.name} takes {self.arity} operand(s), not {len(operands)}.")
        if self.method and hasattr(operands[0], "_born"):
            node = self.method(*operands)
            if node is not NotImplemented:  # which it is beside an array, or a string
                return node
        for x in operands:
            if type(x) is not float and type(x) is not bool:
                for array in operands:
                    if getattr(array, "ndim", 0):
                        return self._on_each(operands)
                return self.apply(operands)
        if self.refuses or self.arity is None:
            return self.evaluate(operands)
        return float(self.float_forward(*operands))

    def apply(self, operands: Sequence[Any]) -> Any:
        """A new node if any operand is a Value, and otherwise a number."""
        for x in operands:
            if type(x) is not float and hasattr(x, "_apply_op"):
                return x._apply_op(self, operands)
        return self.evaluate([x if type(x) is float else number(x, self.name) for x in operands])

    def _on_each(self, arrays: Sequence[Any]) -> Any:
        import numpy as np

        of_values = any(np.asarray(array).dtype == object for array in arrays)
        with np.errstate(all="ignore"):  # an overflow to inf is an answer, not a warning
            return np.vectorize(self, otypes=[object if of_values else float])(*arrays)

    def evaluate(self, numbers: Sequence[float], operands: Sequence[Value] = ()) -> float:
        """The result at these numbers. `operands` lend their labels to an error."""
        if self.refuses:
            self.refuse(numbers, operands)
        return float(self.float_forward(*numbers) if self.arity else self.float_forward(numbers))

    def refuse(self, numbers: Sequence[float], operands: Sequence[Value]) -> None:
        """Raise an error if these numbers lie outside the operation's domain."""
        arguments = numbers if self.arity else (numbers,)
        for when, advice, error in self.float_refuses:
            if when(*arguments):
                raise error(f"{self.no_answer(numbers, operands)} {advice}") from None

    def all_slopes(self, numbers: Sequence[Any], out: Any) -> Sequence[Any]:
        """The local slope for each operand, in order."""
        slopes = self.float_slopes if type(out) is float else self.slopes
        return [slope(*numbers, out) for slope in slopes] if slopes else [0.0] * len(numbers)

    def show(self, names: Sequence[str]) -> str:
        """The operation, written on operands with these names: 'σ(z)'."""
        return self.shown.format(*names) if self.shown else f"{self.name}({', '.join(names)})"

    def show_slope(self, position: int, names: Sequence[str], out: str) -> str | None:
        """One local slope in symbols, 'a(1 − a)', or None if the operation gives no such rule."""
        return str(self.rules[position].format(*names, out=out)) if self.rules else None

    def no_answer(self, numbers: Sequence[float], operands: Sequence[Value]) -> str:
        labels = [operand.label for operand in operands] or [""] * len(numbers)
        pairs = list(zip(labels, numbers, strict=True))
        names = [label or repr(x) for label, x in pairs]
        if self.shown and not self.shown.endswith(")"):  # -4.0 ^ 0.5 would read as -(4.0 ^ 0.5)
            names = [f"({name})" if name.startswith("-") else name for name in names]
        where = ", ".join(dict.fromkeys(f"{label} = {x!r}" for label, x in pairs if label))
        return f"{self.show(names):.200} has no real answer" + (
            f": {where:.200}." if where else "."
        )

    def __repr__(self) -> str:
        return for_console(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return _declared, (self._module, self.name)

    def __deepcopy__(self, memo: object) -> Op:
        return self


class ListOp(Op):
    """An operation on any number of operands, which its formulas take as one list.

    `slopes(xs, out)` gives every slope. `shown(names)` and `rules(i, names, out)` are functions.
    """

    def __init__(
        self,
        name: str,
        forward: Formula,
        slopes: Formula,
        *,
        shown: Formula | None = None,
        rules: Formula | None = None,
        refuses: Sequence[Refusal] = (),
    ) -> None:
        super().__init__(name, forward, slopes, rules=rules, refuses=refuses)
        self.arity = None
        self._show = shown
        self._module = sys._getframe(1).f_globals["__name__"]

    def __call__(self, values: Iterable[Any]) -> Any:  # type: ignore[override]
        return self.apply(as_list(values, self.name))

    def all_slopes(self, numbers: Sequence[Any], out: Any) -> Sequence[Any]:
        slopes: Sequence[Any] = self._slopes(numbers, out)
        return slopes

    def show(self, names: Sequence[str]) -> str:
        return str(self._show(names)) if self._show else super().show(names)

    def show_slope(self, position: int, names: Sequence[str], out: str) -> str | None:
        return str(self.rules(position, names, out)) if self.rules else None


def as_list(values: Iterable[Any], user: str) -> list[Any]:
    """`values` as a list, or a TypeError that names the function, `user`, that was given them."""
    if type(values) is list:
        return values
    if isinstance(values, (set, frozenset)):
        raise TypeError(f"{user} takes a list, not a set, whose order is left to chance.")
    single = isinstance(values, (str, bytes, dict)) or getattr(values, "ndim", 1) == 0
    if single or not isinstance(values, Iterable):
        raise TypeError(f"{user} takes a list of Values or numbers, not {values!r:.60}.")
    return list(values)


def declared_in(module: str) -> dict[str, Op]:
    """The operations that a module declares, by name."""
    __import__(module)
    found = vars(sys.modules[module]).values()
    return {op.name: op for op in found if isinstance(op, Op) and op._module == module}


def _declared(module: str, name: str) -> Op:
    return declared_in(module)[name]
