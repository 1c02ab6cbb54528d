"""Whose code it is: this project's, a library's that is known to be pure, or someone else's."""

from __future__ import annotations

import functools
import sys
from enum import Enum
from importlib.machinery import EXTENSION_SUFFIXES


class Origin(Enum):
    OURS = "this project"
    PURE = "a library whose functions give the same result for the same arguments"
    OUTPUT = "a library that only writes messages"
    UNKNOWN = "any other library with native code, and the rest of the standard library"
    USER = "plain Python, which can be inspected"


_PURE = """abc argparse array bisect builtins cmath collections contextlib copy dataclasses decimal
    enum fractions functools heapq itertools math numbers numpy operator pandas re scipy.special
    statistics string types typing"""
_KNOWN = {
    **dict.fromkeys(["autograd_core", "nn", "visualize"], Origin.OURS),
    **dict.fromkeys(_PURE.split(), Origin.PURE),
    **dict.fromkeys(["logging", "pprint", "warnings"], Origin.OUTPUT),
    "numpy.random": Origin.UNKNOWN,
    "__main__": Origin.USER,
}


def is_ours(module: object) -> bool:
    """Whether a module's name is that of one of this project's packages."""
    return _KNOWN.get(str(module).partition(".")[0]) is Origin.OURS


@functools.cache
def origin(module: str | None) -> Origin:
    """The origin of the module with this name."""
    parts = str(module).split(".")
    if parts[0] in sys.stdlib_module_names:
        parts[0] = parts[0].removeprefix("_")  # `_operator` is the native half of `operator`
        if parts[0] not in _KNOWN and not _is_shadowed(parts[0]):
            return Origin.UNKNOWN
    for name in ".".join(parts[:2]), parts[0]:
        if name in _KNOWN:
            return _KNOWN[name]
    return Origin.UNKNOWN if _has_native_code(parts[0]) else Origin.USER


def may_be_added(member: object) -> bool:
    """Whether a member of a class may be a user's addition: their own object, a list or a dict."""
    inner = getattr(member, "fget", getattr(member, "__func__", member))
    module = getattr(inner, "__module__", type(inner).__module__)
    return type(inner) in (list, dict) or origin(module) in (Origin.USER, Origin.UNKNOWN)


def _is_shadowed(name: str) -> bool:
    """Whether a file of the user's, such as `test.py`, has the name of a standard module."""
    file = getattr(sys.modules.get(name), "__file__", None)
    return file is not None and not file.startswith((sys.base_prefix, sys.base_exec_prefix))


def _has_native_code(package: str) -> bool:
    modules = [m for name, m in list(sys.modules.items()) if name.partition(".")[0] == package]
    files = (str(getattr(module, "__dict__", {}).get("__file__")) for module in modules)
    return any(file.endswith(tuple(EXTENSION_SUFFIXES)) for file in files)
