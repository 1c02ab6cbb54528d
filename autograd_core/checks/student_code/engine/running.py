"""Running one expression on a student's class, and noting what their code does on the way."""

import linecache
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from math import nan
from pathlib import PurePath
from types import CodeType
from typing import Any, NamedTuple

from autograd_core.checks.student_code.engine.expressions import METHODS, Point
from autograd_core.support.validation import is_number


class SourceLine(NamedTuple):
    """A line of the student's code."""

    code: CodeType
    number: int

    @property
    def method(self) -> str:
        """The function that holds the line, or that holds the closure with the line."""
        scopes = self.code.co_qualname.split(".")
        while "<locals>" in scopes[1:] and scopes[-2] == "<locals>":
            del scopes[-2:]
        return scopes[-1]

    def __str__(self) -> str:
        source = linecache.getline(self.code.co_filename, self.number).strip()
        file = PurePath(self.code.co_filename).name
        where = f"Line {self.number}" + (f" of {file}" if not file[0].isdigit() else "")
        return f"{where}, in {self.method}" + (f": {source}" if source else ".")


@dataclass
class Outcome:
    """What came of an expression. A number that the class did not give is NaN.

    result    what the expression returned, and `value` its `.data`
    grads     of the leaves, and of the inner nodes that the expression names
    changed   whether the forward pass changed a leaf's `.data`
    called    the methods that the forward pass went through
    writes    each assignment to a `.grad` in the backward pass: the node, and the line
    """

    expression: str
    point: Point
    result: Any = None
    value: float = nan
    root_grad: float = nan
    grads: dict[str, float] = field(default_factory=dict)
    changed: bool = False
    called: set[str] = field(default_factory=set)
    writes: list[tuple[Any, SourceLine]] = field(default_factory=list)
    nodes: dict[str, Any] = field(default_factory=dict)
    error: Exception | None = None
    in_backward: bool = False

    def __str__(self) -> str:
        written = self.expression.replace(" * ", "·").replace(" ** ", "**")
        if len(self.point) == 1:
            return f"{written} at {next(iter(self.point.values())):g}"
        return f"{written} at {', '.join(f'{name} = {x:g}' for name, x in self.point.items())}"

    def lines(self) -> list[SourceLine]:
        """The student's part of the error's traceback, from the outside in."""
        frames = traceback.walk_tb(self.error.__traceback__ if self.error else None)
        found = [SourceLine(frame.f_code, number) for frame, number in frames]
        found = [line for line in found if line.code.co_filename not in (__file__, "<expression>")]
        return [line for line in found if line.code.co_filename == found[0].code.co_filename]

    def writer(self, name: str) -> SourceLine | None:
        """The last line that wrote to a leaf's `.grad`."""
        return next((line for v, line in reversed(self.writes) if v is self.nodes[name]), None)


def number_in(node: Any, attribute: str) -> float:
    found = getattr(node, attribute, nan)
    if found is None and attribute == "grad":  # PyTorch's way to say that none has arrived
        return 0.0
    return float(found) if is_number(found) else nan


class Runner:
    """Runs expressions on the class that `make` builds."""

    def __init__(self, make: Callable[[float], Any]) -> None:
        self.make = make
        self.outcome = Outcome("", {})

    def run(self, expression: str, point: Point, repeats: int = 1) -> Outcome:
        """Forward and backward. Each repeat builds a new graph on the same leaves, zeroed."""
        self.outcome = outcome = Outcome(expression, point)
        nodes = outcome.nodes
        try:
            nodes.update({name: self.make(x) for name, x in point.items()})
            before = {name: number_in(nodes[name], "data") for name in point}
            for turn in range(repeats):
                for name in point if turn else ():
                    with suppress(AttributeError):
                        nodes[name].grad = 0.0
                outcome.in_backward = False
                outcome.result = root = eval(compile(expression, "<expression>", "eval"), {}, nodes)
                outcome.value = number_in(root, "data")
                outcome.changed = any(number_in(nodes[k], "data") != x for k, x in before.items())
                if outcome.value != outcome.value:
                    return outcome
                outcome.in_backward = True
                root.backward()
            outcome.root_grad = number_in(outcome.result, "grad")
            outcome.grads = {name: number_in(node, "grad") for name, node in nodes.items()}
        except Exception as error:
            outcome.error = error
        return outcome

    @contextmanager
    def watching(self, cls: type) -> Iterator[None]:
        """Wrap the class's operations and its `__setattr__` for the time being."""
        wrappers = {name: self._noted(name, getattr(cls, name)) for name in methods_of(cls)}
        assign: Any = cls.__setattr__

        def note_write(node: Any, name: str, value: Any) -> None:
            if name == "grad" and self.outcome.in_backward:
                frame = sys._getframe(1)
                self.outcome.writes.append((node, SourceLine(frame.f_code, frame.f_lineno)))
            assign(node, name, value)

        wrappers["__setattr__"] = note_write
        own = dict(vars(cls))
        try:
            for name, wrapper in wrappers.items():
                setattr(cls, name, wrapper)
            yield
        finally:
            for name in wrappers.keys() & vars(cls).keys():
                setattr(cls, name, own[name]) if name in own else delattr(cls, name)

    def _noted(self, name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*operands: Any, **options: Any) -> Any:
            if not self.outcome.in_backward:
                self.outcome.called.add(name)
            return method(*operands, **options)

        return wrapper


def methods_of(cls: type) -> list[str]:
    return [name for name in METHODS if callable(getattr(cls, name, None))]
