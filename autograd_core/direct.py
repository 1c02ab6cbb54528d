"""Copies of a table's formulas for plain floats. They give the same bits, sooner.

A formula such as `where(x <= 0.0, 0.0, x)` calls other operations, and each call first looks to see
whether it was given Values. That takes longer than the arithmetic. A copy has the same code, but
in it the name `where` stands for that operation's arithmetic itself, without its refusals.
"""

from types import FunctionType
from typing import Any

from autograd_core.op import Op


def copy_for_floats(table: dict[str, Any]) -> None:
    """Fill in the `float_` formulas of the operations that a module declares, from its globals."""
    names = dict(table)

    def copy(f: Any) -> Any:
        if type(f) is tuple:
            return tuple(map(copy, f))
        if type(f) is not FunctionType or f.__globals__ is not table:
            return f
        # Python tunes a piece of code to the names that it finds, so each copy needs its own.
        return FunctionType(f.__code__.replace(), names, None, f.__defaults__, f.__closure__)

    for name, thing in table.items():
        if not isinstance(thing, Op):
            names[name] = copy(thing)
        elif thing.arity is not None:
            if thing._module == table["__name__"]:
                thing.float_forward, thing.float_slopes = copy(thing.forward), copy(thing.slopes)
                thing.float_refuses = [r._replace(when=copy(r.when)) for r in thing.refuses]
            names[name] = thing.float_forward
