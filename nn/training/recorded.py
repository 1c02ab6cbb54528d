"""Recording a model on one example, and replaying it for predictions."""

from __future__ import annotations

import math
import traceback
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd_core import Value
from autograd_core.replay.origins import is_ours
from autograd_core.replay.recording import Floats, Recording
from autograd_core.replay.tape import Tape
from autograd_core.replay.watching import RecordError, complaint
from nn.data import Examples
from nn.training.eager import Function, number_of


def recording_of(
    f: Function, examples: Examples, expected: Sequence[Any] | None, varied: Sequence[Value] = ()
) -> Recording:
    """Record `f` on the first example. `expected` is what it gave there on plain numbers."""
    try:
        recording = Recording(f, examples.rows[0].tolist(), requires_grad=False, varied=varied)
    except RecordError:
        raise
    except Exception as error:  # it ran on plain numbers, so it is the Values that it cannot take
        frames = [*traceback.walk_tb(error.__traceback__)]
        own = [at for at in frames if not is_ours(at[0].f_globals.get("__name__"))]
        frame, line = (own or frames)[-1]
        what = f"needs plain numbers, and a recording gives it Values. {error}"
        raise complaint(frame.f_code, line, what) from error
    if expected is not None and not _agree(recording.results, expected):
        raise RecordError(
            "Cannot record the function: it gave two answers for one example. It must not draw "
            "random numbers, keep state between calls, or look at the type of its inputs."
        )
    return recording


def _agree(results: Sequence[Value], expected: Sequence[Any]) -> bool:
    pairs = [(v.data, number_of(x, "A result")) for v, x in zip(results, expected, strict=False)]
    same = (
        math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-14) or (a != a and b != b) for a, b in pairs
    )
    return len(results) == len(expected) and all(same)


def predictions(
    outputs: Function, examples: Examples, first: list[Any], eagerly: Callable[[int], list[float]]
) -> Floats:
    """The outputs for every example, by replay."""
    tape = Tape(recording_of(outputs, examples, first))
    return np.ascontiguousarray(tape.rows(examples.rows, eagerly))
