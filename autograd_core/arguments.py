"""Checks on the switches and the functions that users pass, with errors that name the argument."""

from typing import Any

from autograd_core.floats import is_number


def flag(name: str, given: Any) -> bool:
    """`given` as True or False. The text "False" is refused, since Python takes it as true."""
    if given is not False and not (is_number(given) and given in (0, 1)):
        raise TypeError(f"{name} must be True or False, not {given!r:.60}.")
    return bool(given)


def check_call(name: str, f: Any, count: int, what: str) -> None:
    """Refuse a function that cannot be called with `count` arguments, which are `what`.

    >>> check_call("f", lambda u, v: u * v, 3, "one for each number in start")
    Traceback (most recent call last):
    TypeError: f takes (u, v), but is called with 3 argument(s): one for each number in start.
    """
    import inspect  # it is slow to load

    try:
        signature = inspect.signature(f, follow_wrapped=False)
    except ValueError:  # a built-in function need not say
        return
    try:
        signature.bind(*range(count))
    except TypeError:
        takes = ", ".join(signature.parameters)
        raise TypeError(
            f"{name} takes ({takes:.100}), but is called with {count} argument(s): {what}."
        ) from None
