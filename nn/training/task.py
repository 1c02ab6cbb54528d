"""What is computed for one example, as a function of the numbers in its row; and its recording."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd_core import Value
from autograd_core.graph import topological_order
from autograd_core.op import NO_ANSWER
from autograd_core.replay.purity import Trial
from autograd_core.replay.recording import Recording, agree
from autograd_core.replay.watching import RecordError, error_from
from autograd_core.support.validation import check_number, check_one_or_many
from nn.data import Examples
from nn.layers.dropout import masks
from nn.layers.shapes import is_nested
from nn.losses import Loss
from nn.whole import as_cell

CHECKING = 20_000  # units of `work_of` to spend on comparing a recording with the user's function
MAX_CHECKS = 48  # rows, however small the graph


@dataclass
class Task:
    """A model on some examples. Its results for one are the model's outputs or, with a `loss`,
    that loss and then each metric.

    on_graph   called with the nodes of an example's graph and the serial number at which it
               began, for the next `graphs_to_check` examples
    """

    model: Callable[[Any], Any]
    examples: Examples
    loss: Loss | None = None
    metrics: Sequence[Callable[[Any, Any, Any], Any]] = ()
    on_graph: Callable[[list[Value], int], None] | None = None
    graphs_to_check: int = 0
    output_shape: tuple[int, ...] | None = None

    def results(self, row: Sequence[Any], key: Any = None) -> list[Any]:
        """The results for a row of numbers or Values. In training, `key` fixes its dropout."""
        x, y = self.examples.split(row)
        with nullcontext() if key is None else masks(key):
            prediction = self.model(x)
            if self.loss is None:
                return self._flat(prediction)
            loss = self.loss(prediction, y)
        if not isinstance(loss, Value):
            check_number("The loss of one example", loss)
        return [loss, *(metric(prediction, y, loss) for metric in self.metrics)]

    def _flat(self, prediction: Any) -> list[Any]:
        items = check_one_or_many("predict, from the model,", prediction)
        shape: tuple[int, ...] = (len(items),)
        while items and is_nested(items[0]):
            shape += (len(items[0]),)
            if any(not hasattr(item, "__len__") or len(item) != shape[-1] for item in items):
                raise ValueError("The model's outputs for one example are lists of unequal length.")
            items = [inner for item in items for inner in item]
        if shape != (self.output_shape or shape):
            raise ValueError(f"The model gave outputs of shape {self.output_shape}, then {shape}.")
        self.output_shape = shape
        return items

    def example(self, i: int, key: float | None = None) -> list[Any]:
        """The results for example i. An error says which row that was."""
        began = Value(0.0).serial
        try:
            results = self.results(self.examples.numbers(i), key)
        except NO_ANSWER as error:
            if type(error) in NO_ANSWER and self.examples.name:
                error.args = (f"In row {i} of {self.examples.name}: {error}",)
            raise
        if self.on_graph and self.graphs_to_check:
            self.on_graph(graph_of(results), began)
            self.graphs_to_check -= 1
        return results

    def means(self) -> list[float]:
        """The mean of each result over the examples."""
        n = len(self.examples)
        shares = (np.array(numbers_of(self.example(i))) / n for i in range(n))
        return list(sum(shares, np.zeros(1)).tolist())

    def trial(self) -> Trial:
        return Trial((self.model, self.loss))

    def record(self, varied: Sequence[Value] = (), keyed: bool = False) -> Recording:
        """A recording of `results`, or a RecordError if a replay might give another answer.

        Its arguments are the row, the `varied` parameters and, if `keyed` and it is used, the key.
        """
        trial, first = self.trial(), self.examples.rows[0].tolist()
        key = Value(0.0, requires_grad=False) if keyed else None
        plain_key = 0.0 if keyed else None
        try:
            recording = Recording(
                lambda *row: self.results(row, key),
                first,
                requires_grad=False,
                varied=varied,
                optional=[] if key is None else [key],
                trial=trial,
            )
        except RecordError:
            raise
        except Exception as error:
            trial.run(lambda: self.example(0, plain_key), pure=False)  # the eager engine's error
            what = f"needs plain numbers, and a recording gives it Values. {error}"
            raise error_from(error, what) from error
        if trial.has_users_code:
            if trial.reach.has_caches:  # the first run may have filled one
                _refuse_cached_values(recording)
            self.compare(recording, self.rows_to_check(recording), plain_key, trial)
            trial.compare_paths(
                lambda: self.results(self.examples.numbers(0), plain_key),
                recording.run_again,
            )
        return recording

    def rows_to_check(self, recording: Recording) -> Iterator[int | list[float]]:
        """Rows that have each column's extremes: examples, or for wide data two made-up rows."""
        rows, n_in = self.examples.rows, self.examples.n_in
        count = min(MAX_CHECKS, max(1, CHECKING // work_of(recording.nodes)))
        places = np.linspace(0, len(rows) - 1, (count + 2) // 4).astype(int).tolist()
        if 2 * rows.shape[1] <= max(count, 8):
            places += [*rows.argmin(axis=0).tolist(), *rows.argmax(axis=0).tolist()]
            for column in rows[:4096].T:  # a column of categories has an example of each
                firsts = np.unique(column, return_index=True)[1].tolist()
                places += firsts if len(firsts) <= count // 4 else []
        else:
            for extreme, choose in (np.min, np.argmin), (np.max, np.argmax):
                targets = rows[choose(rows[:, -1]), n_in:]
                yield [*extreme(rows[:, :n_in], axis=0).tolist(), *targets.tolist()]
        yield from dict.fromkeys(places)

    def compare(
        self,
        recording: Recording,
        rows: Iterator[int | list[float]],
        key: float | None,
        trial: Trial | None = None,
    ) -> None:
        """Refuse the recording unless it gives what the function does on these rows."""
        trial = trial or self.trial()
        compared = [self._compare(recording, row, key, trial) for row in rows]
        if not any(compared):
            self._compare(recording, 0, key, trial)

    def _compare(
        self, recording: Recording, which: int | list[float], key: float | None, trial: Trial
    ) -> bool:
        """False if this example, or this made-up row, has no answer."""
        row = self.examples.rows[which].tolist() if isinstance(which, int) else which
        place = f"row {which}" if isinstance(which, int) else "a row of each column's extremes"
        try:
            replayed = recording.evaluate([*row, *(v.data for v in recording.given[len(row) :])])
        except NO_ANSWER:  # the kernel leaves such a row to the eager engine
            return False
        plain = list(map(as_cell, row))
        try:
            eager = trial.run(lambda: numbers_of(self.results(plain, key)))
        except RecordError:
            raise
        except Exception as error:
            if not isinstance(which, int):
                return False
            raise error_from(error, f"fails on the numbers of {place}. {error}") from error
        if not agree(replayed, eager):
            raise RecordError(
                f"Cannot record the function: on {place}, it gives {eager[:3]}, and a replay "
                f"gives {replayed[:3]}. It must not look at the type of its inputs, nor depend "
                "on anything that changes."
            )
        return True


def _refuse_cached_values(recording: Recording) -> None:
    began = Value(0.0).serial
    for node in graph_of(recording.trial.run(recording.run_again)):
        if node.op is not None and node.serial < began and node.requires_grad:
            raise RecordError(f"Cannot record the function: it keeps a result of {node.op}.")


def numbers_of(results: Sequence[Any]) -> list[float]:
    return [
        x.data if isinstance(x, Value) else check_number("Each output of the model", x)
        for x in results
    ]


def graph_of(results: Sequence[Any]) -> list[Value]:
    return topological_order(*(x for x in results if isinstance(x, Value)))


def work_of(graph: list[Value]) -> int:
    """A measure of the eager engine's time on one example, from its graph alone."""
    return 20 + sum(6 + len(v.args) * (len(v.args) > 2) for v in graph if v.op is not None)
