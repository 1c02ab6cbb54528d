"""Notice a function that draws random numbers: its replay would repeat the same draw for ever."""

from __future__ import annotations

import functools
import gc
import random
import sys
from collections.abc import Callable, Iterable
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from autograd_core.replay.watching import DRAW, RecordError, complaint, is_ours
from autograd_core.value import Value

_PLAIN = {Value, float, int, bool, str, bytes, type(None), np.ndarray, np.float64}
_LIBRARIES = {"numpy", "pandas", "scipy", "sklearn", "matplotlib", "IPython", "builtins"}
_MAX_OBJECTS = 50_000  # the search is breadth first, so what it leaves is deep inside big data


class Generators:
    """The global generators, and those that a function can reach, as they stand now."""

    def __init__(self, f: Callable[..., Any]) -> None:
        self._sources: list[tuple[Callable[[], Any], Callable[[Any], Any]]] = []
        for source in [random, np.random, *_reachable(f)]:
            if isinstance(source, np.random.BitGenerator):
                get = functools.partial(getattr, source, "state")
                self._sources.append((get, functools.partial(setattr, source, "state")))
            elif source is np.random or isinstance(source, np.random.RandomState):
                self._sources.append((functools.partial(source.get_state, False), source.set_state))
            else:
                self._sources.append((source.getstate, source.setstate))
        self._start = self._states()

    def _states(self) -> list[Any]:
        return [get() for get, _ in self._sources]

    def refuse_draws(self, run_again: Callable[[], object]) -> None:
        """If anything has been drawn, run again line by line, and name the line that draws."""
        now = _comparable(self._states())
        if now == _comparable(self._start):
            return
        last: list[tuple[CodeType, int]] = []
        found: list[RecordError] = []

        def trace(frame: FrameType, event: str, _: object) -> Any:
            module = str(frame.f_globals.get("__name__"))
            if found or is_ours(module) or _is_library(module):
                return None
            if last and _comparable(self._states()) != now:
                found.append(complaint(*last[0], DRAW))
            last[:] = [(frame.f_code, frame.f_lineno)]
            return trace

        debugger = sys.gettrace()
        sys.settrace(trace)
        try:
            run_again()
        finally:
            sys.settrace(debugger)
        if _comparable(self._states()) != now:  # otherwise it was another thread that drew
            self.rewind()
            raise found[0] if found else RecordError(f"Cannot record the function: it {DRAW}")

    def rewind(self) -> None:
        """Put back what was drawn, so that an eager run sees the numbers it would have seen."""
        for (_, put), state in zip(self._sources, self._start, strict=True):
            put(state)


def _comparable(state: Any) -> Any:
    if isinstance(state, (dict, list)):
        return [_comparable(s) for s in (state.values() if isinstance(state, dict) else state)]
    return state.tobytes() if isinstance(state, np.ndarray) else state


def _is_library(module: object) -> bool:
    top = str(module).partition(".")[0]
    return top in _LIBRARIES or top in sys.stdlib_module_names


def _reachable(f: object) -> Iterable[Any]:
    found, seen = [f], {id(f)}
    for thing in found:
        if issubclass(type(thing), (random.Random, np.random.RandomState, np.random.BitGenerator)):
            if not isinstance(thing, random.SystemRandom):  # no state; the watch sees it draw
                yield thing
        elif len(found) < _MAX_OBJECTS:
            for part in _parts(thing):
                if type(part) not in _PLAIN and id(part) not in seen:
                    seen.add(id(part))
                    found.append(part)


def _parts(thing: Any) -> Iterable[Any]:
    """What `thing` holds, or can name. None of its own code is run to find out."""
    kind = type(thing)
    if kind is FunctionType:
        return _named_by(thing)
    if kind is np.random.Generator:
        return [thing.bit_generator]
    if issubclass(kind, type):
        foreign = is_ours(thing.__module__) or _is_library(thing.__module__)
        return () if foreign else [*vars(thing).values(), *thing.__bases__]
    if issubclass(kind, (ModuleType, FrameType)) or kind.__module__.startswith("autograd_core"):
        return ()
    held = gc.get_referents(thing)
    return () if _PLAIN.issuperset(map(type, held)) else held


def _named_by(f: FunctionType) -> list[Any]:
    parts: list[Any] = [f.__defaults__, f.__kwdefaults__, f.__closure__]
    if is_ours(f.__module__) or _is_library(f.__module__):
        return parts
    codes = [f.__code__]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    names = {name for code in codes for name in code.co_names}
    parts += [f.__globals__.get(name) for name in names]
    modules = [m for m in parts if isinstance(m, ModuleType) and not _is_library(m.__name__)]
    return parts + [vars(module).get(name) for module in modules for name in names]
