"""Ranges and scales: which part of the numbers a panel shows."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd_core.support.validation import is_number
from visualize.text import number

Span = tuple[float, float]

LARGEST = 1e100  # Matplotlib's own arithmetic overflows not far above this


def drawable(numbers: Any) -> Any:
    """Whether each number is one that a plot can place: not NaN, and not huge."""
    return np.abs(numbers) <= LARGEST


def span(name: str, given: Any) -> Span:
    """`given` as (low, high)."""
    if not (np.iterable(given) and len(given := tuple(given)) == 2 and all(map(is_number, given))):
        raise TypeError(f"{name} must be two numbers, (low, high), not {given!r:.60}.")
    low, high = map(float, given)
    if not -LARGEST <= low < high <= LARGEST:
        raise ValueError(f"{name} must be finite, with the lower number first, not {given!r}.")
    return low, high


def around(numbers: Any, margin: float, alone: float = 1.0) -> Span:
    """The range of the finite numbers, wider by `margin` of itself, or by `alone` if they agree."""
    numbers = np.asarray(numbers, dtype=float)
    numbers = numbers[drawable(numbers)]
    low, high = (float(numbers.min()), float(numbers.max())) if numbers.size else (0.0, 0.0)
    size = max(abs(low), abs(high))
    pad = margin * (high - low) if high - low > 1e-9 * size else max(alone, 0.1 * size)
    return low - pad, high + pad


def grid(xlim: Span, ylim: Span, points: int) -> Any:
    """The two coordinates of every point in a square grid."""
    return np.meshgrid(np.linspace(*xlim, points), np.linspace(*ylim, points))


def logarithmic(ax: Any, numbers: Any, min_decades: float = 0.7, max_decades: float = 200) -> None:
    """Give `ax` a log scale for these sizes. It ends in a short linear foot if any of them is 0.

    Numbers more than `max_decades` below the largest stand in the foot as well.
    """
    from matplotlib.ticker import LogLocator, NullLocator

    positive = numbers[numbers > 0]
    high = float(positive.max()) if positive.size else 1.0
    low = float(positive.min()) if positive.size else 1.0
    top = math.ceil(math.log10(high))
    bottom = max(math.floor(math.log10(low)), top - int(max_decades), -250)
    decades = max(top - bottom, 1)
    headroom = 10 ** (0.05 * decades)
    if positive.size == numbers.size and low >= 10.0**bottom:
        ax.set_yscale("log")
        headroom = max(headroom, math.sqrt(10**min_decades * low / high))
        if min_decades < 2 and high < 100 * low:  # too few powers of ten to serve as ticks
            ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            ax.yaxis.set_major_formatter(lambda x, _: number(x))
        ax.set_ylim(low / headroom, high * headroom)
        ax.yaxis.set_minor_locator(NullLocator())
        return
    ax.set_yscale("symlog", linthresh=10.0**bottom, linscale=decades / 8)
    ax.set_yticks([0, *(10.0**e for e in range(bottom, top + 1, math.ceil(decades / 6)))])
    ax.yaxis.set_minor_locator(NullLocator())
    ax.set_ylim(-0.35 * 10.0**bottom, max(high, 10.0**bottom) * headroom)
