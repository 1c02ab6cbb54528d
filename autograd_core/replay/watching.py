"""Run a function once, and notice whatever would make a replay of its graph give another answer.

While any recording is under way, the ways in which a number can leave a graph (`.data`, `.grad`,
`hash`, `int`...) are swapped for ones that first look for a watch on the current thread. So the
engine that students read knows nothing of recording, and pays nothing for it.
"""

from __future__ import annotations

import linecache
import os
import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from autograd_core.custom import CustomOp
from autograd_core.op import Op
from autograd_core.support.garbage import gc_paused
from autograd_core.value import Value


class RecordError(Exception):
    """A function does something that a replay of its graph would not repeat."""


_READ = (
    "reads the number in a Value (through .data, .grad, `if`, max, min or sorting), and a replay "
    "would keep today's number. Choose with where(x > 0, a, b), maximum or minimum, and compute "
    "with the Value itself."
)
_KEY = (
    "uses a Value as an index, a key or an int, and a replay would keep today's choice. "
    "Choose with where(y == 1, a, b)."
)
_IDENTITY = "compares two Values with == or !=, which tests identity. Write where(a - b == 0, …)."
_CAUGHT = "fails here, and the error is caught. Guard the operand: log(where(x > 0, x, 1))."
_FLOAT = (
    "tries to turn a Value into a float, and the error is caught. Use this library's functions."
)
DRAW = "draws a random number, and a replay would reuse it. Draw outside, and pass it in as data."


def is_ours(module: object) -> bool:
    """Whether a module's name is that of one of this project's packages."""
    return str(module).partition(".")[0] in ("autograd_core", "nn", "visualize")


def complaint(code: CodeType, line: int, what: str) -> RecordError:
    """An error about a line of the user's. A notebook's cell has no file name worth giving."""
    file, source = Path(code.co_filename), linecache.getline(code.co_filename, line).strip()
    place = code.co_name if file.stem.isdigit() or file.name.startswith("<") else file.name
    quoted = f" (`{source}`)" if source else ""
    return RecordError(f"Cannot record {place}, line {line}{quoted}: it {what}")


def _complaint_here(what: str) -> RecordError:
    """Name the innermost line that is the user's own, passing over installed libraries."""
    frames: list[FrameType] = []
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code is not Watch.run.__code__:
        if not is_ours(frame.f_globals.get("__name__")):
            frames.append(frame)
        frame = frame.f_back
    if not frames:
        return RecordError(f"Cannot record the function: it {what}")
    own = [f for f in frames if not f.f_code.co_filename.startswith((sys.prefix, sys.base_prefix))]
    frame = (own or frames)[0]
    return complaint(frame.f_code, frame.f_lineno, what)


class Watch:
    """One run of a function. Values born after `began` are the recording's own."""

    def __init__(self) -> None:
        self.began = Value(0.0).serial
        self.error: RecordError | None = None

    def run(self, f: Callable[..., Any], arguments: list[Value]) -> Any:
        with gc_paused(), _swapped():
            outer, _thread.watch = _thread.watch, self
            try:
                result = f(*arguments)
            finally:
                _thread.watch = outer
        if self.error is not None:  # it was raised inside `f`, which caught it
            raise self.error
        return result

    def refuse(self, what: str) -> None:
        self.error = _complaint_here(what)
        raise self.error


class _Thread(threading.local):
    watch: Watch | None = None


_thread = _Thread()


def _watched(original: Any, what: str, applies: Callable[..., bool] | None = None) -> Any:
    def method(*arguments: Any) -> Any:
        watch = _thread.watch
        if watch is not None and (applies is None or applies(watch, *arguments)):
            watch.refuse(what.format(*arguments[:1]))
        return original(*arguments)

    return method


def _hashed_by_user(watch: Watch, v: Value) -> bool:
    return v.serial > watch.began and not is_ours(sys._getframe(2).f_globals.get("__name__"))


def _both_values(watch: Watch, a: Value, b: object) -> bool:
    return isinstance(b, Value) and a is not b and max(a.serial, b.serial) > watch.began


def _no_integer(v: Value) -> int:
    raise TypeError("A Value cannot be used as an integer. Use int(v.data).")


def _noted(original: Any, what: str) -> Any:
    """For what leads to an error of its own: `f` may raise that, but must not carry on after it."""

    def method(*arguments: Any) -> Any:
        if _thread.watch is not None:
            _thread.watch.error = _complaint_here(what)
        return original(*arguments)

    return method


def _seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
    if a is None and _thread.watch is not None:
        _thread.watch.refuse(DRAW)
    _SEED(generator, a, version)


_SEED = random.Random.seed
_DATA, _GRAD = vars(Value)["data"], vars(Value)["grad"]
_WRITE = "writes to .data, which a replay would not do. Change parameters outside the function."
_CUSTOM = "calls {}, from define_op, whose formulas run only in Python. Use built-in operations."
_SWAPS: list[tuple[Any, str, Any]] = [
    (Value, "data", property(_watched(_DATA.fget, _READ), _watched(_DATA.fset, _WRITE))),
    (Value, "grad", property(_watched(_GRAD.__get__, _READ), _GRAD.__set__)),
    (Value, "__hash__", _watched(object.__hash__, _KEY, _hashed_by_user)),
    (Value, "__index__", _watched(_no_integer, _KEY)),
    (Value, "__eq__", _watched(Value.__eq__, _IDENTITY, _both_values)),
    (Value, "__ne__", _watched(Value.__ne__, _IDENTITY, _both_values)),
    (Value, "__float__", _noted(Value.__float__, _FLOAT)),
    (Op, "no_answer", _noted(Op.no_answer, _CAUGHT)),
    (random.Random, "seed", _seed),
    (random, "_urandom", _watched(os.urandom, DRAW)),  # SystemRandom, and NumPy without a seed
    (CustomOp, "evaluate", _watched(CustomOp.evaluate, _CUSTOM, lambda _, op, xs, vs=(): bool(vs))),
]
_ORIGINALS = [(owner, name, vars(owner).get(name)) for owner, name, _ in _SWAPS]
_lock = threading.Lock()
_recordings = 0


@contextmanager
def _swapped() -> Iterator[None]:
    global _recordings
    try:
        with _lock:
            _recordings += 1
            _install(_SWAPS)
        yield
    finally:
        with _lock:
            _recordings -= 1
            if not _recordings:
                _install(_ORIGINALS)


def _install(methods: list[tuple[Any, str, Any]]) -> None:
    for owner, name, method in methods:
        if method is not None:
            setattr(owner, name, method)
        elif name in vars(owner):
            delattr(owner, name)
