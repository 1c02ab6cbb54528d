"""Accuracy, as a formula of the table's operations, so that both engines can compute it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd_core import Value, dot, mean, sigmoid, total, where
from autograd_core.graph import topological_order
from autograd_core.support.validation import check_choice, check_list, check_one_or_many
from nn import loss_operations, losses
from nn.data import Examples
from nn.layers.shapes import is_nested
from nn.sequences import SequenceLoss

Metric = Callable[[Any, Any, Any], Any]  # of one example's prediction, target and loss


def as_metrics(given: Any, examples: Sequence[Examples], loss: Any) -> list[Metric]:
    """The metrics that `fit` was asked for, on these sets of examples."""
    names = [given] if isinstance(given, str) else check_list("metrics", given or ())
    asked = {check_choice("A metric", name, ["accuracy"]) for name in names}
    return [Accuracy(examples, loss)] if asked else []


class Accuracy:
    """1 for an example that the model gets right, or the share that it gets right of a sequence."""

    def __init__(self, examples: Sequence[Examples], loss: Any) -> None:
        self._sequence = loss if isinstance(loss, SequenceLoss) else None
        self._loss = loss.loss if self._sequence else loss
        shape = examples[0].y_shape
        width = 1 if self._sequence and len(shape) == 1 else shape[-1]
        targets = np.concatenate([e.rows[:, e.n_in :] for e in examples]).reshape(-1, width)
        if self._sequence:
            targets = targets[(targets != self._sequence.padding).any(axis=1)]
        self._labels = np.unique(targets).tolist()
        self._are_distributions = (targets >= 0).all() and (abs(targets.sum(1) - 1) < 1e-3).all()

    def __call__(self, prediction: Any, target: Any, loss: Any) -> Any:
        ps, ts = check_one_or_many("accuracy", prediction), check_one_or_many("accuracy", target)
        if not self._sequence and not is_nested(ps[0]):
            return self._is_right(ps, ts, loss)
        _check_sizes(ps, ts)
        counts = [self._sequence.counts(t) if self._sequence else 1.0 for t in ts]
        pairs = (
            [check_one_or_many("accuracy", x) for x in pair] for pair in zip(ps, ts, strict=True)
        )
        return dot(counts, [self._is_right(p, t, loss) for p, t in pairs]) / total(counts)

    def _is_right(self, outputs: list[Any], targets: list[Any], loss: Any) -> Any:
        if len(outputs) > 1 and len(targets) == 1:
            self._check_indices(len(outputs))
            return _argmax(outputs) - targets[0] == 0
        _check_sizes(outputs, targets)
        if len(outputs) > 1 and self._are_distributions:
            return _argmax(outputs) - _argmax(targets) == 0
        line, middle = self._threshold(outputs[0], loss)
        pairs = zip(outputs, targets, strict=True)
        return mean([where(a > line, y > middle, y <= middle) for a, y in pairs])

    def _check_indices(self, classes: int) -> None:
        """Labels that lack a 0 may count from 1, unless the loss takes them as indices."""
        from_zero = self._labels[0] == 0 or self._loss is losses.cross_entropy
        if not set(self._labels) <= set(range(classes)):
            raise ValueError(
                f"Accuracy over {classes} outputs needs class indices from 0 to {classes - 1}, "
                f"but y runs from {self._labels[0]:g} to {self._labels[-1]:g}."
            )
        if not from_zero:
            raise ValueError(
                "y has no class 0, so accuracy cannot tell whether its classes count from 0 or "
                "from 1. Use loss=nn.cross_entropy itself, or give y as rows from nn.one_hot."
            )

    def _threshold(self, output: Any, loss: Any) -> tuple[float, float]:
        """The output above which the model says "yes", and the target above which that is right."""
        signed = set(self._labels) <= {-1.0, 1.0} and -1.0 in self._labels
        if not signed and not set(self._labels) <= {0.0, 1.0}:
            raise ValueError(
                "Accuracy needs classes: labels 0 and 1, or −1 and 1, or an output for each class. "
                f"But y has {len(self._labels):,} different number(s), up to {self._labels[-1]:g}."
            )
        middle = 0.0 if signed else 0.5
        if getattr(output, "op", None) is sigmoid or self._loss is losses.bce:
            return 0.5, middle
        if self._loss is losses.mse:
            return middle, middle
        graph = topological_order(loss) if isinstance(loss, Value) else []
        used = {v.op for v in graph}
        is_squashed = any(v.op is sigmoid and v.parents[0] is output for v in graph)
        if is_squashed or loss_operations.bce_of_logit in used:
            return 0.0, middle
        bces = [v for v in graph if v.op is loss_operations.bce_of_probability]
        if any(not signed or v.parents[0] is output for v in bces):
            return 0.5, middle
        if signed:
            return 0.0, middle
        raise ValueError(
            "Accuracy cannot tell whether the model's output is a probability or a logit. "
            "Give the model a sigmoid output, or use nn.bce."
        )


def _check_sizes(outputs: list[Any], targets: list[Any]) -> None:
    if len(outputs) != len(targets):
        raise ValueError(f"Accuracy got {len(outputs)} output(s) and {len(targets)} target(s).")


def _argmax(scores: list[Any]) -> Any:
    """The place of the first largest score, as NumPy's."""
    best, place = scores[0], 0.0
    for k, score in enumerate(scores[1:], start=1):
        better = score > best
        best, place = where(better, score, best), where(better, float(k), place)
    return place
