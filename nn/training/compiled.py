"""The compiled engine: one example is recorded, and the kernel replays it for every step."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from autograd_core.replay.jit import kernel
from autograd_core.replay.jit.loops import Update
from autograd_core.replay.jit.machine import Machines, aligned, width_for
from autograd_core.replay.program import Program
from autograd_core.replay.recording import CAPTURED, Floats, Ints, Recording
from autograd_core.replay.watching import RecordError
from autograd_core.support.garbage import gc_paused
from nn import optimizers
from nn.data import Examples
from nn.training.eager import Diverged, EagerEngine, number_of, on_row
from nn.training.history import EagerWarning, History
from nn.training.recorded import recording_of

_ROWS_PLANNED = 2**17  # the most example numbers that a plan of several epochs holds


class _State(NamedTuple):
    """All that training changes. It is only ever swapped whole, so Ctrl-C cannot tear it."""

    table: Floats  # a row each for the weights, g, the epoch's g, the last epoch's, and the state
    progress: Ints  # within the current plan
    cost: Floats  # of the epoch so far, and of the step; then the update's check
    steps_before: int  # the optimiser's, when the plan began
    epochs_before: int

    def copy(self) -> _State:
        table = aligned(*self.table.shape)
        table[:] = self.table
        return self._replace(table=table, progress=self.progress.copy(), cost=self.cost.copy())

    @property
    def step(self) -> int:
        return int(self.progress[kernel.STEP])


class CompiledEngine(EagerEngine):
    """Keeps the weights in an array while it runs. A step that is in doubt is redone eagerly."""

    name = "compiled"

    def __init__(self, eager: EagerEngine, first: Any, history: History, strict: bool) -> None:
        super().__init__(eager.loss, eager.examples, eager.optimizer, eager.batch_size)
        self._history, self._strict = history, strict
        self._steps_per_epoch = -(-len(self.examples) // self.batch_size)
        self._recording: Recording | None = None
        self._adopt(recording_of(self.loss, self.examples, [first]))

    def _adopt(self, recording: Recording) -> None:
        """Take on a recording, and the model and the optimiser as they stand."""
        optimizer = self.optimizer
        _check_replayable(optimizer, recording)
        moving = np.flatnonzero([p.requires_grad for p in optimizer.params])
        trained = recording.find(optimizer.params)[moving]
        known = self._recording is not None and recording.has_the_shape_of(self._recording)
        if not known or not np.array_equal(trained, self._trained):
            program = Program(recording, trained=trained)
            self._machines = Machines(program)
            self._machine = self._machines.take(width_for(program, self.batch_size))
            rows = min(_ROWS_PLANNED, self._machine.blocks_per_pause * self._machine.width)
            self.most_epochs = max(1, rows // len(self.examples))
        self._trained: Ints = trained
        self._update = Update(
            optimizer.decayed_update, optimizer.remembers, len(optimizer.schedule(1))
        )
        weights = self._machines.program.weights
        numbers, state, _, steps = optimizer.snapshot()
        table = aligned(4 + optimizer.remembers, weights.length)
        table[0] = weights.read(recording)
        table[0, weights.home] = np.array(numbers)[moving]
        table[3, weights.home] = self.last_gradient[moving]
        if steps:
            table[4:, weights.home] = np.array(state)[moving].T
        self._recording, self._moving, self._weights = recording, moving, weights
        self._state = _State(
            table, np.zeros(3, np.int64), np.zeros(10), steps, len(self._history.cost)
        )
        self._epochs, self._in_charge = np.zeros((0, 3)), True

    def plan(self, epochs_done: int, epochs: int, orders: Any) -> None:
        state = self._state
        steps = state.steps_before + state.step
        self._state = _State(state.table, np.zeros(3, np.int64), state.cost, steps, epochs_done)
        self._start, self._epochs = self._state.copy(), np.empty((epochs, 3))
        self._orders = (
            np.zeros((0, 0), np.int64) if orders is None else np.ascontiguousarray(orders)
        )
        t = steps + 1.0 + np.arange(epochs * self._steps_per_epoch)
        self._factors = np.column_stack(self.optimizer.schedule(t) or [np.zeros((len(t), 0))])

    def run(self, epochs: int, tick: Callable[[], None]) -> None:
        last = epochs * self._steps_per_epoch
        if self._state.step:  # going back to stop sooner
            self._state = self._start.copy()
        safe = self._start
        while self._state.step < last:
            outcome = self._descend(self._state, last)
            if outcome == kernel.PAUSED:
                tick()
                continue
            # Go back to just before this step: it has left half a gradient, or a spoilt update.
            step, suspect = self._state.step, int(self._state.progress[kernel.BAD_ROW])
            self._state = state = safe.copy()
            while state.step < step:
                self._descend(state, step)
            self._step_eagerly([suspect] if outcome == kernel.DOUBTFUL else [], tick)
            safe = self._state.copy()

    def _descend(self, state: _State, last_step: int) -> int:
        machine, weights = self._machine, self._weights
        plan = np.array([self.batch_size, last_step, machine.blocks_per_pause, weights.n_trained])
        rule = self._update.address, self._factors, np.array(self._update.numbers)
        data = self.examples.rows, self._orders
        return int(
            kernel.descend(
                machine.parts, *state[:3], *data, plan, weights.copies, *rule, self._epochs
            )
        )

    def _step_eagerly(self, suspects: list[int], tick: Callable[[], None]) -> None:
        """The eager engine finds this step's gradient, or its error. The kernel then takes it."""
        self.publish()
        state, n = self._state.copy(), len(self.examples)
        epoch, step = divmod(state.step, self._steps_per_epoch)
        order = self._orders[epoch].tolist() if len(self._orders) else range(n)
        batch = order[step * self.batch_size :][: self.batch_size]
        if suspects:  # this row alone may show an error or a divergence, and much sooner
            self.differentiate(suspects, tick)
        state.cost[1] = self.differentiate(batch, tick) * len(batch) / n
        gradient = np.array([p.grad for p in self.optimizer.params])
        state.table[1, self._weights.home] = gradient[self._moving]
        state.progress[kernel.DONE] = len(batch)
        if self._descend(state, state.step + 1) == kernel.NOT_FINITE:
            raise Diverged("the next step was not finite")
        self._state = state

    def finished(self) -> tuple[int, Floats]:
        state = self._sound()
        return state.epochs_before, self._epochs[: state.step // self._steps_per_epoch]

    def _sound(self) -> _State:
        """The current state, unless Ctrl-C came just as an update had spoilt it."""
        return self._start if np.isnan(self._state.cost).any() else self._state

    def cost_of(self, examples: Examples) -> float:
        table, copies = self._state.table, self._weights.copies
        table[0, copies[:, 0]] = table[0, copies[:, 1]]
        outputs = self._machines.program.outputs
        losses, doubts = self._machines.evaluate(table, examples.rows, outputs, slopes=False).T
        if doubts.any():
            self.publish()
        for i in np.flatnonzero(doubts).tolist():
            losses[i] = number_of(on_row(self.loss, examples, i), "The loss of one example")
        return float((losses / len(losses)).sum())

    def parameters(self) -> Callable[[], list[float]]:
        moving, numbers = self._moving, self._state.table[0, self._weights.home]

        def all_numbers() -> list[float]:
            found = np.array([p.data for p in self.optimizer.params])
            found[moving] = numbers
            return list(found.tolist())

        return all_numbers

    @gc_paused()
    def publish(self) -> None:
        if not self._in_charge:
            return
        state, home, optimizer = self._sound(), self._weights.home, self.optimizer
        numbers, rows, _, _ = optimizer.snapshot()
        found = state.table[0, home].tolist(), zip(*state.table[4:, home].tolist(), strict=True)
        rows = list(rows)
        for i, x, row in zip(self._moving.tolist(), *found, strict=True):
            numbers[i], rows[i] = x, row
        steps = state.steps_before + state.step
        optimizer.restore(optimizers.Snapshot(numbers, rows, [steps] * len(rows), steps))

    def hand_over(self) -> None:
        self.publish()
        self.last_gradient[self._moving] = self._state.table[3, self._weights.home]
        self._in_charge = False

    def refreshed(self) -> EagerEngine:
        try:
            self._adopt(recording_of(self.loss, self.examples, None))
        except RecordError as error:
            if self._strict:
                raise
            self._history.engine = EagerEngine.name
            self._history.engine_reason = EagerWarning.about(error, stacklevel=6)
            done = len(self._history.cost)
            eager = EagerEngine(self.loss, self.examples, self.optimizer, self.batch_size, done)
            eager.last_gradient = self.last_gradient
            return eager
        return self


def _check_replayable(optimizer: optimizers.Optimizer, recording: Recording) -> None:
    own = [kind for kind in type(optimizer).__mro__[:-1] if kind.__module__ != optimizers.__name__]
    overridden = {name for kind in own for name in vars(kind) if not name.startswith("__")}
    if overridden or any(map(callable, getattr(optimizer, "__dict__", {}).values())):
        raise RecordError(f"Cannot record {type(optimizer).__name__}: it has a rule of its own.")
    for i in np.flatnonzero(recording.kinds == CAPTURED).tolist():
        node = recording.nodes[i]
        if node.op is not None and node.requires_grad:
            raise RecordError(
                f"Cannot record the model: it uses {node!r}, a result of {node.op} from before "
                "this example, which would not follow the parameters. Compute it inside the model."
            )
