"""How an answer is marked. An exercise is a function that raises `Wrong`, with a hint."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd_core import Value
from autograd_core.support.console import for_console
from autograd_core.support.validation import check_choice
from visualize import palette
from visualize.text import html_text

Marker = Callable[..., None]
EXERCISES: dict[str, Marker] = {}

_LOOKS = {
    "not done yet": ("○", palette.MUTED, palette.GREY_FILL),
    "not right yet": ("✗", palette.VERMILLION, palette.VERMILLION_FILL),
    "right": ("✓", palette.GREEN, palette.GREEN_FILL),
}


class Wrong(Exception):
    """The answer is wrong. The message is a hint, and never holds the right answer."""


class Blank(Exception):
    """The answer still has a `...` in it."""


@dataclass(frozen=True, repr=False)
class Verdict:
    """What `check` says. `status` is "not done yet", "not right yet" or "right"."""

    exercise: str
    status: str
    hint: str = ""

    def __bool__(self) -> bool:
        return self.status == "right"

    def _text(self) -> str:
        return f"Exercise {self.exercise}: {self.status}. {self.hint}".strip()

    def __repr__(self) -> str:
        return for_console(self._text())

    def _repr_html_(self) -> str:
        sign, edge, fill = _LOOKS[self.status]
        style = f"color:{palette.INK};background-color:{fill};border-left:4px solid {edge}"
        return (
            f'<div class="tex2jax_ignore mathjax_ignore" style="{style};padding:6px 10px">'
            f"{sign} {html_text(self._text())}</div>"
        )


def check(exercise: str, *answers: Any) -> Verdict:
    """Mark an exercise of the course. A mistake in the answer gets a hint, and raises nothing.

    >>> check("2.2", ..., ...)
    Exercise 2.2: not done yet. Replace each ... with your answer.
    >>> check("2.2", 0.01, 0.02).status
    'not right yet'
    """
    marker = EXERCISES[check_choice("The exercise", exercise, EXERCISES)]
    needed = list(inspect.signature(marker).parameters)
    if len(answers) != len(needed):
        raise TypeError(f"Call it as check({exercise!r}, {', '.join(needed)}).")
    try:
        with np.errstate(all="ignore"):
            marker(*filled(answers))
    except Wrong as hint:
        return Verdict(exercise, "not right yet", str(hint))
    except Exception as error:
        if isinstance(error, Blank) or "ellipsis" in str(error).lower():  # arithmetic on a `...`
            return Verdict(exercise, "not done yet", "Replace each ... with your answer.")
        hint_text = f"Trying it raised {type(error).__name__}: {error}"
        return Verdict(exercise, "not right yet", hint_text)
    return Verdict(exercise, "right")


def exercise(number: str) -> Callable[[Marker], Marker]:
    """Register the marker of an exercise."""
    return lambda marker: EXERCISES.setdefault(number, marker)


def filled(answer: Any) -> Any:
    """The answer itself, unless it is or holds a `...`."""
    if answer is ...:
        raise Blank
    if isinstance(answer, (list, tuple, dict)):
        for part in answer.values() if isinstance(answer, dict) else answer:
            filled(part)
    return answer


def require(condition: Any, hint: str) -> None:
    """Give this hint unless the condition holds."""
    if not condition:
        raise Wrong(hint)


def agrees(given: Any, expected: Any) -> bool:
    """Whether an answer has the expected shape and, but for rounding, the expected numbers."""
    require(filled(given) is not None, "It gives None. Is a return missing?")
    parts = np.asarray(given, dtype=object).flat
    require(not any(isinstance(x, Value) for x in parts), "Use plain numbers here, not Values.")
    return np.shape(given) == np.shape(expected) and np.allclose(given, expected, 1e-7, 1e-10)
