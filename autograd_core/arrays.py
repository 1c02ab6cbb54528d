"""NumPy arrays of Values, so that `W @ x + b` reads as it does in a lecture."""

from typing import Any

from autograd_core.support.validation import check_text
from autograd_core.value import Value

_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def as_values(array: Any, label: str = "") -> Any:
    """An array of new leaves. Their labels count from 1, as a lecture does.

    >>> W = as_values([[1, 2], [3, 4]], "W")
    >>> W[1, 0]
    Value(data=3.0, grad=0.0, label='W₂₁')
    >>> (W @ [10, 1])[0].data
    12.0
    """
    import numpy as np

    check_text("A label", label)
    if np.ma.is_masked(array):
        raise ValueError("as_values was given an array with masked items. Fill them in first.")
    numbers = np.asarray(array, dtype=object)
    values = np.empty(numbers.shape, dtype=object)
    for index, x in np.ndenumerate(numbers):
        if isinstance(x, (list, tuple, np.ndarray)) and np.ndim(x):
            raise ValueError("as_values needs rows of one length, but these are ragged.")
        name = label and label + subscript(*(i + 1 for i in index))
        values[index] = Value(x, name)
    return values


def subscript(*indices: int) -> str:
    """Indices as they stand below a letter: '₂₁', or '₁₂,₃' once one of them has two digits."""
    separator = "," if max(indices, default=0) > 9 else ""
    return separator.join(map(str, indices)).translate(_LOWERED)
