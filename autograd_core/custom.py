"""Operations that users define."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from autograd_core.floats import number
from autograd_core.op import NO_ANSWER, Formula, Op
from autograd_core.value import Value


class CustomOp(Op):
    """An operation from `define_op`. Its formulas are the user's, so their results are checked."""

    def __init__(self, name: str, forward: Formula, slopes: Formula) -> None:
        super().__init__(name, forward, slopes)
        self.arity = None

    def evaluate(self, numbers: Sequence[float], operands: Sequence[Value] = ()) -> float:
        try:
            out = self.forward(*numbers)
        except NO_ANSWER as error:
            kind = ValueError if isinstance(error, ValueError) else ZeroDivisionError
            raise kind(f"{self.no_answer(numbers, operands)} It raised: {error}") from error
        return number(out, f"The result of {self.name}")

    def all_slopes(self, numbers: Sequence[Any], out: Any) -> Sequence[Any]:
        on_values = isinstance(out, Value)
        try:
            slopes = self.slopes(*numbers, out)
        except TypeError as error:
            if not on_values:
                raise
            raise TypeError(
                f"The slopes of {self.name} cannot be differentiated again. Write them with "
                "autograd_core's functions (exp, log, where...) in place of math's or NumPy's."
            ) from error
        if not isinstance(slopes, (tuple, list)):
            slopes = [slopes]
        if len(slopes) != len(numbers):
            raise ValueError(
                f"{self.name} has {len(numbers)} input(s), but its slopes function returned "
                f"{len(slopes)} number(s). Return a tuple with one slope for each input."
            )
        user = f"A slope of {self.name}"
        return [s if on_values and isinstance(s, Value) else number(s, user) for s in slopes]

    def __reduce__(self) -> tuple[Any, ...]:
        return CustomOp, (self.name, self.forward, self.slopes)


def define_op(name: str, forward: Formula, slopes: Formula) -> Op:
    """Make a new operation, which draws and checks like a built-in one.

    `forward(x1, …, xn)` gives its value. `slopes(x1, …, xn, out)` gives its local slope, or a
    tuple with one for each input.

    >>> cube = define_op("cube", lambda x: x**3, lambda x, out: 3 * x**2)
    >>> x = Value(2.0)
    >>> cube(x).backward()
    >>> x.grad
    12.0
    """
    if not isinstance(name, str) or not name:
        raise TypeError(f"define_op(name, forward, slopes) needs a name first, not {name!r:.60}.")
    for role, formula in (("forward", forward), ("slopes", slopes)):
        if not callable(formula):
            raise TypeError(f"The {role} of {name} must be a function, not {formula!r:.60}.")
    return CustomOp(name, forward, slopes)
