"""What a model holds besides parameters: numbers, text, arrays and scalers, as JSON and arrays."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from functools import partial
from hashlib import sha256
from importlib import import_module
from numbers import Number
from types import SimpleNamespace
from typing import Any

import numpy as np

from autograd_core import Value
from autograd_core.replay.origins import Origin, origin
from nn.layers.base import BuiltIn, is_built_in
from nn.module import Module
from nn.preprocessing import MinMaxScaler, StandardScaler
from nn.serialization.container import Arrays
from nn.structure import contents, is_container, joined

SCALERS = {kind.__name__: kind for kind in (MinMaxScaler, StandardScaler)}
_PLAIN = (type(None), bool, int, float, str)  # JSON has these
_COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_MAX_DEPTH = 32  # of nested lists; a list may hold itself

Saved = dict[str, list[tuple[Any, Any]]]  # each holder's name, and its encoded keys and values


def belongs_to_model(thing: object) -> bool:
    """A Module, or a helper whose attributes are saved too: the user's own, or a transformer."""
    if isinstance(thing, (Module, SimpleNamespace)):
        return True
    kind = type(thing)
    if (
        isinstance(thing, (type, Enum))
        or kind in SCALERS.values()
        or not hasattr(thing, "__dict__")
    ):
        return False
    is_transformer = hasattr(kind, "get_params") and hasattr(kind, "transform")  # scikit-learn's
    return is_transformer or origin(kind.__module__) is Origin.USER


class Survey:
    """One pass through a model.

    holders     each module, helper, and container of them, by name
    data        for each holder, its keys and values that `encode` can write
    functions   each function that it holds, by name
    constants   what cannot be saved but can be compared, such as an Enum's member, in words
    """

    def __init__(self, model: Module) -> None:
        self.holders: dict[str, Any] = {"": model}
        self.data: dict[str, list[tuple[Any, Any]]] = {}
        self.functions: dict[str, Callable[..., Any]] = {}
        self.constants: dict[str, str] = {}
        seen, waiting = {id(model)}, deque([("", model)])
        while waiting:
            name, holder = waiting.popleft()
            for key, thing in _own(holder):
                if is_data(thing):
                    self.data.setdefault(name, []).append((key, thing))
                elif is_container(thing) or belongs_to_model(thing):
                    if id(thing) not in seen:
                        seen.add(id(thing))
                        self.holders[joined(name, key)] = thing
                        waiting.append((joined(name, key), thing))
                elif is_built_in(holder):  # which would never use it
                    continue
                elif callable(thing):
                    self.functions[joined(name, key)] = thing
                elif words := _in_words(thing):
                    self.constants[joined(name, key)] = words

    def encoded(self, arrays: Arrays) -> Saved:
        """The data as JSON. Its arrays are added to `arrays`."""
        return {
            name: [
                (encode(key, joined(name, key), arrays), encode(thing, joined(name, key), arrays))
                for key, thing in pairs
            ]
            for name, pairs in self.data.items()
        }

    def assignments(self, saved: Saved, arrays: Arrays) -> Iterator[Callable[[], None] | str]:
        """For each saved attribute, a function that sets it here, or the reason why none can."""
        for name, pairs in saved.items():
            if name not in self.holders:
                yield f"the model has no {name!r}"
                continue
            holder = self.holders[name]
            held = dict(contents(holder))
            for key, thing in ((decode(k, arrays), decode(x, arrays)) for k, x in pairs):
                now = held.get(key) if is_container(holder) else getattr(type(holder), key, None)
                now = held.get(key, now)
                computed = isinstance(now, Value) and now.op is not None
                if thing is None and not is_data(now):
                    continue
                if not (is_data(now) or computed) or key in _reserved(holder):
                    yield f"{joined(name, key)!r} is plain data in the file, but not in the model"
                elif not _is_frozen(holder) and (
                    isinstance(holder, dict) or not is_container(holder)
                ):
                    space = holder if isinstance(holder, dict) else vars(holder)
                    yield partial(space.__setitem__, key, thing)
                elif key in held and not _is_frozen(holder):
                    yield partial(getattr(holder, "flat", holder).__setitem__, key, thing)
                elif key not in held or not np.array_equal(held[key], thing):
                    yield f"{joined(name, key)!r} differs, and cannot be set"


def _in_words(thing: Any) -> str:
    """Text that is the same for equal values, or "" for an object that is no plain value."""
    if isinstance(thing, Enum):
        return f"{type(thing).__name__}.{thing.name}"
    if hasattr(type(thing), "to_list"):  # a pandas Index, or a polars Series
        thing = thing.to_list()
    elif not isinstance(thing, (Number, slice, range, bytes)):
        return ""
    text = repr(thing)
    return text if len(text) < 60 else f"{text[:40]}… ({sha256(text.encode()).hexdigest()[:12]})"


def _is_frozen(holder: object) -> bool:
    """Such an object is often shared, since it is not expected to change."""
    dataclass = getattr(type(holder), "__dataclass_params__", None)
    return isinstance(holder, tuple) or getattr(dataclass, "frozen", False)


