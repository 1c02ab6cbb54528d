"""The eager engine: gradient descent just as you would write it by hand."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd_core import Value
from autograd_core.op import NO_ANSWER
from autograd_core.support.validation import check_number
from nn.data import Examples, Floats
from nn.optimizers import Optimizer

Function = Callable[..., Any]  # of the numbers in one row


class Diverged(Exception):
    """The cost, or what the next step would give, is not a finite number. Nothing has moved."""


def loss_of_row(model: Function, loss: Function, examples: Examples) -> Function:
    """The loss of one example, as a function of the numbers in its row."""

    def f(*row: Any) -> Any:
        x, y = examples.split(row)
        return loss(model(x), y)

    return f


def on_row(f: Function, examples: Examples, i: int) -> Any:
    """`f` of one example. An error in it says which row that was."""
    try:
        return f(*examples.numbers(i))
    except NO_ANSWER as error:
        if type(error) in NO_ANSWER and examples.name:
            error.args = (f"In row {i} of {examples.name}: {error}",)
        raise


def number_of(result: Any, what: str) -> float:
    return result.data if isinstance(result, Value) else check_number(what, result)


class EagerEngine:
    """Runs epochs. The loop decides how many, and the compiled engine has the same methods."""

    name = "eager"
    most_epochs = 1  # at a time

    def __init__(
        self,
        loss: Function,
        examples: Examples,
        optimizer: Optimizer,
        batch_size: int,
        epochs_done: int = 0,
    ) -> None:
        self.loss, self.examples, self.optimizer = loss, examples, optimizer
        self.batch_size = batch_size
        self.last_gradient = np.zeros(len(optimizer.params))
        self._finished: tuple[int, list[tuple[Any, ...]]] = (epochs_done, [])

    def plan(self, epochs_done: int, epochs: int, orders: Any) -> None:
        """Get ready for some epochs. `orders` has a row of example numbers for each, or is None."""
        self._orders, self._finished = orders, (epochs_done, [])

    def run(self, epochs: int, tick: Callable[[], None]) -> None:
        """Run the first `epochs` of the plan, calling `tick` now and then."""
        n = len(self.examples)
        for epoch in range(epochs):
            order = range(n) if self._orders is None else self._orders[epoch].tolist()
            cost, gradient = 0.0, np.zeros(len(self.optimizer.params))
            for start in range(0, n, self.batch_size):
                batch = order[start : start + self.batch_size]
                cost += self.differentiate(batch, tick) * (len(batch) / n)
                gradient += np.array([p.grad for p in self.optimizer.params]) * (len(batch) / n)
                self._step()
            self._finished[1].append((cost, gradient @ gradient, gradient @ self.last_gradient))
            self.last_gradient = gradient

    def differentiate(self, batch: Sequence[int], tick: Callable[[], None]) -> float:
        """Zero, add up, divide: return the batch's cost, and leave its gradient in `.grad`."""
        self.optimizer.zero_grad()
        cost = 0.0
        for i in batch:
            loss = on_row(self.loss, self.examples, i)
            cost += number_of(loss, "The loss of one example") / len(batch)
            if not math.isfinite(cost):
                raise Diverged(f"the cost became {cost}")
            if isinstance(loss, Value):
                loss.backward()
            tick()
        for p in self.optimizer.params:
            p.grad /= len(batch)
        return cost

    def _step(self) -> None:
        before = self.optimizer.snapshot()
        self.optimizer.step()
        numbers, state, _, _ = self.optimizer.snapshot()
        if not all(map(math.isfinite, [*numbers, *(s for row in state for s in row)])):
            self.optimizer.restore(before)
            raise Diverged("the next step was not finite")

    def finished(self) -> tuple[int, Floats]:
        """The epochs before the plan, and for each one since: its cost, g·g, and g·(the last g)."""
        before, rows = self._finished
        return before, np.array(rows).reshape(-1, 3)

    def cost_of(self, examples: Examples) -> float:
        losses = (on_row(self.loss, examples, i) for i in range(len(examples)))
        return sum(number_of(loss, "The loss of one example") / len(examples) for loss in losses)

    def parameters(self) -> Callable[[], list[float]]:
        """Set the parameters' numbers aside. Calling the result gives them."""
        numbers = [p.data for p in self.optimizer.params]
        return lambda: numbers

    def publish(self) -> None:
        """Bring the model and the optimiser up to date. Here they always are."""

    def hand_over(self) -> None:
        """Publish, and let others change the model and the optimiser until `refreshed`."""

    def refreshed(self) -> EagerEngine:
        """The engine to go on with, after a callback that may have changed anything."""
        return self
