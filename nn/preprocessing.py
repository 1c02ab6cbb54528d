"""Getting data ready for a network: inputs on one scale, and classes as one-hot rows."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from autograd_core.support.validation import check_int, check_number, is_number
from nn.data import Floats, table

MAX_CELLS = 200_000_000  # in a one-hot table; each takes 8 bytes


class MinMaxScaler:
    """Moves each column's smallest and largest number to the ends of `feature_range`.

    Fit it on the training data only. Other data may then fall outside the range.
    A constant column goes to the lower end. A flat list is one column, and stays flat.

    >>> scaler = MinMaxScaler().fit([[20, 30_000], [60, 90_000]])
    >>> scaler.transform([[30, 120_000]]).tolist()
    [[0.25, 1.5]]
    """

    data_min_: Floats
    data_max_: Floats

    def __init__(self, feature_range: tuple[float, float] = (0, 1)) -> None:
        if not isinstance(feature_range, (tuple, list)) or len(feature_range) != 2:
            raise TypeError(f"feature_range is a pair, such as (-1, 1), not {feature_range!r:.60}.")
        low, high = (check_number("feature_range", end) for end in feature_range)
        if not 0 < high - low < math.inf:
            raise ValueError(f"feature_range must be finite, lower end first, not {feature_range}.")
        self.feature_range = low, high

    def fit(self, X: Any, y: Any = None) -> MinMaxScaler:
        """Find each column's smallest and largest number. `y` is ignored, as in scikit-learn."""
        rows = table(X, "X")
        least, most = rows.min(axis=0), rows.max(axis=0)
        too_wide = np.flatnonzero(most / 2 - least / 2 > np.finfo(float).max / 2)
        if too_wide.size:
            raise ValueError(f"Column {too_wide[0]} of X spans more than a float can hold.")
        self.data_min_, self.data_max_, self._headers = least, most, _headers(X)
        return self

    def transform(self, X: Any) -> Floats:
        """x′ = low + (high − low)(x − min) / (max − min), in a new array."""
        rows, (low, high) = self._rows(X), self.feature_range
        scaled = rows - self.data_min_  # the one new array: the rest is done in place
        scaled /= self._span()
        scaled *= high - low
        scaled += low
        return _shaped(scaled, X)

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """`fit`, then `transform`."""
        return self.fit(X).transform(X)

    def inverse_transform(self, X: Any) -> Floats:
        """Scaled numbers, back in their own units."""
        rows, (low, high) = self._rows(X), self.feature_range
        return _shaped(self.data_min_ + (rows - low) / (high - low) * self._span(), X)

    def _span(self) -> Floats:
        return np.where(self.data_max_ > self.data_min_, self.data_max_ - self.data_min_, 1.0)

    def _rows(self, X: Any) -> Floats:
        if not hasattr(self, "data_min_"):
            raise ValueError("This MinMaxScaler has seen no data. Call fit(X_train) first.")
        rows, headers = table(X, "X"), _headers(X)
        if rows.shape[1] != len(self.data_min_):
            advice = " For one example, write [x]." if np.ndim(X) == 1 else ""
            raise ValueError(
                f"The scaler was fitted on {len(self.data_min_)} column(s), "
                f"but X has {rows.shape[1]}.{advice}"
            )
        if headers and self._headers and headers != self._headers:
            raise ValueError(
                f"The scaler was fitted on the columns {self._headers!r:.200}, "
                f"but X has {headers!r:.200}."
            )
        return rows

    def __repr__(self) -> str:
        return "MinMaxScaler(feature_range=({:g}, {:g}))".format(*self.feature_range)


def _headers(X: Any) -> list[str]:
    return [header for header in getattr(X, "columns", ()) if isinstance(header, str)]


def _shaped(rows: Floats, given: Any) -> Floats:
    return rows[:, 0] if np.ndim(given) == 1 else rows


def one_hot(labels: Any, classes: int | Iterable[Any] | None = None) -> Floats:
    """One row for each label, with 1 in the column of its class and 0 elsewhere.

    A number is a class index, from 0. Text labels take columns in sorted order. To give the
    training and the test data the same columns, pass `classes`: how many, or a list of them.

    >>> one_hot([2, 0]).tolist()
    [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
    >>> one_hot(["dog", "cat"]).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    cells = _labels(labels)
    if classes is None and all(isinstance(cell, str) for cell in cells):
        classes = sorted(set(cells))
    if isinstance(classes, (set, frozenset)):
        classes = sorted(classes)
    if np.iterable(classes) and not isinstance(classes, str):
        names = _labels(list(classes), "classes")
        places = {name: k for k, name in enumerate(names)}
        if len(places) < len(names):
            raise ValueError(f"classes lists a class twice: {names!r:.200}.")
        count, wanted = len(places), f"one of {names!r:.200}"
        columns = [places.get(cell, -1) for cell in cells]
    else:
        columns = [int(cell) if is_number(cell) and cell % 1 == 0 else -1 for cell in cells]
        count = max(0, *columns) + 1 if classes is None else check_int("classes", classes)
        wanted = f"a whole number from 0 to {count - 1}. For other labels, pass classes=[…]"
    for row, column in enumerate(columns):
        if not 0 <= column < count:
            raise ValueError(
                f"The label in row {row} is {cells[row]!r:.60}, which is not {wanted}."
            )
    if len(cells) * count > MAX_CELLS:
        raise ValueError(
            f"{len(cells):,} labels of {count:,} classes are over the limit of {MAX_CELLS:,} "
            "cells. If the labels are not class indices, pass classes=sorted(set(labels))."
        )
    rows = np.zeros((len(cells), count))
    rows[np.arange(len(cells)), columns] = 1.0
    return rows


def _labels(given: Any, name: str = "labels") -> list[Any]:
    array = np.asarray(given, dtype=object)
    if not array.ndim:
        raise TypeError(f"{name} must be a list, array or Series, not {given!r:.60}.")
    if not array.size:
        raise ValueError(f"{name} is empty.")
    if array.size != len(array):
        raise ValueError(f"{name} must be one column, but has shape {array.shape}.")
    cells: list[Any] = array.ravel().tolist()
    for row, cell in enumerate(cells):
        if not (isinstance(cell, str) or (is_number(cell) and abs(cell) < math.inf)):
            raise ValueError(f"{name} has {cell!r:.60} in row {row}, where a class is needed.")
    return cells
