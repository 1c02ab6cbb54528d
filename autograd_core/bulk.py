"""The numbers of many Values at once: several times as fast as a call for each."""

from collections.abc import Sequence
from typing import Any

from autograd_core.support.interrupts import uninterrupted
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


def add_grads(leaves: Sequence[Value], gradient: Sequence[float]) -> None:
    """As `backward` does: into all of them, even if Ctrl-C comes half way."""
    sums = [check_number(".grad", v.grad) + g for v, g in zip(leaves, gradient, strict=True)]

    def write() -> None:
        for v, grad in zip(leaves, sums, strict=True):
            v.grad = grad

    uninterrupted(write)
