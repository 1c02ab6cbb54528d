"""Whether one function can neither see nor change anything that another depends on."""

from __future__ import annotations

import dis
import re
import sys
from collections import deque
from types import BuiltinFunctionType, FunctionType
from typing import Any

from autograd_core.replay.origins import Origin, origin
from autograd_core.replay.purity.reach import INSTALLED, Reach
from autograd_core.value import Value

_CONTAINERS = list, tuple, dict, set, frozenset, deque  # an array may be a view of another
_ASSIGNMENTS = "STORE_GLOBAL", "DELETE_GLOBAL", "STORE_DEREF", "DELETE_DEREF"
_INTROSPECTION = re.compile(r"^__|_frame$|^(getattr|attrgetter|methodcaller)$")


def is_independent(f: Any, other: Reach) -> bool:
    """True only if `f` reaches no more than plain code and containers that are not the other's.

    No call of `f` can make that false, since it can keep only what it reaches or makes.
    """
    reach = Reach(f)
    if reach.hazards or reach.caches or reach.of_kind(Value):
        return False
    if any(map(_INTROSPECTION.search, reach.lines)):
        return False
    if "print" in reach.lines and _is_users(type(sys.stdout)):
        return False
    owners = [state.owner for state in other.states]
    theirs = {*map(id, owners), *(id(vars(x)) for x in owners if type(x).__dictoffset__)}
    steps = (step for code in reach.codes for step in dis.get_instructions(code))
    assigned = {step.argval for step in steps if step.opname in _ASSIGNMENTS}
    is_own = all(_is_plain(thing) and id(thing) not in theirs for thing in reach.objects)
    return is_own and assigned.isdisjoint(other.lines)


def _is_users(kind: type) -> bool:
    file = str(getattr(sys.modules.get(kind.__module__), "__file__", ""))
    return origin(kind.__module__) is Origin.USER and not file.startswith(INSTALLED)


def _is_plain(thing: Any) -> bool:
    """A container, a function of the user's, or a pure library's function, class or sentinel."""
    if type(thing) is FunctionType:
        return origin(thing.__globals__.get("__name__")) in (Origin.USER, Origin.PURE)
    kind = thing if isinstance(thing, type) else type(thing)
    module = thing.__module__ or "builtins" if kind is BuiltinFunctionType else kind.__module__
    is_sentinel = kind.__base__ is object and getattr(thing, "__dict__", None) == {}
    is_pure = origin(module) is Origin.PURE and (callable(thing) or is_sentinel)
    return kind in _CONTAINERS or is_pure
