"""Reading what the plots are given: things with labels, data, and classes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from nn.data import Examples, table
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


def examples(X: Any, y: Any) -> tuple[Any, Any]:
    """X and y as tables with one row for each example."""
    if y is None:
        raise TypeError("y must hold the target of each row of X, not None.")
    both = Examples(X, y)
    return both.rows[:, : both.n_in], both.rows[:, both.n_in :]


def same_length(name: str, rows: Any, other_name: str, others: Any) -> None:
    """Refuse two tables that cannot belong to the same examples."""
    if len(rows) != len(others):
        raise ValueError(f"{name} has {len(rows)} rows, but {other_name} has {len(others)}.")


def column_names(X: Any, count: int, names: Any = None) -> list[str]:
    """The caller's `names`, or those of a DataFrame's columns, or else x₁, x₂…"""
    if names is not None:
        return listed_names("labels", names, count)
    own = list(X.columns) if hasattr(X, "columns") else [getattr(X, "name", None)]
    if len(own) == count and all(isinstance(name, str) for name in own):
        return [str(name) for name in own]
    return [notation("x", None, i if count > 1 else None) for i in range(1, count + 1)]


def listed_names(name: str, given: Any, count: int) -> list[str]:
    """`given` as exactly `count` strings."""
    names = [str(n) for n in given] if np.iterable(given) and not isinstance(given, str) else []
    if len(names) != count:
        raise ValueError(f"{name} must be a list of {count} name(s), not {given!r:.60}.")
    return names


def classes_of(name: str, given: Any) -> Any:
    """A class for each row, from class numbers, one-hot rows or probabilities."""
    rows = table(given, name)
    if rows.shape[1] > 1:
        return rows.argmax(axis=1)
    column = rows[:, 0]
    whole = column == np.round(column)
    if whole.all() and np.abs(column).max() < 2**53:
        return column.astype(int)
    if column.min() >= 0 and column.max() <= 1:
        return (column >= 0.5).astype(int)
    row = int(whole.argmin())
    raise ValueError(
        f"{name} must hold whole class numbers or probabilities, but row {row} is {column[row]:g}."
    )


def class_names(found: Any, names: Any) -> dict[int, str]:
    """The name of each class number in `found`. `names` is a list by class number, or a dict."""
    if names is None:
        return {int(c): number(c, 16) for c in found}
    if isinstance(names, str) or not np.iterable(names):
        raise TypeError(f"classes must be a list or a dict of names, not {names!r:.60}.")
    known = dict(names if isinstance(names, Mapping) else enumerate(names))
    for c in found:
        if c not in known:
            raise ValueError(f"classes has {len(known)} name(s), and none for class {c}.")
    return {int(c): str(known[c]) for c in found}


def _settings(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {_setting(value)}" for name, value in settings.items())


def _setting(value: Any) -> str:
    return number(value, 4) if isinstance(value, float) else str(getattr(value, "__name__", value))