def _reserved(holder: object) -> tuple[str, ...]:
    """The attributes that a file holds in other ways."""
    if isinstance(holder, BuiltIn):
        return ("_training", *holder._arguments, *holder._options)
    return ("_training",) if isinstance(holder, Module) else ()


def _own(holder: Any) -> Iterator[tuple[Any, Any]]:
    reserved = _reserved(holder)
    for key, thing in contents(holder):
        if type(thing) is Value or not is_data(key):
            continue
        if key not in reserved or belongs_to_model(thing):  # an activation may be an object
            yield key, thing


def is_data(thing: Any, depth: int = 0) -> bool:
    """Whether `encode` can write it."""
    if type(thing) in _PLAIN or type(thing) in SCALERS.values():
        return True
    if isinstance(thing, (np.ndarray, np.generic)):
        if thing.dtype != object:
            return thing.dtype.kind == "U" or (thing.dtype.kind in "biuf" and thing.itemsize <= 8)
        parts: Any = thing.flat
    elif type(thing) is dict:
        parts = thing.items()
    elif type(thing) in _COLLECTIONS.values() or isinstance(thing, deque):
        parts = thing
    elif _pandas_kind(thing):
        parts = _pandas_fields(thing).values()
    else:
        return False
    others = (part for part in parts if type(part) not in _PLAIN)
    return depth < _MAX_DEPTH and all(is_data(part, depth + 1) for part in others)


def _pandas_kind(thing: object) -> str:
    kind = type(thing)
    known = kind.__module__.startswith("pandas") and kind.__name__ in ("Series", "DataFrame")
    return kind.__name__ if known else ""


def _pandas_fields(thing: Any) -> dict[str, Any]:
    fields = {"data": thing.to_numpy(), "index": thing.index.tolist()}
    return fields | ({"name": thing.name} if thing.ndim == 1 else {"columns": list(thing.columns)})


def encode(thing: Any, name: str, arrays: Arrays) -> Any:
    """JSON's own numbers and text as they are; anything else as {its kind: its contents}."""

    def inner(part: Any, key: object) -> Any:
        return encode(part, joined(name, key), arrays)

    if isinstance(thing, (np.ndarray, np.generic)):
        if thing.dtype.kind in "OU":
            cells = inner(thing.ravel().tolist(), "cells")
            return {"cells": [cells, thing.shape, thing.dtype.kind]}
        while name in arrays:
            name += "'"
        arrays[name] = np.array(thing, order="C")
        return {"array" if isinstance(thing, np.ndarray) else "scalar": name}
    if type(thing) in _PLAIN:
        return thing
    if type(thing) in SCALERS.values():
        state = thing.state() if hasattr(thing, "n_features_in_") else None
        return {
            type(thing).__name__: [inner(thing.get_params(), "params"), encode(state, name, arrays)]
        }
    if kind := _pandas_kind(thing):
        return {kind: encode(_pandas_fields(thing), name, arrays)}
    if isinstance(thing, dict):
        return {"dict": [[inner(key, "key"), inner(x, key)] for key, x in thing.items()]}
    if isinstance(thing, deque):
        return {"deque": [encode(list(thing), name, arrays), thing.maxlen]}
    if type(thing) is list and (grid := _as_grid(thing)) is not None:
        return {"grid": encode(grid, name, arrays)}  # keeps the header short
    parts = sorted(thing, key=repr) if isinstance(thing, (set, frozenset)) else thing
    return {type(thing).__name__: [inner(part, i) for i, part in enumerate(parts)]}


def _as_grid(nested: list[Any]) -> Any:
    """Long, regular lists of floats or of ints as an array, from which `tolist` gives them back."""
    with suppress(ValueError, OverflowError):  # ragged, or past 64 bits
        cells = np.array(nested, dtype=object)
        kinds = set(map(type, cells.flat))
        if cells.size > 100 and kinds in ({float}, {int}) and cells.tolist() == nested:
            return cells.astype(kinds.pop())
    return None


def decode(encoded: Any, arrays: Arrays) -> Any:
    """What `encode` was given. Each array that it uses is taken out of `arrays`."""
    if not isinstance(encoded, dict):
        return encoded
    [(kind, inside)] = encoded.items()
    match kind:
        case "array" | "scalar":
            return arrays.pop(inside)[() if kind == "scalar" else ...]
        case "grid":
            return decode(inside, arrays).tolist()
        case "cells":
            cells = np.fromiter(decode(inside[0], arrays), object).reshape(inside[1])
            return (cells.astype(str) if inside[2] == "U" else cells)[()]
        case "dict":
            return {decode(key, arrays): decode(x, arrays) for key, x in inside}
        case "deque":
            return deque(decode(inside[0], arrays), inside[1])
        case "Series" | "DataFrame":
            return getattr(import_module("pandas"), kind)(**decode(inside, arrays))
        case _ if kind in SCALERS:
            params, state = (decode(part, arrays) for part in inside)
            scaler = SCALERS[kind](**params)
            return scaler if state is None else scaler.load_state(state)
    return _COLLECTIONS[kind](decode(part, arrays) for part in inside)
