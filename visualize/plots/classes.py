"""Reading class labels and a classifier's outputs. An ambiguous encoding is refused."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from nn.arrays import as_array, column_names
from visualize.text import number

Label = int | str


class Classes:
    """The true classes in `y`, and what predictions for the same examples mean.

    truth   a label for each example
    found   the different labels
    order   the label of each of the model's outputs, if `y` or `classes` says so

    >>> Classes([-1, 1, 1], classes=[-1, 1]).predictions([0.1, 0.8, 0.3]).tolist()
    [-1, 1, -1]
    """

    def __init__(self, y: Any, classes: Any = None) -> None:
        if y is None:
            raise TypeError("y must hold the class of each example, not None.")
        if isinstance(classes, (str, set)) or not (classes is None or np.iterable(classes)):
            raise TypeError(f"classes must be a list or a dict of names, not {classes!r:.60}.")
        self.truth, self.order = _read_truth(y)
        self.found: list[Label] = np.unique(self.truth).tolist()
        self._names = dict(classes) if isinstance(classes, Mapping) else None
        if classes is not None and self._names is None:
            listed = np.array(list(classes), dtype=object).tolist()
            listed = [c.item() if isinstance(c, np.generic) else c for c in listed]
            if set(self.found) <= set(listed) and not _are_indices(self.found, len(listed)):
                if len(set(listed)) < len(listed):
                    raise ValueError(f"classes lists a label twice: {listed!r:.100}.")
                self.order = listed
            else:
                self._names = dict(zip(self.order or range(len(listed)), listed, strict=False))

    def names(self, *others: Any) -> dict[Label, str]:
        """The name to show for each class in `y` or among `others`, in order."""
        labels = set(self.found).union(*(np.unique(more).tolist() for more in others))
        first = [c for c in self.order or () if c in labels]
        ordered = first + sorted(labels - set(first))
        if self._names is None:
            return {c: c if isinstance(c, str) else number(c, 16) for c in ordered}
        for c in ordered:
            if c not in self._names:
                count = len(self._names)
                raise ValueError(f"classes has {count} name(s), and none for class {c!r}.")
        return {c: str(self._names[c]) for c in ordered}

    def predictions(self, predicted: Any) -> Any:
        """A label for each example, from labels or from a model's outputs."""
        if (text := _text("predicted", predicted)) is not None:
            if not isinstance(self.found[0], str):
                raise ValueError("predicted holds text, but y holds numbers. Label both alike.")
            return text
        outputs = _rows("predicted", predicted)
        if outputs.shape[1] == 1 and _is_whole(outputs):
            return self._from_whole_numbers(outputs[:, 0].astype(int))
        fix = "If they are logits, pass predicted > 0; if not, round them to the nearest label."
        scores, labels = self.scores(outputs, column_names(predicted), fix=fix)
        return np.array(labels)[scores.argmax(axis=1)]

    def scores(
        self, outputs: Any, columns: Any = None, from_logits: bool | None = None, fix: str = ""
    ) -> tuple[Any, list[Label]]:
        """A column for each class, in which the largest wins, and the label of each column.

        The first rows of `outputs` are for the examples. `columns` names the outputs, if known.
        """
        count = outputs.shape[1]
        if count == 1:
            labels, cut = self._two_classes(outputs[:, 0], from_logits, fix)
            return np.hstack([cut - outputs, outputs - cut]), labels
        named = [_as_label(name) for name in columns or ()]
        labels = named if set(self.found) <= set(named) else self.order or list(range(count))
        if len(labels) != count:
            raise ValueError(f"There are {count} outputs, but {len(labels)} classes: {labels}.")
        if not set(self.found) <= set(labels):
            raise ValueError(
                f"The {count} outputs stand for classes 0 to {count - 1}, but y has "
                f"{self.found!r:.100}. {self._advice()}"
            )
        return outputs, labels

    def _from_whole_numbers(self, predicted: Any) -> Any:
        """These are labels like y's, or else the positions of outputs, as from `argmax`."""
        given: list[Label] = np.unique(predicted).tolist()
        if self.order and not set(given) <= set(self.order):
            if not _are_indices(given, len(self.order)):
                raise ValueError(f"predicted has {given!r:.100}, but the classes are {self.order}.")
            return np.array(self.order)[predicted]
        count = len(self.found)
        shifted = _are_indices(given, count) and not _are_indices(self.found, count)
        unexplained = not set(given) <= {*self.found, *(self._names or self.order or ())}
        if isinstance(self.found[0], str) or (count > 1 and shifted and unexplained):
            raise ValueError(
                f"y has the labels {self.found!r:.100}, but predicted has {given!r:.100}, which "
                f"look like the positions of outputs. {self._advice()}"
            )
        recoded = 1 < len(given) == count <= len(predicted) / 2  # as many labels, but other ones
        if recoded and unexplained:
            raise ValueError(
                f"y has the labels {self.found!r:.100}, but predicted has {given!r:.100}. Label "
                "both alike or, if these are all different classes, name each one in classes=."
            )
        return predicted

    def _two_classes(
        self, outputs: Any, from_logits: bool | None, fix: str
    ) -> tuple[list[Label], float]:
        """The labels for a low and a high output, and the output at which they meet."""
        labels = self.order or self.found
        if len(labels) > 2:
            raise ValueError(
                f"One output tells two classes apart, but y has {len(labels)}: {labels!r:.100}."
            )
        if len(labels) == 1 and labels[0] in (-1, 0, 1):
            labels = [-1 if labels[0] == -1 else 0, 1]
        if len(labels) == 1 or (isinstance(labels[0], str) and not self.order):
            raise ValueError(f"y has {labels}, but the output is a number. {self._advice()}")
        low, high = (0, 1) if self.order else map(int, labels)
        if from_logits is not None:
            return labels, 0 if from_logits else (low + high) / 2
        if outputs.min() >= 0 and outputs.max() <= 1:
            if (low, high) != (0, 1):
                raise ValueError(
                    f"The outputs lie between 0 and 1, like probabilities, but y has the labels "
                    f"{labels}. {self._advice()}"
                )
        elif low != -high:  # for ±1, logits and estimates of the label both change class at 0
            estimates = (outputs[: len(self.truth)] - low) / (high - low)
            if not _estimate(self.truth == labels[1], estimates, outputs[: len(self.truth)]):
                raise ValueError(
                    f"The outputs run from {number(outputs.min())} to {number(outputs.max())}, so "
                    f"they are not probabilities, and they do not follow the labels {labels}. {fix}"
                )
        return labels, (low + high) / 2

    def _advice(self) -> str:
        return (
            f"Give the label of each output in order, as in classes={self.found!r:.100}; for one "
            "output, the label for 0 and then that for 1."
        )


