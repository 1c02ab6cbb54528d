"""The compiled engine: one example is recorded, and the kernel replays it for every step."""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from autograd_core.replay.jit import kernel
from autograd_core.replay.jit.loops import Update
from autograd_core.replay.jit.machine import Machines, aligned, width_for
from autograd_core.replay.program import Program
from autograd_core.replay.recording import Floats, Ints, Recording
from autograd_core.replay.watching import RecordError
from autograd_core.support.garbage import gc_paused
from nn.module import in_mode
from nn.optimizers import Snapshot
from nn.training.eager import differentiate
from nn.training.engine import Diverged, Job, Plan
from nn.training.rule import Rule, check_replayable
from nn.training.task import Task, numbers_of

_ROWS_PLANNED = 2**17  # the most example numbers that a plan of several epochs holds
_requires_grad = attrgetter("requires_grad")


class _State(NamedTuple):
    """All that training changes. It is only ever swapped whole, so Ctrl-C cannot tear it."""

    table: Floats  # a row each for the weights, g, the epoch's g, the last epoch's, and the state
    progress: Ints  # within the current plan
    cost: Floats  # of the epoch so far, and of the step; then the update's check
    steps_before: int  # since the optimiser was read, when the plan began
    epochs_before: int

    def copy(self) -> _State:
        table = aligned(*self.table.shape)
        table[:] = self.table
        return self._replace(table=table, progress=self.progress.copy(), cost=self.cost.copy())

    @property
    def step(self) -> int:
        return int(self.progress[kernel.STEP])


class _Replay:
    """A recording, with its program for training these parameters."""

    def __init__(self, recording: Recording, trained: Ints) -> None:
        self.recording, self.trained = recording, trained
        self.machines = Machines(Program(recording, trained=trained))
        self.weights = self.machines.program.weights


