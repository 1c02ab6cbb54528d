"""The compiled engine: one example is recorded, and the kernel replays it for every step."""

from __future__ import annotations

from collections.abc import Callable
from itertools import compress, repeat
from operator import is_
from typing import Any, NamedTuple

import numpy as np

from autograd_core.bulk import read_data
from autograd_core.replay.jit import descent, kernel
from autograd_core.replay.jit.machine import Evaluator, aligned
from autograd_core.replay.origins import added_to
from autograd_core.replay.program import Program
from autograd_core.replay.purity import Reach, is_independent
from autograd_core.replay.recording import Floats, Ints
from autograd_core.replay.watching import RecordError
from autograd_core.support.garbage import gc_paused
from nn.module import in_mode
from nn.optimizers import Optimizer, Snapshot
from nn.training.eager import differentiate
from nn.training.engine import Diverged, Job, Plan
from nn.training.history import History
from nn.training.recording import compare, record_task, rows_to_check
from nn.training.rule import TracedRule, check_replayable
from nn.training.task import Task, numbers_of

_ROWS_PLANNED = 2**17  # the most example numbers that a plan of several epochs holds
_EPOCHS_PLANNED = 2**13  # of a full batch, which needs no example numbers
_PAUSES_PLANNED = 6  # each plan starts with a copy of the state, to go back to


class _State(NamedTuple):
    """All that training changes. It is only ever swapped whole, so Ctrl-C cannot tear it."""

    arrays: descent.State
    steps_before: int  # since the optimiser was read, when the plan began
    epochs_before: int

    def copy(self, into: Floats | None = None) -> _State:
        return _State(self.arrays.copy(into), self.steps_before, self.epochs_before)

    @property
    def step(self) -> int:
        return self.arrays.step


class _Optimizer(NamedTuple):
    """An optimiser's `Snapshot`, in arrays."""

    numbers: Floats
    state: Floats
    counts: Ints
    steps: int