def own_labels(predicted: Any) -> Any:
    """A stand-in for y where there are only predictions: the labels, or the likeliest outputs."""
    if _text("predicted", predicted) is not None:
        return predicted
    outputs = _rows("predicted", predicted)
    if outputs.shape[1] > 1:
        return outputs.argmax(axis=1)
    if not _is_whole(outputs) and not 0 <= outputs.min() <= outputs.max() <= 1:
        raise ValueError("Without y, predicted must hold labels or probabilities, not logits.")
    return outputs if _is_whole(outputs) else outputs > 0.5


def _estimate(targets: Any, estimates: Any, logits: Any) -> bool:
    """Whether `estimates` fit 0/1 targets better than a constant does, and better than `logits`."""
    with np.errstate(over="ignore"):
        rivals = targets.mean(), 1 / (1 + np.exp(-logits))
        error = np.mean((estimates - targets) ** 2)
    return all(error < np.mean((rival - targets) ** 2) for rival in rivals)


def _read_truth(y: Any) -> tuple[Any, list[Label] | None]:
    if (text := _text("y", y)) is not None:
        kind = getattr(y, "dtype", None)
        return text, list(getattr(kind, "categories", ())) if hasattr(kind, "ordered") else None
    rows = _rows("y", y)
    if rows.shape[1] == 1:
        if not _is_whole(rows):
            row = int(np.argmax((rows != np.round(rows)) | (np.abs(rows) >= 2**53)))
            raise ValueError(
                f"y must hold the true classes, as whole numbers or text, but row {row} is "
                f"{rows[row, 0]:g}. Predictions come after y."
            )
        return rows[:, 0].astype(int), None
    hot = rows == rows.max()
    one_hot = (hot.sum(axis=1) == 1) & (hot | (rows == rows.min())).all(axis=1)
    if not one_hot.all():
        row = int(one_hot.argmin())
        raise ValueError(
            f"y must give each example one class, but row {row} is not one-hot: "
            f"{rows[row].tolist()!r:.80}. For several labels to a row, plot one column at a time."
        )
    order = [_as_label(name) for name in column_names(y) or map(str, range(rows.shape[1]))]
    if len(set(map(type, order))) > 1:
        order = list(map(str, order))
    return np.array(order)[hot.argmax(axis=1)], order


def _rows(name: str, given: Any) -> Any:
    rows = as_array(given, name)
    if rows.ndim > 2:
        raise ValueError(
            f"{name} must give one class for each example, but has shape {rows.shape}. "
            f"To count each step of a sequence, pass {name}.reshape(-1, {rows.shape[-1]})."
        )
    return rows.reshape(len(rows), -1)


def _text(name: str, given: Any) -> Any:
    """`given` as an array of text labels, or None if it does not start with text."""
    if isinstance(given, str) or getattr(getattr(given, "dtype", None), "kind", "O") in "biuf":
        return None
    cells = np.asarray(given, dtype=object)
    if not (cells.ndim and cells.size == len(cells) > 0 and isinstance(cells.flat[0], str)):
        return None
    for row, cell in enumerate(cells.flat):
        if not isinstance(cell, str):
            raise ValueError(f"{name} holds text labels, but row {row} is {cell!r:.60}.")
    return cells.ravel().astype(str)


def _as_label(column: str) -> Label:
    return int(column) if column.removeprefix("-").isdecimal() else column


def _is_whole(numbers: Any) -> bool:
    return bool((numbers == np.round(numbers)).all() and np.abs(numbers).max() < 2**53)


def _are_indices(labels: list[Label], count: int) -> bool:
    return set(labels) <= set(range(count))
