"""How well a model's predictions fit numeric targets."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_core.support.validation import check_pair
from nn.data import Examples
from visualize import palette
from visualize.plots.canvas import Canvas, Entry, grid_lines
from visualize.plots.functions import outputs_of
from visualize.plots.inputs import input_names, listed_names, models_in
from visualize.plots.scales import around, drawable
from visualize.text import number

_STYLES: dict[str, dict[str, Any]] = {
    "training": {"marker": "o", "color": palette.BLUE},
    "validation": {"marker": "s", "color": palette.VERMILLION, "markerfacecolor": "none"},
}


def plot_fit(
    model: Any,
    X: Any,
    y: Any,
    *,
    validation: Any = None,
    labels: Any = None,
    title: str | None = None,
    ax: Any = None,
) -> Any:
    """Plot a regression: the model's curve through the data, with its mean squared error.

    With several inputs there is no curve, so each prediction is plotted against its target.

    model        one model, or a list or a dict of them for a panel each
    validation   (X, y) of examples that the model was not trained on
    labels       the names of the two axes
    """
    models = models_in(model)
    given = {"training": (X, y)}
    if validation is not None:
        given["validation"] = check_pair("validation", validation, "(X, y)")
    read = _sets(given)
    training = read["training"]
    if (count := training.rows.shape[1] - training.n_in) != 1:
        raise ValueError(f"plot_fit shows one output, but y has {count} columns.")
    sets = {name: (data.rows[:, :-1], data.rows[:, -1:]) for name, data in read.items()}
    width, names = training.n_in, ["target y", "prediction"]
    if width == 1:
        names = [*input_names(training), *(training.target_columns or ["y"])]
    names = names if labels is None else listed_names("labels", labels, 2)
    all_inputs, all_targets = (np.vstack(part) for part in zip(*sets.values(), strict=True))
    xs = np.linspace(*around(all_inputs if width == 1 else all_targets, 0.05), 400)
    predicted = [[_predict(m, s.inputs) for s in _sets(given, m).values()] for _, m in models]
    lines = [
        _predict(m, xs.reshape(-1, *training.x_shape)) if width == 1 else xs for _, m in models
    ]

    canvas = Canvas(len(models), ax)
    for panel, (label, _), outputs, line in zip(canvas.axes, models, predicted, lines, strict=True):
        entries: list[Entry] = []
        errors = []
        size = float(np.clip(60 / np.sqrt(len(all_targets)), 2, 6))
        for (name, (inputs, targets)), output in zip(sets.items(), outputs, strict=True):
            points = (inputs, targets) if width == 1 else (targets, output)
            [dots] = panel.plot(*points, linestyle="", markersize=size, alpha=0.85, **_STYLES[name])
            entries.append((dots, name if len(sets) > 1 else "examples"))
            error = number(np.mean((output - targets[:, 0]) ** 2))
            errors.append(f"{name}\N{NO-BREAK SPACE}{error}" if len(sets) > 1 else error)
        [drawn] = panel.plot(xs, line, "-" if width == 1 else "--", color=palette.INK, linewidth=2)
        entries.append((drawn, "model" if width == 1 else "a perfect fit"))
        panel.set(xlim=xs[[0, -1]], ylim=around([*all_targets.flat, *np.hstack(outputs)], 0.12))
        grid_lines(panel)
        note = "mean squared error: " + ", ".join(errors)
        canvas.label(panel, label or "The fit", note, *names)
    canvas.legend(entries)
    return canvas.finish(title)


def _sets(given: dict[str, tuple[Any, Any]], model: Any = None) -> dict[str, Examples]:
    """The training and the validation data, with their columns in the order that `model` takes."""
    if any(y is None for _, y in given.values()):
        raise TypeError("y must hold the target of each row of X, not None.")
    sets = {"training": Examples(*given["training"], model=model)}
    if "validation" in given:
        names = "the validation X", "the validation y"
        sets["validation"] = Examples(*given["validation"], names=names, like=sets["training"])
    return sets


def _predict(model: Any, inputs: Any) -> Any:
    outputs = outputs_of(model, inputs)
    if outputs.shape[1] != 1:
        raise ValueError(f"plot_fit shows one output, but the model has {outputs.shape[1]}.")
    if not drawable(outputs).all():
        raise ValueError("The model's output overflows on this data. Has its training diverged?")
    return outputs[:, 0]
