"""How large the gradient is in each layer."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd_core import Value, grad
from autograd_core.support.display import plural
from autograd_core.support.validation import check_int
from nn import Layer, Neuron
from nn.data import Examples
from nn.module import walk
from nn.serialization.architecture import neurons_of
from nn.training.surface import replayed_gradient
from visualize import palette
from visualize.plots.canvas import Canvas, Entry, grid_lines, legend_key, series
from visualize.plots.inputs import models_in
from visualize.plots.scales import LARGEST, around, logarithmic

_WORK = 300_000  # examples × parameters: about a second of backward passes
_REPLAYED_WORK = 1_000_000_000  # the same, for a model that can be recorded


def plot_gradient_flow(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    loss: Any = None,
    rows: int | None = None,
    title: str | None = None,
    ax: Any = None,
) -> Any:
    """Plot the size of the gradient in each layer, on a log scale: the root mean square of ∂J/∂w.

    model        one network, or a list or a dict of them for a line each
    X, y, loss   as for `fit`. Without them, the plot shows what is in each `.grad` now
    rows         the most examples to use, drawn at random; by default, about a second's worth

    For one network, the plot also counts the neurons that get no gradient at all.
    """
    models = models_in(model)
    networks = [_layers(m) for _, m in models]
    params = [[p for layer in net for n in layer for p in (*n.w, n.b)] for net in networks]
    if X is None and y is None and loss is None:
        note, flats = "from each weight's .grad", [np.array([p.grad for p in ps]) for ps in params]
        if not any(flat.any() for flat in flats):
            raise ValueError("Every .grad is 0. Call backward() first, or give X, y and loss=.")
    elif X is None or y is None or not callable(loss):
        raise TypeError("On data, this plot is plot_gradient_flow(model, X, y, loss=…).")
    else:
        examples, rows = Examples(X, y), None if rows is None else check_int("rows", rows)
        used, flats = _on_data([m for _, m in models], params, examples, loss, rows)
        note = (
            f"on {f'{used:,} of the ' * (used < len(examples))}{plural(len(examples), 'example')}"
        )
    found = list(map(_by_layer, flats, networks))
    sizes = [np.array([_root_mean_square(g[:, :-1]) for g in layers]) for layers in found]

    canvas = Canvas(1, ax)
    [ax] = canvas.axes
    every = np.concatenate(sizes)
    logarithmic(ax, every[every <= LARGEST], min_decades=3)  # so that a healthy flow looks level
    entries: list[Entry] = []
    for i, ((label, _), heights) in enumerate(zip(models, sizes, strict=True)):
        numbers, finite = np.arange(1, len(heights) + 1), heights <= LARGEST
        [line] = ax.plot(
            numbers, np.where(finite, heights, np.nan), lw=2, markersize=7, **series(i)
        )
        ax.plot(
            numbers[~finite], np.ones((~finite).sum()), "x", color=line.get_color(), markersize=9,
            transform=ax.get_xaxis_transform(), clip_on=False, in_layout=False,
        )  # fmt: skip
        entries += [(line, label)] * bool(label)
    if not (every <= LARGEST).all():
        entries.append((legend_key(linestyle="", marker="x", color=palette.INK), "overflowed"))
    depth = max(map(len, sizes))
    ax.set_xticks(range(1, depth + 1, math.ceil(depth / 16)))
    ax.set_xlim(around([0.7, depth + 0.3], 0.01))
    grid_lines(ax)
    note += "\n" + _dead_neurons(found[0]) if len(models) == 1 else ""
    canvas.label(
        ax, "Gradient by layer", note, "layer, from input to output", "size of ∂J/∂w (RMS)"
    )
    canvas.legend(entries)
    return canvas.finish(title)


def _layers(model: Any) -> list[list[Neuron]]:
    """The neurons of each layer. A neuron that is in no layer counts as one."""
    kinds: Any = (Layer, Neuron)
    parts = [part for _, part in walk([model], kinds)]
    if not parts:
        raise ValueError(
            f"{model!r:.60} has no Layer or Neuron, so there are no layers to compare."
        )
    return [neurons_of(part) for part in parts]


def _on_data(
    models: list[Any], params: list[list[Value]], examples: Examples, loss: Any, rows: int | None
) -> tuple[int, list[Any]]:
    """How many examples were used, and each model's gradient of its mean loss on them."""
    size, pairs = sum(map(len, params)), list(zip(models, params, strict=True))
    order = np.random.default_rng(0).permutation(len(examples))
    chosen = np.sort(order[: rows or max(4, _REPLAYED_WORK // size)])
    if len(chosen) * size > _WORK:
        X, y = np.hsplit(examples.rows[chosen], [examples.n_in])
        flats = [replayed_gradient(model, X, y, loss, ps) for model, ps in pairs]
        if all(flat is not None for flat in flats):
            return len(chosen), flats
    chosen = np.sort(order[: rows or max(4, _WORK // size)])
    data = [examples.split(examples.numbers(i)) for i in chosen]
    return len(chosen), [_eager_gradient(model, data, loss, ps) for model, ps in pairs]


def _eager_gradient(model: Any, data: list[Any], loss: Any, params: list[Value]) -> Any:
    flat = np.zeros(len(params))
    for x, target in data:
        out = loss(model(x), target)
        if not isinstance(out, Value):
            raise TypeError(f"loss must return one Value, not {out!r:.60}.")
        with np.errstate(all="ignore"):  # an overflow is what the plot is there to show
            flat += np.array(grad(out, params)) / len(data)
    return flat


def _by_layer(flat: Any, layers: list[list[Neuron]]) -> list[Any]:
    """A table for each layer, with a row for each neuron: the gradients of its w, then its b."""
    ends = np.cumsum([len(layer) * (len(layer[0].w) + 1) for layer in layers])
    parts = np.split(flat, ends[:-1])
    return [part.reshape(len(layer), -1) for part, layer in zip(parts, layers, strict=True)]


def _root_mean_square(numbers: Any) -> float:
    return math.hypot(*numbers.flat) / math.sqrt(numbers.size)  # no square underflows in hypot


def _dead_neurons(layers: list[Any]) -> str:
    counts = [int((~g.any(axis=1)).sum()) for g in layers]
    if not any(counts):
        return ""
    where = [f"{n} in layer {number}" for number, n in enumerate(counts, start=1) if n]
    total = f"{sum(counts)} of {sum(map(len, layers))} neurons get no gradient"
    return total + (": " + ", ".join(where) if len(where) <= 4 else "")
