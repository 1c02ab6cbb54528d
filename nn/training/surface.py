"""The cost as a landscape over a model's parameters: its heights, and its slope."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd_core import Value
from autograd_core.op import NO_ANSWER
from nn.data import Examples, Floats
from nn.optimizers import SGD
from nn.training.eager import loss_of_row, number_of, on_row
from nn.training.fit import fit, replay_if_possible
from nn.training.history import DivergenceWarning

_AT_A_TIME = 2**18  # numbers in the table that one replay is given


def cost_surface(
    model: Callable[[Any], Any],
    X: Any,
    y: Any,
    loss: Callable[[Any, Any], Any],
    params: Sequence[Value],
    *settings: Any,
) -> Floats:
    """The cost with `params` at each point of the arrays `settings`; NaN where it has no value.

    The model is left as it was.

    >>> from nn import mse
    >>> w = Value(0.0)
    >>> cost_surface(lambda x: w * x[0], [1, 2], [2, 4], mse, [w], [0, 1, 2])
    array([10. ,  2.5,  0. ])
    """
    if len(set(params)) != len(settings) or len(params) != len(settings):
        raise ValueError("A cost surface needs different parameters, and an array for each.")
    examples = Examples(X, y)
    f = loss_of_row(model, loss, examples)
    grids = np.broadcast_arrays(*settings)
    points = np.stack(grids, axis=-1, dtype=np.float64).reshape(-1, len(params))
    first = on_row(f, examples, 0)

    def replayed() -> Floats:
        from autograd_core.replay.tape import Tape
        from nn.training.recorded import recording_of

        tape = Tape(recording_of(f, examples, [first], varied=params))
        n, columns = examples.rows.shape
        size = min(len(points), max(1, _AT_A_TIME // (n * (columns + len(params)))))
        data = np.empty((size, n, columns + len(params)))
        data[:, :, :columns] = examples.rows
        costs = []
        for start in range(0, len(points), size):
            part = points[start : start + size]
            data[: len(part), :, columns:] = part[:, None]
            losses = tape.rows(data[: len(part)].reshape(len(part) * n, -1))
            costs.append((losses.reshape(len(part), n) / n).sum(axis=1))
        return np.concatenate(costs)

    def eagerly(point: list[float]) -> float:
        for p, x in zip(params, point, strict=True):
            p.data = x
        try:
            losses = [f(*examples.numbers(i)) for i in range(len(examples))]
        except NO_ANSWER:
            return math.nan
        return sum(number_of(one, "The loss of one example") / len(losses) for one in losses)

    found, _ = replay_if_possible(replayed, "auto", tiny=len(points) * len(examples) < 200)
    if found is None:
        before = [p.data for p in params]
        try:
            found = np.array([eagerly(point) for point in points.tolist()])
        finally:
            for p, x in zip(params, before, strict=True):
                p.data = x
    surface: Floats = found.reshape(grids[0].shape)
    return surface


def replayed_gradient(
    model: Callable[[Any], Any],
    X: Any,
    y: Any,
    loss: Callable[[Any, Any], Any],
    params: list[Value],
) -> Floats | None:
    """The gradient of the cost, or None if it cannot be recorded or is not finite.

    It is what a callback sees after one compiled epoch at a rate of 0. No `.grad` is changed.
    """
    from autograd_core import RecordError

    found: list[float] = []
    before = [p.grad for p in params]
    try:
        with warnings.catch_warnings(action="ignore", category=DivergenceWarning):
            history = fit(
                model, X, y, loss=loss, optimizer=SGD(params, lr=0), epochs=1, progress=False,
                engine="compiled", callback=lambda _: found.extend(p.grad for p in params),
            )  # fmt: skip
    except RecordError:
        return None
    finally:
        for p, grad in zip(params, before, strict=True):
            p.grad = grad
    if history.stop_reason == "interrupted":
        raise KeyboardInterrupt
    return np.array(found) if found else None