class CompiledEngine:
    """An `Engine` that keeps the weights in an array. A step that it flags is redone eagerly."""

    name = "compiled"

    def __init__(self, job: Job, scheduled: bool) -> None:
        self.job, self._scheduled = job, scheduled
        self._gradient = np.zeros(len(job.optimizer.params))  # the last epoch's
        self._epochs_done, self._in_charge = 0, False
        self._recording: Any = None
        self._is_hidden: bool | None = None
        with gc_paused():
            self._record()
            self._read_optimizer()

    def _record(self) -> None:
        job, params, old = self.job, self.job.optimizer.params, self._recording
        recording = record_task(job.task, keyed=True)
        if job.check_graph:
            job.check_graph(recording.nodes, recording.began)
        places = recording.find(params)
        others = np.ones(len(recording.nodes), bool)
        others[places[places >= 0]] = others[recording.first_own :] = False
        self._params = list(params)
        self._watched = [*params, *compress(recording.nodes, others.tolist())]
        self._flags = [v.requires_grad for v in self._watched]
        self._moving = np.flatnonzero(self._flags[: len(params)])
        trained = places[self._moving]
        if not (old and recording.has_the_shape_of(old) and np.array_equal(trained, self._trained)):
            program = Program(recording, trained=trained)
            self._descent = descent.Descent(program, job.task.examples.rows, job.batch_size)
            n = len(job.task.examples)
            room = _EPOCHS_PLANNED if job.steps_per_epoch == 1 else _ROWS_PLANNED // n
            self.max_epochs = max(1, min(room, _PAUSES_PLANNED * self._descent.rows_per_pause // n))
        self._recording, self._home = recording, self._descent.weights.home
        self._trained: Ints = trained
        self._is_keyed = len(recording.given) > job.task.examples.rows.shape[1]
        self._evaluators: dict[int, Evaluator | None] = {}  # by task
        self._shared: Evaluator | None = None  # of the recording that is trained

    def _read_optimizer(self) -> None:
        """Take on the parameters and the optimiser as they stand."""
        optimizer, moving, home = self.job.optimizer, self._moving, self._home
        check_replayable(optimizer, self._recording.trial.reach, self._scheduled)
        numbers, rows, counts, steps = optimizer.snapshot()
        if all(map(is_, rows, repeat(rows[0]))):  # as in a new optimiser
            rows = rows[:1]
        rows = np.broadcast_to(np.array(rows, float), (len(numbers), optimizer.remembers))
        self._read = read = _Optimizer(np.array(numbers), rows, np.array(counts), steps)
        self._rule = rule = TracedRule(optimizer, read.counts[moving], self._scheduled)
        arrays = self._descent.begin(rule, rule.n_state, rule.n_factors, self.job.clip_norm)
        table, state = arrays.table, arrays.table[self._descent.state_rows]
        table[kernel.WEIGHTS] = self._descent.weights.read(self._recording, read.numbers[moving])
        table[kernel.LAST_GRADIENT, home] = self._gradient[moving]
        state[: optimizer.remembers, home] = rows[moving].T
        state[optimizer.remembers :, home] = rule.groups
        for evaluator in filter(None, self._evaluators.values()):
            evaluator.read()
        self._state, self._spare = _State(arrays, 0, self._epochs_done), aligned(*table.shape)
        self._epochs, self._in_charge = np.zeros((0, 4)), True

    def start(self, plan: Plan) -> None:
        state = self._state
        taken = state.steps_before + state.step
        self._state = _State(descent.State.at_start(state.arrays.table), taken, plan.epochs_before)
        self._start = self._state.copy(into=self._spare)
        self._epochs, self._plan = np.zeros((plan.epochs, 4)), plan
        self._steps = descent.Epochs(
            None if plan.orders is None else np.ascontiguousarray(plan.orders, np.int64),
            self._rule.factors(taken, plan.epochs * self.job.steps_per_epoch, plan.rates),
            self._epochs,
            plan.key if self._is_keyed else None,
        )

    def run(self, epochs: int, tick: Callable[[], None]) -> None:
        last = epochs * self.job.steps_per_epoch
        if self._state.step:  # going back to stop earlier
            self._state = self._start.copy()
        safe = self._start
        while self._state.step < last:
            outcome = self._descent.run(self._state.arrays, self._steps, last)
            if outcome == kernel.PAUSED:
                tick()
                continue
            # Go back to just before this step: it has left half a gradient, or a corrupted update.
            step, suspects = self._state.step, self._state.arrays.progress["bad_row"].tolist()
            self._state = state = safe.copy()
            while state.step < step:
                self._descent.run(state.arrays, self._steps, step)
            self._step_eagerly(suspects if outcome == kernel.FALLBACK else [], tick)
            safe = self._state.copy()

    def _step_eagerly(self, suspects: list[int], tick: Callable[[], None]) -> None:
        """The eager engine finds this step's gradient, or its error. The kernel then takes it."""
        self.publish()
        job, state = self.job, self._state.copy()
        batch, key = self._plan.batch(state.step, job)
        if suspects:  # this row alone may show an error or a divergence, and much earlier
            differentiate(job, suspects, key, tick)
        sums = differentiate(job, batch, key, tick) * len(batch)
        gradient = np.array([p.grad for p in job.optimizer.params])[self._moving]
        self._descent.supply(
            state.arrays, gradient, sums[0] / len(job.task.examples), sums[1:].sum()
        )
        if self._descent.run(state.arrays, self._steps, state.step + 1) == kernel.NOT_FINITE:
            raise Diverged("the next step was not finite")
        self._state = state

    def finished(self) -> tuple[int, Floats]:
        state = self._sound()
        return state.epochs_before, self._epochs[: state.step // self.job.steps_per_epoch]

    def _sound(self) -> _State:
        """The current state, unless Ctrl-C came just as an update had corrupted it."""
        return self._start if self._state.arrays.progress["corrupted"][0] else self._state

    def _row(self, row: int) -> Floats:
        """A row of the table, with a number for each parameter that moves."""
        found: Floats = self._sound().arrays.table[row].take(self._home)
        return found

    def measure(self, task: Task) -> list[float]:
        if id(task) not in self._evaluators or self._is_outdated():
            self._evaluators[id(task)] = self._evaluator(task)
        if evaluator := self._evaluators[id(task)]:
            found = evaluator(self._row(kernel.WEIGHTS), task.examples.rows)
        else:  # the last column says that the eager engine must do the row
            found = np.ones((len(task.examples), 2 + len(task.metrics)))
        if flagged := np.flatnonzero(found[:, -1]).tolist():
            self.publish()
            with in_mode(task.model, False):
                found[flagged, :-1] = [numbers_of(task.example(i)) for i in flagged]
        return [float((column / len(found)).sum()) for column in found.T[:-1]]

    @gc_paused()
    def _evaluator(self, task: Task) -> Evaluator | None:
        """The replay for these examples in evaluation mode, or None if there can be none."""
        recording = self._recording
        reach = recording.trial.reach
        try:
            if self._is_keyed or "training" in reach.lines or self._is_outdated():
                self.publish()
                with in_mode(task.model, False):
                    recording = record_task(task)
                trained = recording.find(self.job.optimizer.params)[self._moving]
                return Evaluator(recording, trained, task.examples.rows)
            if task is not self.job.task and reach.codes:
                self.publish()
                compare(task, recording, rows_to_check(task, recording), None)
        except RecordError:
            return None
        self._shared = self._shared or Evaluator(recording, self._trained, task.examples.rows)
        return self._shared

    def parameters(self) -> Callable[[], list[float]]:
        read, moving = self._read, self._moving
        numbers = self._row(kernel.WEIGHTS)

        def all_numbers() -> list[float]:
            found = read.numbers.copy()
            found[moving] = numbers
            return found.tolist()  # type: ignore[no-any-return]

        return all_numbers

    def publish(self) -> None:
        if not self._in_charge:
            return
        state, optimizer = self._sound(), self.job.optimizer
        taken = state.steps_before + state.step
        rows, counts = self._read.state.copy(), self._read.counts.copy()
        for column, row in enumerate(range(kernel.STATE, kernel.STATE + optimizer.remembers)):
            rows[self._moving, column] = self._row(row)
        counts[self._moving] += taken
        steps = self._read.steps + taken
        optimizer.restore(Snapshot(self.parameters()(), rows, counts.tolist(), steps))

    def is_hidden_from(self, callback: Callable[..., Any]) -> bool:
        if self._is_hidden is None:
            held = _attributes(self.job.optimizer).items()
            settings = [x for name, x in held if name not in ("params", "_state", "counts")]
            others = self._recording.trial.reach, Reach(settings)
            code = callback, added_to(History)
            self._is_hidden = all(is_independent(code, other) for other in others)
        return self._is_hidden

    def _is_outdated(self) -> bool:
        """Whether the model reads the history, as a callback can let it, and that has grown."""
        trial = self._recording.trial
        return bool(self._is_hidden is False and trial.has_users_code and trial.changed())

    def release(self) -> Floats:
        if self._in_charge:
            self.publish()
            self._gradient[:] = 0.0
            self._gradient[self._moving] = self._row(kernel.LAST_GRADIENT)
            self._epochs_done = self._state.epochs_before + len(self.finished()[1])
            self._in_charge, self._released = False, _contents(self.job.optimizer)
        return self._gradient

    def resume(self) -> None:
        recording, optimizer = self._recording, self.job.optimizer
        flags = [v.requires_grad for v in self._watched]
        is_same = flags == self._flags and optimizer.params == self._params
        if not is_same or recording.trial.changed():
            self._record()
        elif self._descent.weights.is_fixed and _contents(optimizer) == self._released:
            self._in_charge = True  # the table still holds what the Values do
            return
        self._read_optimizer()

    def verify(self) -> None:
        recording, task = self._recording, self.job.task
        if recording.trial.has_users_code and not self._is_outdated():
            self.publish()
            row = self._state.epochs_before * 7919 % len(task.examples)  # another one each time
            compare(task, recording, iter([row]), 0.0)


def _attributes(optimizer: Optimizer) -> dict[str, Any]:
    state: Any = object.__getstate__(optimizer)  # its __dict__ or None, and its slots
    return {**(state[0] or {}), **state[1]}


def _contents(optimizer: Optimizer) -> list[Any]:
    """A copy of all that it and its parameters hold. What cannot be compared equals nothing."""
    found: list[Any] = [type(optimizer), read_data(optimizer.params)]
    for name, x in _attributes(optimizer).items():
        if name == "_state":  # the array that was published; or rows, which may be lists
            x = (id(x), x) if isinstance(x, np.ndarray) else list(map(tuple, x))
        elif name in ("params", "counts") or _is_list_of_numbers(x):
            x = list(x)
        elif not isinstance(x, (int, float, str)):
            x = object()
        found += name, x
    return found


def _is_list_of_numbers(x: object) -> bool:
    return isinstance(x, (list, tuple)) and set(map(type, x)) <= {int, float}
