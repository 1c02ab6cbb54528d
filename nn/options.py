"""Checks on the settings that users pass, with errors that name the setting."""

import math
from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral
from typing import Any

from autograd_core import Value
from autograd_core.floats import is_number, number
from autograd_core.op import as_list


def whole(name: str, given: Any, least: int = 1) -> int:
    """`given` as an int that is at least `least`."""
    if isinstance(given, float) and given.is_integer():  # epochs=1e4
        given = int(given)
    if isinstance(given, bool) or not isinstance(given, Integral):
        raise TypeError(f"{name} must be a whole number, not {given!r:.60}.")
    if int(given) < least:
        raise ValueError(f"{name} must be at least {least}, not {given}.")
    return int(given)


def amount(name: str, given: Any, below: float = math.inf) -> float:
    """`given` as a float from 0 up to, but not including, `below`."""
    found = number(given, name)
    if not 0 <= found < below:
        limit = "finite" if below == math.inf else f"below {below:g}"
        raise ValueError(f"{name} must be 0 or more, and {limit}, not {given!r}.")
    return found


def one_of(name: str, given: Any, choices: Collection[str]) -> str:
    """`given`, if it is one of `choices`. Capitals do not matter."""
    if isinstance(given, str) and given.lower() in choices:
        return given.lower()
    close = get_close_matches(str(given).lower(), choices, n=1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    listed = ", ".join(map(repr, choices))
    raise ValueError(f"{name} must be one of {listed}, not {given!r:.60}.{guess}")


def one_or_many(given: Any, user: str) -> list[Any]:
    """One Value or number, or several, as a list. An error names `user`, which was given them."""
    return [given] if isinstance(given, Value) or is_number(given) else as_list(given, user)


def validation_pair(given: Any) -> tuple[Any, Any]:
    """The X and y of `validation=`."""
    if not isinstance(given, (tuple, list)) or len(given) != 2:
        raise TypeError(f"validation must be a pair (X, y), not {given!r:.60}.")
    return given[0], given[1]
