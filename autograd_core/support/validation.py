"""Checks on the arguments that users pass. Each takes first the name for its error to give."""

import math
from collections.abc import Collection, Iterable
from numbers import Complex, Integral, Real
from typing import Any


def is_number(x: object) -> bool:
    """Whether `x` is one real number: a float, an int, a bool, a Fraction, a NumPy scalar..."""
    if isinstance(x, (float, int)):
        return True
    if hasattr(x, "_apply_op"):  # a Value
        return False
    if hasattr(x, "dtype"):
        return getattr(x, "ndim", None) == 0 and getattr(x.dtype, "kind", "f") in "biuf"
    return isinstance(x, Real) or (hasattr(x, "__float__") and not isinstance(x, Complex))


def check_number(name: str, given: Any) -> float:
    """`given` as a float."""
    if type(given) is float:
        return given
    if is_number(given):
        return float(given)
    advice = ""
    if hasattr(given, "_apply_op"):
        advice = " Use the Value itself, or v.data for its number alone."
    elif isinstance(given, (list, tuple)) or getattr(given, "ndim", 0) > 0:
        advice = " Take its items one at a time."
    kind = type(given).__name__
    raise TypeError(f"{name} needs a real number, not the {kind} {given!r:.60}.{advice}")


def check_non_negative(name: str, given: Any, below: float = math.inf) -> float:
    """`given` as a float from 0 up to, but not including, `below`."""
    found = check_number(name, given)
    if not 0 <= found < below:
        limit = "finite" if below == math.inf else f"below {below:g}"
        raise ValueError(f"{name} must be 0 or more, and {limit}, not {given!r}.")
    return found


def check_int(name: str, given: Any, least: int = 1) -> int:
    """`given` as an int that is at least `least`."""
    if isinstance(given, float) and given.is_integer():  # epochs=1e4
        given = int(given)
    if isinstance(given, bool) or not isinstance(given, Integral):
        raise TypeError(f"{name} must be a whole number, not {given!r:.60}.")
    if int(given) < least:
        raise ValueError(f"{name} must be at least {least}, not {given}.")
    return int(given)


def check_bool(name: str, given: Any) -> bool:
    """`given` as True or False. The text "False" is refused, since Python takes it as true."""
    if given is True or given is False:
        return given
    if not (is_number(given) and given in (0, 1)):
        raise TypeError(f"{name} must be True or False, not {given!r:.60}.")
    return bool(given)


def check_text(name: str, given: Any) -> str:
    if not isinstance(given, str):
        raise TypeError(f"{name} is text, not the {type(given).__name__} {given!r:.60}.")
    return given


def check_choice(name: str, given: Any, choices: Collection[str]) -> str:
    """`given`, if it is one of `choices`. Capitals do not matter."""
    if isinstance(given, str) and given.lower() in choices:
        return given.lower()
    from difflib import get_close_matches

    close = get_close_matches(str(given).lower(), choices, n=1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    listed = ", ".join(map(repr, choices))
    raise ValueError(f"{name} must be one of {listed}, not {given!r:.60}.{guess}")


def check_list(name: str, given: Iterable[Any]) -> list[Any]:
    """`given` as a list."""
    if isinstance(given, list):
        return given
    if isinstance(given, (set, frozenset)):
        raise TypeError(f"{name} takes a list, not a set, whose order is left to chance.")
    single = isinstance(given, (str, bytes, dict)) or getattr(given, "ndim", 1) == 0
    if single or not isinstance(given, Iterable):
        raise TypeError(f"{name} takes a list of Values or numbers, not {given!r:.60}.")
    return list(given)


def check_one_or_many(name: str, given: Any) -> list[Any]:
    """One Value or number, or several, as a list."""
    if type(given) is not list and (hasattr(given, "_apply_op") or is_number(given)):
        return [given]
    return check_list(name, given)


def check_pair(name: str, given: Any, example: str) -> tuple[Any, Any]:
    if not isinstance(given, (tuple, list)) or len(given) != 2:
        raise TypeError(f"{name} must be a pair {example}, not {given!r:.60}.")
    return given[0], given[1]


def signature_of(f: Any) -> Any:
    """The `inspect.Signature` of `f`, or None for a built-in function that does not say."""
    import inspect  # it is slow to load

    try:
        return inspect.signature(f, follow_wrapped=False)
    except ValueError:
        return None


def check_call(name: str, f: Any, count: int, what: str) -> None:
    """Refuse a function that cannot be called with `count` arguments, which are `what`.

    >>> check_call("f", lambda u, v: u * v, 3, "one for each number in start")
    Traceback (most recent call last):
    TypeError: f takes (u, v), but is called with 3 argument(s): one for each number in start.
    """
    signature = signature_of(f)
    if signature is None:
        return
    try:
        signature.bind(*range(count))
    except TypeError:
        takes = ", ".join(signature.parameters)
        raise TypeError(
            f"{name} takes ({takes:.100}), but is called with {count} argument(s): {what}."
        ) from None
