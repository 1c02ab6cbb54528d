"""A look at the data and the model after a run, for the diagnosis."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from nn.data import Examples
from nn.optimizers import Optimizer
from nn.training.history import History


def inspect_run(
    history: History,
    model: Callable[[Any], Any],
    loss: Callable[[Any, Any], Any],
    examples: Examples,
    optimizer: Optimizer,
) -> None:
    """Store on `history` what the diagnosis needs to know beyond the curves."""
    history.input_scale = float(abs(examples.rows[:256, : examples.n_in]).max())
