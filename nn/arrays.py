"""Users' data, in whatever form they hold it, as a checked array of floats."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograd_core.support.validation import is_number

Floats = NDArray[np.float64]

MAX_CELLS = 200_000_000  # in a table that is made from something smaller; each takes 8 bytes


def as_array(data: Any, name: str) -> Floats:
    """`data` in its own shape, with the examples along the first axis.

    Anything but finite numbers in rows of one shape is refused, by its row and column (from 0).
    """
    data = _rows_as_frame(data)
    if hasattr(type(data), "toarray") or hasattr(data, "sparse"):  # SciPy's, or pandas'
        _check_dense_size(data.shape, name)
    if hasattr(type(data), "toarray"):
        data = data.toarray()
    if isinstance(data, (str, bytes, dict, set)) or not hasattr(data, "__len__") or is_number(data):
        raise TypeError(f"{name} must be a list, array, DataFrame or Series, not {data!r:.60}.")
    headers, columns = column_names(data), _columns(data)
    if columns is None:
        found = _numbers(data, name, headers)
    else:  # each column has its own type, and converting them together would lose that
        found = np.array([_numbers(c, name, headers, k) for k, c in enumerate(columns)], float).T
    if not found.size:
        raise ValueError(f"{name} is empty.")
    found = np.ascontiguousarray(found, dtype=np.float64)
    finite = np.isfinite(found)
    if not finite.all():
        place = np.unravel_index(finite.argmin(), found.shape)
        cell = "NaN" if np.isnan(found[place]) else found[place]
        raise ValueError(f"{name} has {cell} in {_place(place, headers)}. Fill it in, or drop it.")
    return found


def column_names(data: Any) -> list[str] | None:
    """The names of a table's columns, or the name of a Series, as text. None if there are none."""
    data = _rows_as_frame(data)
    if hasattr(type(data), "columns"):
        return [str(name) for name in getattr(data, "column_names", data.columns)]
    if hasattr(type(data), "to_frame"):
        return None if data.name is None or str(data.name) == "" else [str(data.name)]
    return list(_fields(data)) or None


def dtypes_of(data: Any) -> list[Any]:
    """The type of each column of a frame, or the one type of an array. Empty for a list."""
    if hasattr(type(data), "columns"):
        return list(getattr(data, "dtypes", ()))
    return [data.dtype] if hasattr(data, "dtype") else []


def index_of(data: Any) -> Any:
    """The row labels of a pandas DataFrame or Series. None for anything else."""
    return data.index if hasattr(type(data), "iloc") else None


def _rows_as_frame(data: Any) -> Any:
    """A list of a DataFrame's rows, such as `[df.iloc[0]]`, still has its column names."""
    first = data[0] if isinstance(data, (list, tuple)) and data else None
    if hasattr(type(first), "to_frame") and index_of(first) is not None:
        labels: Any = index_of(first)
        if labels.inferred_type == "string":
            return type(data[0].to_frame())(list(data))
    return data


def _fields(data: Any) -> tuple[str, ...]:
    return (data.dtype.names or ()) if isinstance(data, np.ndarray) else ()


def _columns(data: Any) -> list[Any] | None:
    if not hasattr(type(data), "columns"):
        return [data[field] for field in _fields(data)] or None
    if index_of(data) is not None:
        return [column for _, column in data.items()]  # by position, since names may repeat
    return [data[name] for name in column_names(data) or ()]


def _numbers(data: Any, name: str, headers: list[str] | None, column: int | None = None) -> Any:
    """An array of some numeric type: of all the data, or of one `column` of a frame."""
    if np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(float), np.nan)
    try:
        array = np.asarray(data)
        if array.dtype.kind == "O" and array.ndim == 1 and column is None:
            data = array.tolist()  # a Series may hold a list in each cell
            array = np.asarray(data)
    except ValueError:
        raise _ragged(data, name) from None
    if column is not None and array.ndim > 1:
        raise ValueError(f"{name} has lists in column {column}. Give each number its own column.")
    if array.dtype.kind in "biuf" or not array.size:
        return array
    cells = list(array.flat if array.dtype.kind in "mM" else np.asarray(data, dtype=object).flat)
    one_of_each_type = dict(zip(map(type, cells), cells, strict=True)).values()
    if all(map(is_number, one_of_each_type)):
        try:
            return array.astype(np.float64)
        except OverflowError:
            raise ValueError(f"{name} has a whole number that is too large for a float.") from None
    at, cell = next((at, cell) for at, cell in enumerate(cells) if not is_number(cell))
    place = np.unravel_index(at, array.shape) if column is None else (at, column)
    what, advice = repr(cell), ""
    if isinstance(cell, str):
        what, advice = f"the text {str(cell)!r}", " For categories, use nn.one_hot."
    elif array.dtype.kind in "mM":
        advice = " Turn dates and durations into a count of days or seconds first."
    raise ValueError(
        f"{name} has {what:.60} in {_place(place, headers)}, where a number is needed.{advice}"
    )


def _ragged(rows: Any, name: str) -> ValueError:
    lengths = [
        len([*row]) if np.iterable(row) and not isinstance(row, str) else None for row in rows
    ]
    for i, (row, length) in enumerate(zip(rows, lengths, strict=True)):
        if length != lengths[0]:
            has, first = ("a lone value" if n is None else n for n in (length, lengths[0]))
            return ValueError(
                f"{name} is ragged at row {i}, column {min(length or 0, lengths[0] or 0)}: that "
                f"row has {has}{'' if length is None else ' value(s)'}, and row 0 has {first}."
            )
        try:
            if np.shape(row) != np.shape(rows[0]):
                break
        except ValueError:
            break
    return ValueError(f"{name} is ragged inside row {i}. Every example must have the same shape.")


def _place(index: Sequence[Any], headers: list[str] | None) -> str:
    row, *rest = map(int, index)
    if len(rest) > 1:
        return f"row {row}, at {rest}"
    column = rest[0] if rest else 0
    header = headers[column] if headers and column < len(headers) else str(column)
    return f"row {row}, column {column}" + ("" if header == str(column) else f" ({header!r})")


def _check_dense_size(shape: tuple[int, ...], name: str) -> None:
    cells = math.prod(shape)
    if cells > MAX_CELLS:
        raise ValueError(
            f"{name} is sparse, and would take {8 * cells / 1e9:,.1f} GB as a dense table of shape "
            f"{shape}. The limit is {MAX_CELLS:,} cells. Use fewer rows or columns."
        )
