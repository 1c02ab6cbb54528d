"""Running a user's model for a plot: in evaluation mode, leaving no trace, and quickly."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

from autograd_core.replay.purity import leave_no_trace
from nn import EagerWarning, predict
from nn.data import Examples
from nn.module import in_mode
from nn.training.task import Task, graph_of, numbers_of, work_of

T = TypeVar("T")

# What each engine does in about a second, in the units of `work_of`.
EAGER_WORK = 2_000_000
REPLAYED_WORK = 6_000_000_000
_PER_ROW = 100  # for reading a row, which outweighs a small graph


@contextmanager
def evaluating(*functions: Any) -> Iterator[None]:
    """Put a model, and its loss if given, in evaluation mode. Afterwards they are as they were."""
    with leave_no_trace(functions), in_mode(functions[0], training=False):
        yield


def any_engine() -> AbstractContextManager[None]:
    """A plot gives no warning about a model that cannot be replayed."""
    return warnings.catch_warnings(action="ignore", category=EagerWarning)


def outputs_of(model: Any, X: Any) -> Any:
    """A table of the model's outputs, with a row for each example."""
    with any_engine(), evaluating(model):
        return predict(model, X).reshape(len(X), -1)


def work_per_example(model: Any, data: Examples, loss: Any) -> int:
    """The work in one example's loss. One that overflows costs more: a replay redoes it eagerly."""
    with evaluating(model, loss):
        results = Task(model, data, loss).example(0)
    overflows = not math.isfinite(numbers_of(results)[0])
    work = work_of(graph_of(results)) + _PER_ROW
    return work * (REPLAYED_WORK // EAGER_WORK if overflows else 1)


def within_a_second(job: Callable[[int], T], work: int) -> T:
    """`job(n)`, where n times `work` takes about a second: by replay, or else eagerly."""
    try:
        with warnings.catch_warnings(action="error", category=EagerWarning):
            return job(REPLAYED_WORK // work)
    except EagerWarning:
        pass
    with any_engine():
        return job(EAGER_WORK // work)
