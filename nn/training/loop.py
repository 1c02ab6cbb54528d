"""The training loop and its stopping rules, the same for both engines."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from autograd_core import Value
from autograd_core.op import NO_ANSWER
from autograd_core.support.validation import check_bool, check_call, check_int, check_non_negative
from nn.data import Examples, Floats
from nn.training.eager import Diverged, EagerEngine
from nn.training.history import DivergenceWarning, History

QUIET_SECONDS = 2.0  # a run that ends sooner than this shows no progress bar


class Descent:
    """One run of gradient descent: what it is to do, and how far it has come."""

    def __init__(
        self,
        epochs: int,
        *,
        tol: float | None = None,
        grad_tol: float | None = None,
        patience: int | None = None,
        validation: Examples | None = None,
        callback: Callable[[History], object] | None = None,
        progress: bool | None = None,
    ) -> None:
        self.epochs = epochs
        self.tol = None if tol is None else check_non_negative("tol", tol)
        self.grad_tol = None if grad_tol is None else check_non_negative("grad_tol", grad_tol)
        self.patience = None if patience is None else check_int("patience", patience)
        if patience is not None and validation is None:
            raise ValueError("patience watches the validation cost. Pass validation=(X, y) too.")
        if callback is not None and not callable(callback):
            raise TypeError(f"callback must be a function of the history, not {callback!r:.60}.")
        if callback is not None:
            check_call("callback", callback, 1, "the history")
        self.validation, self.callback = validation, callback
        self.progress = None if progress is None else check_bool("progress", progress)
        self.history = History()
        self._noted = 0  # the epochs that are wholly done with
        self._best: Callable[[], list[float]] | None = None
        self._bar: Any = None
        self._grads: dict[Value, float] = {}

    def spare(self, graph: list[Value]) -> None:
        """Have these leaves end with the `.grad` that they have now, unless they are trained."""
        for node in graph:
            if node.op is None and node.requires_grad:
                self._grads.setdefault(node, node.grad)

    def run(self, engine: EagerEngine, shuffler: np.random.Generator | None = None) -> History:
        """Descend until a rule says stop. With a `shuffler`, each epoch takes a new order."""
        self.engine, history, optimizer = engine, self.history, engine.optimizer
        history.optimizer, history.lr = type(optimizer).__name__, optimizer.lr
        history.steps_per_epoch = math.ceil(len(engine.examples) / engine.batch_size)
        start, self._began = optimizer.snapshot(), time.monotonic()
        try:
            with np.errstate(all="ignore"):  # an overflow is reported as divergence
                history.stop_reason = self._loop(shuffler)
        except Diverged as cause:
            history.stop_reason = "diverged"
            self._note_epochs()
            trouble = cause
        except KeyboardInterrupt:
            history.stop_reason = "interrupted"
            self._note_epochs()
        except Exception:
            # If the first epoch met a bad example, none of it should count.
            if not (history.cost if self.validation is None else history.validation_cost):
                self.engine = EagerEngine(engine.loss, engine.examples, optimizer, 1)
                optimizer.restore(start)
            raise
        finally:
            self.engine.publish()
            for leaf, grad in self._grads.items():
                leaf.grad = grad
            optimizer.zero_grad()
            if self._bar is not None:
                self._tick()
                self._bar.close()
        if self._best is not None and history.stop_reason != "interrupted":
            optimizer.restore(optimizer.snapshot()._replace(numbers=self._best()))
        if history.stop_reason == "diverged":
            warnings.warn(
                f"The run diverged after {len(history.cost)} epoch(s): {trouble}. The parameters "
                f"are still finite. Try a learning rate below {optimizer.lr:g}, or scaled inputs.",
                DivergenceWarning,
                stacklevel=3,
            )
        return history

    def _loop(self, shuffler: np.random.Generator | None) -> str:
        watched = self.validation is not None or self.callback is not None
        rows = np.arange(len(self.engine.examples))
        if self.history.steps_per_epoch > 1 and self.epochs > 1:
            with suppress(*NO_ANSWER):  # training reports it, if it is still so at that row's turn
                self.history.start_cost = self.engine.cost_of(self.engine.examples)
        while self._noted < self.epochs:
            engine = self.engine
            # A fast engine runs many epochs at a time, though never many more than it has run.
            count = 1 if watched else min(engine.most_epochs, 256 + 4 * self._noted)
            count = min(count, self.epochs - self._noted)
            orders = shuffler and shuffler.permuted(np.tile(rows, (count, 1)), axis=1)
            engine.plan(self._noted, count, orders)
            reason = self._run_plan(count)
            if self.validation is not None:
                reason = self._validate(self.validation) or reason
            self._noted = len(self.history.cost)
            if self.callback is not None:
                engine.hand_over()
                gradient = engine.last_gradient.tolist()
                for p, g in zip(engine.optimizer.params, gradient, strict=True):
                    p.grad = g if p.requires_grad else 0.0
                self.callback(self.history)
                if not reason and self._noted < self.epochs:
                    self.engine = engine.refreshed()
            if reason:
                return reason
        return "epochs"

    def _run_plan(self, count: int) -> str | None:
        """Run the planned epochs. If a rule says that fewer would do, go back and run those."""
        try:
            self.engine.run(count, self._tick)
        except (Diverged, *NO_ANSWER):
            if self._first_stop(self._note_epochs()) is None:
                raise
            count += 1  # the trouble lies past the stop
        stop = self._first_stop(self._note_epochs())
        if stop is None:
            return None
        needed, reason = stop
        if needed < count:
            self.engine.run(needed, self._tick)
            self._note_epochs()
        return reason

    def _note_epochs(self) -> tuple[Floats, Floats]:
        """Write the plan's finished epochs into the history. Doing so twice does no harm."""
        history, (before, rows) = self.history, self.engine.finished()
        cost, square, overlap = rows.T
        with np.errstate(all="ignore"):
            norm = np.sqrt(square)
            last = np.concatenate([history.grad_norm[before - 1 : before] or [0.0], norm])
            cosine = overlap / last[:-1] / norm
        history.cost[before:] = cost.tolist()
        history.grad_norm[before:] = norm.tolist()
        history.grad_cosine[before:] = np.where(np.isfinite(cosine), cosine, 0.0).tolist()
        return cost, norm

    def _first_stop(self, epochs: tuple[Floats, Floats]) -> tuple[int, str] | None:
        """After how many of these epochs a small change or a small gradient stops the run."""
        (cost, norm), stops = epochs, []
        if self.grad_tol is not None:
            stops += [(i + 1, "grad_tol") for i in np.flatnonzero(norm <= self.grad_tol)[:1]]
        if self.tol is not None:
            last = self.history.cost[self._noted - 1] if self._noted else math.inf
            change = abs(np.diff(cost, prepend=last))
            stops += [(i + 1, "tol") for i in np.flatnonzero(change <= self.tol)[:1]]
        return min(stops, default=None)

    def _validate(self, validation: Examples) -> str | None:
        history = self.history
        costs = history.validation_cost
        costs.append(self.engine.cost_of(validation))
        if self.patience is None:
            return None
        best = history.best_epoch
        if best is None or costs[-1] < costs[best] or math.isnan(costs[best]):
            history.best_epoch, self._best = len(costs) - 1, self.engine.parameters()
            return None
        return "patience" if len(costs) - 1 - best >= self.patience else None

    def _tick(self) -> None:
        if self._bar is None:
            long_run = time.monotonic() - self._began > QUIET_SECONDS
            if not (long_run if self.progress is None else self.progress):
                return
            with warnings.catch_warnings(action="ignore"):  # about widgets that it can do without
                from tqdm.auto import tqdm

            self._bar = tqdm(
                total=self.epochs, initial=self._noted, unit="epoch", miniters=0, smoothing=0
            )
        if self.history.cost:
            self._bar.set_postfix_str(f"cost {self.history.cost[-1]:.4g}", refresh=False)
        self._bar.update(len(self.history.cost) - self._bar.n)
