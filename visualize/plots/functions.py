"""A user's function or model, evaluated for a plot. Outside its domain a function is NaN."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import autograd_core
from autograd_core import Value, grad
from autograd_core.op import NO_ANSWER
from autograd_core.support.validation import is_number, signature_of
from nn import EagerWarning, predict
from nn.training.surface import evaluating
from visualize.text import display

Function = Callable[..., Any]

_GREEK = {"theta": "θ", "alpha": "α", "beta": "β", "phi": "φ", "mu": "μ", "sigma": "σ"}


def argument_names(f: Any, defaults: tuple[str, ...], advice: str = "") -> tuple[str, ...]:
    """What `f` calls its arguments, in the lecture's letters. It must take one for each default.

    >>> argument_names(lambda theta1, b: theta1 * b, ("u", "v"))
    ('θ₁', 'b')
    """
    if not callable(f):
        raise TypeError(f"f must be a function of {len(defaults)} Value(s), not {f!r:.60}.")
    if (signature := signature_of(f)) is None:
        return defaults
    try:
        bound = signature.bind(*defaults).arguments
    except TypeError:
        raise TypeError(
            f"f must take {len(defaults)} argument(s) here, but it takes {signature}. {advice}"
        ) from None
    names = [name for name, given in bound.items() if isinstance(given, str)]
    return tuple(map(_in_letters, names)) if len(names) == len(defaults) else defaults


def outputs_of(model: Any, X: Any) -> Any:
    """A table of the model's outputs, with a row for each example. Either engine will do."""
    with warnings.catch_warnings(action="ignore", category=EagerWarning), evaluating(model):
        return predict(model, X).reshape(len(X), -1)


def curve(f: Function, xs: Any) -> tuple[Any, Any]:
    """The values and the slopes of a function of one argument."""

    def value_and_slope(x: Value) -> tuple[float, float]:
        out = _result(f(x))
        return out.data, grad(out, [x])[0]

    with evaluating(f):
        found = _each(value_and_slope, [(x,) for x in xs], (math.nan, math.nan))
    values, slopes = np.array(found).T
    return values, slopes


def heights(f: Function, *arrays: Any) -> Any:
    """The values of `f` at arrays that broadcast, one point at a time."""
    points = np.broadcast(*arrays)
    with evaluating(f):
        found = _each(lambda *xs: _result(f(*xs)).data, points, math.nan)
    return np.reshape(found, points.shape)


def replayed(f: Function, us: Any, vs: Any) -> Any:
    """`heights` over a large grid: by replay, unless `f` cannot be recorded."""
    us, vs = np.broadcast_arrays(us, vs)
    with evaluating(f):
        for u, v in zip(us.flat, vs.flat, strict=True):  # to record, f needs a value
            try:
                _result(f(Value(u), Value(v)))
            except NO_ANSWER:
                continue
            try:
                return autograd_core.record(f, u, v).where_defined(us, vs)
            except autograd_core.RecordError:
                break
    return heights(f, us, vs)


def _each(f: Function, points: Any, blank: Any) -> list[Any]:
    found, failure = [], None
    for point in points:
        try:
            found.append(f(*map(Value, point)))
        except NO_ANSWER as error:
            found.append(blank)
            failure = error
    if failure and all(result is blank for result in found):
        raise failure  # nothing could be drawn, and this says why
    return found


def _result(out: Any) -> Value:
    if is_number(out):
        return Value(out, requires_grad=False)
    if not isinstance(out, Value):
        raise TypeError(f"f must return one Value, not the {type(out).__name__} {out!r:.60}.")
    return out


def _in_letters(name: str) -> str:
    stem = name.rstrip("0123456789")
    return display(_GREEK.get(stem, stem) + name[len(stem) :])
