"""Compiling a Python function with Numba, and keeping the result on disk."""

# mypy: disable-error-code="no-untyped-call, attr-defined"

import sys
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}

inner = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)


def compiled(signature: str | tuple[Any, ...]) -> Callable[[Any], Any]:
    """Compile, or load from the cache, as the file is imported, which `import_safely` shields.

    Numba notices a change to the function's own file only, so all that it calls must be there.
    """

    def decorate(function: Any) -> Any:
        try:
            return numba.njit(signature, cache=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
        except Exception:  # the cache cannot be written, or is damaged; any other error recurs
            return numba.njit(signature, no_cfunc_wrapper=True, **_OPTIONS)(function)

    return decorate


def arrays(count: int) -> tuple[Any, ...]:
    """The signature of a function of so many arrays of integers."""
    return (numba.int64[::1],) * count


class _Announcer(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__
        if not self.said and module.startswith("autograd_core."):
            self.said = True
            print("Compiling the replay kernel: a few seconds, once per install.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
