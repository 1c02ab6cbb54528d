"""Schedules: what multiplies the learning rate, from the share of the steps already taken."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from autograd_core.support.validation import check_call, check_choice, check_non_negative
from nn.arrays import Floats

Schedule = Callable[[Floats], Floats]

SCHEDULES: dict[str, Schedule] = {
    "linear": lambda done: 1.0 - done,
    "cosine": lambda done: (1.0 + np.cos(np.pi * done)) / 2.0,
}


def as_schedule(given: Any) -> Schedule | None:
    """A name or the user's function of one number, as a function of an array."""
    if given is None:
        return None
    if not callable(given):
        return SCHEDULES[check_choice("schedule, if it is not a function,", given, SCHEDULES)]
    check_call("schedule", given, 1, "step / steps")

    def rates(done: Floats) -> Floats:
        found = list(map(given, done.tolist()))
        if set(map(type, found)) != {float} or not 0 <= min(found) <= sum(found) < np.inf:
            pairs = zip(done.tolist(), found, strict=True)
            found = [check_non_negative(f"The schedule at {at:g}", rate) for at, rate in pairs]
        return np.array(found)

    return rates
