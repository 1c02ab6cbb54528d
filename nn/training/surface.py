"""The cost as a landscape over a model's parameters: its heights, and its gradient."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd_core import Value, grad
from autograd_core.op import NO_ANSWER
from autograd_core.replay.purity import leave_no_trace
from autograd_core.replay.tape import Tape
from nn.arrays import Floats
from nn.data import Examples
from nn.losses import Loss
from nn.module import in_mode
from nn.training.engine import replay_if_possible
from nn.training.task import Task, graph_of, work_of

_AT_A_TIME = 2**18  # numbers in the table that one replay is given
_TINY = 100_000  # units of `work_of` that are quicker done than compiled


def cost_surface(
    model: Callable[[Any], Any], X: Any, y: Any, loss: Loss, params: Sequence[Value], *settings: Any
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
    task = Task(model, Examples(X, y, model=model), loss)
    grids = np.broadcast_arrays(*settings)
    points = np.stack(grids, axis=-1, dtype=np.float64).reshape(-1, len(params))
    n, columns = task.examples.rows.shape

    def replayed() -> Floats:
        tape = Tape(task.record(varied=params))
        size = min(len(points), max(1, _AT_A_TIME // (n * (columns + len(params)))))
        data = np.empty((size, n, columns + len(params)))
        data[:, :, :columns] = task.examples.rows
        costs = []
        for start in range(0, len(points), size):
            part = points[start : start + size]
            data[: len(part), :, columns:] = part[:, None]
            losses = tape.rows(data[: len(part)].reshape(len(part) * n, -1))
            costs.append((losses.reshape(len(part), n) / n).sum(axis=1))
        return np.concatenate(costs)

    def eagerly(point: list[float]) -> float:
        before = [p.data for p in params]
        try:
            for p, x in zip(params, point, strict=True):
                p.data = x
            with leave_no_trace((model, loss)):
                return task.means()[0]
        except NO_ANSWER:
            return math.nan
        finally:
            for p, x in zip(params, before, strict=True):
                p.data = x

    with in_mode(model, False):
        with leave_no_trace((model, loss)):
            task.example(0)  # a mistake in the model is an error, and not a blank landscape
        found, _ = replay_if_possible(replayed, "auto", tiny=len(points) * n < 200)
        if found is None:
            found = np.array([eagerly(point) for point in points.tolist()])
    return found.reshape(grids[0].shape)


def cost_gradient(
    model: Callable[[Any], Any], X: Any, y: Any, loss: Loss, params: list[Value]
) -> Floats:
    """The gradient of the cost in evaluation mode. No `.grad` is changed.

    >>> from nn import mse
    >>> w = Value(0.0)
    >>> cost_gradient(lambda x: w * x[0], [1, 2], [2, 4], mse, [w])
    array([-10.])
    """
    task = Task(model, Examples(X, y, model=model), loss)
    n = len(task.examples)

    def replayed() -> list[float]:
        return Tape(task.record()).mean_gradient(task.examples.rows, params)[1]

    def of_example(i: int) -> Floats:
        [result] = task.example(i)
        return np.array(grad(result, params) if isinstance(result, Value) else [0.0] * len(params))

    with in_mode(model, False), np.errstate(all="ignore"):
        if tiny := n * len(params) < _TINY:  # if not, there is no need to measure the graph
            with leave_no_trace((model, loss)):
                tiny = n * work_of(graph_of(task.example(0))) < _TINY
        found, _ = replay_if_possible(replayed, "auto", tiny)
        if found is not None:
            return np.array(found)
        with leave_no_trace((model, loss)):
            return np.array(sum(of_example(i) / n for i in range(n)))
