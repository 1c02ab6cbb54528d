"""Reading what the plots are given: things with labels, and data."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from nn.data import Examples
from nn.labels import notation
from visualize.text import number


def labelled(name: str, given: Any, is_one: Callable[[Any], bool], kind: str) -> list[Any]:
    """(label, thing) pairs from one thing, a list, a dict or a sweep. A missing label is ""."""
    if is_one(given):
        pairs = [("", given)]
    elif isinstance(given, Mapping):
        pairs = [(str(label), thing) for label, thing in given.items()]
    elif hasattr(given, "runs"):
        pairs = [(_settings(run.settings), run.history) for run in given.runs]
    elif np.iterable(given) and not isinstance(given, str):
        pairs = [("", thing) for thing in given]
    else:
        pairs = [("", given)]
    if not pairs:
        raise ValueError(f"{name} is empty, so there is nothing to plot.")
    for _, thing in pairs:
        if not is_one(thing):
            raise TypeError(f"{name} must be {kind}, or a list or dict of them, not {thing!r:.60}.")
    return pairs


def models_in(given: Any) -> list[tuple[str, Any]]:
    """One model, or several, each with the title of its panel."""
    pairs = labelled("model", given, callable, "a model")
    several = len(pairs) > 1
    return [
        (label or (f"model {i}" if several else ""), m) for i, (label, m) in enumerate(pairs, 1)
    ]


def run_labels(pairs: list[Any]) -> list[str]:
    """A label for each run: its own, or else what sets its optimiser apart, or else its number."""
    made = [
        f"{run.optimizer}, lr = {number(run.lr, 6)}" if getattr(run, "lr", None) else ""
        for _, run in pairs
    ]
    if len(pairs) > 1 and (len(set(made)) < len(made) or "" in made):
        made = [f"run {i}" for i in range(1, len(pairs) + 1)]
    return [label or ours for (label, _), ours in zip(pairs, made, strict=True)]


def check_limit(words: str, count: int, limit: int) -> int:
    """`count`, unless it is over the limit. `words` have {} in its place."""
    if count > limit:
        raise ValueError(f"{words.format(f'{count:,}')}, and the limit is {limit:,}.")
    return count


def one_example(model: Any, x: Any) -> Examples:
    """The one example `x`, read as a row of X would be."""
    if not callable(model) or isinstance(model, type):
        raise TypeError(f"model must be a Module or a function, not {model!r:.60}.")
    is_table = hasattr(type(x), "columns") and len(x) == 1
    return Examples(x if is_table else [x], names=("x", "y"), model=model)


def input_names(data: Examples) -> list[str]:
    """The names of a DataFrame's columns, or else x₁, x₂…"""
    if data.columns and not all(name.isdecimal() for name in data.columns):
        return data.columns
    return [notation("x", None, i if data.n_in > 1 else None) for i in range(1, data.n_in + 1)]


def listed_names(name: str, given: Any, count: int) -> list[str]:
    """`given` as exactly `count` strings."""
    names = [str(n) for n in given] if np.iterable(given) and not isinstance(given, str) else []
    if len(names) != count:
        raise ValueError(f"{name} must be a list of {count} name(s), not {given!r:.60}.")
    return names


def token_names(name: str, given: Any, count: int) -> list[str]:
    """A name for each step of a sequence: those given, a string's letters, or 1, 2, 3…"""
    if given is None:
        return [str(t) for t in range(1, count + 1)]
    listed = listed_names(name, list(given) if isinstance(given, str) else given, count)
    return ["␣" if token == " " else token for token in listed]


def _settings(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {_setting(value)}" for name, value in settings.items())


def _setting(value: Any) -> str:
    return number(value, 4) if isinstance(value, float) else str(getattr(value, "__name__", value))
