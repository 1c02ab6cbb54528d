"""Users' data, in whatever form they hold it, as one checked table of floats."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograd_core.support.validation import is_number

Floats = NDArray[np.float64]


def table(data: Any, name: str) -> Floats:
    """`data` with one row for each example. A flat list is one column.

    Anything but finite numbers in rows of one length is refused, by its row and column (from 0).

    >>> table([1, True], "y").tolist()
    [[1.0], [1.0]]
    """
    if hasattr(data, "toarray"):  # a sparse matrix
        data = data.toarray()
    if isinstance(data, (str, bytes, dict, set)) or not hasattr(data, "__len__") or is_number(data):
        raise TypeError(f"{name} must be a list, array, DataFrame or Series, not {data!r:.60}.")
    headers = getattr(data, "columns", None)
    if np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(float), np.nan)
    try:
        array = np.asarray(data)
    except ValueError:  # ragged rows
        array = None
    if array is None or array.dtype.kind not in "biuf":
        array = _cell_by_cell(
            np.asarray(data, dtype=object) if _is_pandas(data) else data, name, headers
        )
    if array.ndim > 2:
        raise ValueError(
            f"{name} has shape {array.shape}, but needs one row of numbers for each example. "
            f"Flatten it with {name}.reshape(len({name}), -1)."
        )
    if not array.size:
        raise ValueError(f"{name} is empty.")
    found = np.ascontiguousarray(array.reshape(len(array), -1), dtype=np.float64)
    finite = np.isfinite(found)
    if not finite.all():
        row, column = np.argwhere(~finite)[0]
        cell = "NaN" if np.isnan(found[row, column]) else found[row, column]
        raise ValueError(
            f"{name} has {cell} in {_place(row, column, headers)}. Fill it in, or drop it."
        )
    return found


def _is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc")


def _place(row: int, column: int, headers: Any) -> str:
    header = None if headers is None else headers[column]
    return f"row {row}, column {column}" + (f" ({header!r})" if isinstance(header, str) else "")


def _cell_by_cell(data: Any, name: str, headers: Any) -> Floats:
    rows = [
        list(row)
        if hasattr(row, "__len__")
        and not is_number(row)
        and not isinstance(row, (str, bytes, dict))
        else [row]
        for row in data
    ]
    for i, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise ValueError(
                f"{name} is ragged at row {i}, column {min(len(row), len(rows[0]))}: that row has "
                f"{len(row)} value(s), and row 0 has {len(rows[0])}."
            )
        for k, cell in enumerate(row):
            if not is_number(cell):
                text = isinstance(cell, str)
                advice = " For categories, use nn.one_hot." if text else ""
                raise ValueError(
                    f"{name} has {f'the text {str(cell)!r}' if text else repr(cell):.60} in "
                    f"{_place(i, k, headers)}, where a number is needed.{advice}"
                )
    return np.array(rows, dtype=np.float64)


class Examples:
    """Inputs and targets side by side, one row for each example."""

    def __init__(self, X: Any, y: Any = None, names: tuple[str, str] = ("X", "y")) -> None:
        self.name = names[0]
        self.rows = table(X, names[0])
        self.n_in = self.rows.shape[1]
        if y is not None:
            targets = table(y, names[1])
            if len(targets) != len(self.rows):
                raise ValueError(
                    f"{names[0]} has {len(self.rows)} rows and {names[1]} has {len(targets)}, so "
                    f"row {min(len(targets), len(self.rows))} is in only one of them."
                )
            self.rows = np.hstack([self.rows, targets])
        self._whole: list[int] | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def numbers(self, i: int) -> list[Any]:
        """Row i as Python numbers. A column of whole numbers gives ints, which can index a list."""
        if self._whole is None:
            first = self.rows[0]
            maybe = np.flatnonzero((first == np.trunc(first)) & (abs(first) < 2**53))
            for start in range(0, len(self), 256):  # most columns fail early, and are dropped
                part = self.rows[start : start + 256, maybe]
                maybe = maybe[((part == np.trunc(part)) & (abs(part) < 2**53)).all(axis=0)]
            self._whole = maybe.tolist()
        row: list[Any] = self.rows[i].tolist()
        for k in self._whole:
            row[k] = int(row[k])
        return row

    def split(self, row: Any) -> tuple[list[Any], Any]:
        """A row as (x, y). One target comes alone, and several as a list."""
        x, y = list(row[: self.n_in]), list(row[self.n_in :])
        return x, y[0] if len(y) == 1 else y
