"""The names that a piece of Python code uses, and on which lines."""

from __future__ import annotations

import dis
import functools
from dataclasses import dataclass, field
from types import CodeType, FunctionType

Line = tuple[CodeType, int]


@dataclass
class Use:
    """One use of a variable from outside the function, with the attributes after it: a.b.c."""

    line: Line
    kind: str  # "global", "free" (of a closure) or "import"
    names: list[str]


@dataclass
class Names:
    """What a function's code mentions, with that of the functions and comprehensions inside it."""

    codes: list[CodeType]
    uses: list[Use] = field(default_factory=list)
    lines: dict[str, list[Line]] = field(default_factory=dict)  # of each name, of any kind


def names_in(code: CodeType) -> Names:
    return _names_in(code, id(code))  # code from two cells can be equal


@functools.lru_cache(maxsize=2000)
def _names_in(outer: CodeType, _: int) -> Names:
    found = Names([outer])
    for code in found.codes:
        found.codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        chain: list[str] | None = None
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for i, step in enumerate(steps):
            name, action = step.argval, step.opname
            line = code, (step.positions and step.positions.lineno) or code.co_firstlineno
            if isinstance(name, str) and "FAST" not in action and name.isidentifier():
                found.lines.setdefault(name, []).append(line)  # text too, for getattr(a, "b")
            if action == "MATCH_CLASS":
                found.lines.setdefault("isinstance", []).append(line)
            if chain is not None and action in ("LOAD_ATTR", "LOAD_METHOD"):
                chain.append(name)
                continue
            chain = None
            if action == "IMPORT_NAME":  # its count of dots is loaded two steps before
                found.uses.append(Use(line, "import", ["." * steps[i - 2].argval + name]))
            elif not str(name).isidentifier():
                continue  # such as what pytest adds to an assert, to explain a failure
            elif action.endswith(("_GLOBAL", "_NAME")):
                found.uses.append(Use(line, "global", chain := [name]))
            elif action.endswith("_DEREF") and name in outer.co_freevars:
                found.uses.append(Use(line, "free", chain := [name]))
    return found


@functools.cache
def names_of_class(kind: type) -> frozenset[str]:
    """The names in the methods of a class that does not change. Far quicker than `names_in`."""
    methods = (getattr(thing, "fget", thing) for thing in vars(kind).values())
    codes = [method.__code__ for method in methods if isinstance(method, FunctionType)]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    return frozenset(name for code in codes for name in code.co_names)