class CompiledEngine:
    """An `Engine` that keeps the weights in an array. A step that is in doubt is redone eagerly."""

    name = "compiled"

    def __init__(self, job: Job, scheduled: bool) -> None:
        self.job, self._scheduled = job, scheduled
        self._gradient = np.zeros(len(job.optimizer.params))  # the last epoch's
        self._epochs_done, self._in_charge = 0, False
        self._record(None)
        self._read_optimizer()

    def _record(self, old: _Replay | None) -> None:
        job, params = self.job, self.job.optimizer.params
        recording = job.task.record(keyed=True)
        if job.check_graph:
            job.check_graph(recording.nodes, recording.began)
        self._flags = list(map(_requires_grad, [*params, *recording.nodes]))
        self._moving = np.flatnonzero(self._flags[: len(params)])
        trained = recording.find(params)[self._moving]
        if (
            old
            and recording.has_the_shape_of(old.recording)
            and np.array_equal(trained, old.trained)
        ):
            old.recording = recording
        else:
            self._replay = _Replay(recording, trained)
            machines = self._replay.machines
            self._machine = machines.take(width_for(machines.program, job.batch_size))
            rows = min(_ROWS_PLANNED, self._machine.blocks_per_pause * self._machine.width)
            self.max_epochs = max(1, rows // len(job.task.examples))
        self._is_keyed = len(recording.given) > job.task.examples.rows.shape[1]
        self._evaluators: dict[int, _Replay | None] = {}

    def _read_optimizer(self) -> None:
        """Take on the parameters and the optimiser as they stand."""
        optimizer, moving, weights = self.job.optimizer, self._moving, self._replay.weights
        check_replayable(optimizer, self._replay.recording.trial.reach, self._scheduled)
        self._read = optimizer.snapshot()
        self._rule = rule = Rule(optimizer, np.array(self._read.counts)[moving], self._scheduled)
        self._update = Update(rule, rule.n_state, rule.n_factors, self.job.clip_norm)
        table = aligned(4 + rule.n_state, weights.length)
        table[0] = weights.read(self._replay.recording)
        table[0, weights.home] = np.array(self._read.numbers)[moving]
        table[3, weights.home] = self._gradient[moving]
        if self._read.steps:
            table[4 : 4 + optimizer.remembers, weights.home] = np.array(self._read.state)[moving].T
        table[4 + optimizer.remembers :, weights.home] = rule.groups
        self._state = _State(table, np.zeros(3, np.int64), np.zeros(12), 0, self._epochs_done)
        self._epochs, self._in_charge = np.zeros((0, 4)), True

    def start(self, plan: Plan) -> None:
        state = self._state
        taken = state.steps_before + state.step
        self._state = _State(
            state.table, np.zeros(3, np.int64), state.cost, taken, plan.epochs_before
        )
        self._start, self._epochs, self._plan = self._state.copy(), np.zeros((plan.epochs, 4)), plan
        self._orders = np.ascontiguousarray(
            np.zeros((0, 0), np.int64) if plan.orders is None else plan.orders
        )
        self._factors = self._rule.factors(
            taken, plan.epochs * self.job.steps_per_epoch, plan.rates
        )

    def run(self, epochs: int, tick: Callable[[], None]) -> None:
        last = epochs * self.job.steps_per_epoch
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
        machine, weights = self._machine, self._replay.weights
        plan = [self.job.batch_size, last_step, machine.blocks_per_pause, weights.n_trained]
        plan += [self._plan.key] * self._is_keyed
        rule = self._update.address, self._factors, np.array(self._update.numbers)
        data = self.job.task.examples.rows, self._orders
        return int(
            kernel.descend(
                machine.parts,
                *state[:3],
                *data,
                np.array(plan),
                weights.copies,
                *rule,
                self._epochs,
            )
        )

    def _step_eagerly(self, suspects: list[int], tick: Callable[[], None]) -> None:
        """The eager engine finds this step's gradient, or its error. The kernel then takes it."""
        self.publish()
        job, state = self.job, self._state.copy()
        batch, key = self._plan.batch(state.step, job)
        if suspects:  # this row alone may show an error or a divergence, and much sooner
            differentiate(job, suspects, key, tick)
        means = differentiate(job, batch, key, tick) * len(batch) / len(job.task.examples)
        state.cost[1] = means[0]
        gradient = np.array([p.grad for p in job.optimizer.params])
        state.table[1, self._replay.weights.home] = gradient[self._moving]
        state.progress[kernel.DONE] = len(batch)
        if self._descend(state, state.step + 1) == kernel.NOT_FINITE:
            raise Diverged("the next step was not finite")
        self._state = state

    def finished(self) -> tuple[int, Floats]:
        state = self._sound()
        return state.epochs_before, self._epochs[: state.step // self.job.steps_per_epoch]

    def _sound(self) -> _State:
        """The current state, unless Ctrl-C came just as an update had spoilt it."""
        return self._start if np.isnan(self._state.cost).any() else self._state

    def measure(self, task: Task) -> list[float]:
        if id(task) not in self._evaluators:
            self._evaluators[id(task)] = self._evaluator(task)
        replay, table = self._evaluators[id(task)], self._state.table
        found = np.ones((len(task.examples), 2 + len(task.metrics)))  # the last column is doubt
        if replay is not None:
            weights = replay.weights
            if replay is not self._replay:
                table = weights.read(replay.recording)[None]
                table[0, weights.home] = self._state.table[0, self._replay.weights.home]
            table[0, weights.copies[:, 0]] = table[0, weights.copies[:, 1]]
            outputs = replay.machines.program.outputs
            found = replay.machines.evaluate(table, task.examples.rows, outputs, slopes=False)
        if doubts := np.flatnonzero(found[:, -1]).tolist():
            self.publish()
            with in_mode(task.model, False):
                found[doubts, :-1] = [numbers_of(task.example(i)) for i in doubts]
        return list((found[:, :-1] / len(found)).sum(axis=0).tolist())

    def _evaluator(self, task: Task) -> _Replay | None:
        """The replay for these examples in evaluation mode, or None if there can be none."""
        recording = self._replay.recording
        reach = recording.trial.reach
        has_modes = self._is_keyed or "training" in reach.lines
        is_checked = task is self.job.task or not reach.codes
        if is_checked and not has_modes:
            return self._replay
        self.publish()
        try:
            if not has_modes:
                task.compare(recording, task.spread(recording), None)
                return self._replay
            with in_mode(task.model, False):
                recording = task.record()
        except RecordError:
            return None
        return _Replay(recording, recording.find(self.job.optimizer.params)[self._moving])

    def parameters(self) -> Callable[[], list[float]]:
        read, moving = self._read, self._moving
        numbers = self._state.table[0, self._replay.weights.home]

        def all_numbers() -> list[float]:
            found = np.array(read.numbers)
            found[moving] = numbers
            return list(found.tolist())

        return all_numbers

    @gc_paused()
    def publish(self) -> None:
        if not self._in_charge:
            return
        state, home, optimizer = self._sound(), self._replay.weights.home, self.job.optimizer
        taken = state.steps_before + state.step
        numbers, counts, rows = (
            np.array(self._read.numbers),
            np.array(self._read.counts),
            list(self._read.state),
        )
        numbers[self._moving] = state.table[0, home]
        counts[self._moving] += taken
        found = zip(*state.table[4 : 4 + optimizer.remembers, home].tolist(), strict=True)
        for i, row in zip(self._moving.tolist(), found, strict=True):
            rows[i] = row
        optimizer.restore(
            Snapshot(numbers.tolist(), rows, counts.tolist(), self._read.steps + taken)
        )

    def release(self) -> Floats:
        if self._in_charge:
            self.publish()
            self._gradient[:] = 0.0
            self._gradient[self._moving] = self._state.table[3, self._replay.weights.home]
            self._epochs_done = self._state.epochs_before + len(self.finished()[1])
            self._in_charge = False
        return self._gradient

    def resume(self) -> None:
        recording = self._replay.recording
        flags = list(map(_requires_grad, [*self.job.optimizer.params, *recording.nodes]))
        if flags != self._flags or recording.trial.changed():
            self._record(self._replay)
        self._read_optimizer()

    def verify(self) -> None:
        recording, task = self._replay.recording, self.job.task
        if recording.trial.has_users_code:
            self.publish()
            row = self._state.epochs_before * 7919 % len(task.examples)  # another one each time
            task.compare(recording, iter([row]), 0.0)
