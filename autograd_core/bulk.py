"""The `.data` of many Values at once: several times as fast as a property call for each."""

from collections.abc import Sequence
from typing import Any

from autograd_core.support.validation import check_number
from autograd_core.value import Value


def read_data(values: Sequence[Value]) -> list[float]:
    for v in values[:1]:
        v.data  # noqa: B018 - a recording must see that numbers are read
    return [v._data for v in values]


def write_data(values: Sequence[Value], numbers: Sequence[Any]) -> None:
    if set(map(type, numbers)) != {float}:
        numbers = [check_number(".data", x) for x in numbers]
    for v, x in zip(values[:1], numbers, strict=False):
        v.data = x  # and that they are written
    for v, x in zip(values, numbers, strict=True):
        v._data = x
