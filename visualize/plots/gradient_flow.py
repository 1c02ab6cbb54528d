"""How large the gradient is in each layer, or at each step of a sequence."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from autograd_core.support.display import plural
from autograd_core.support.garbage import gc_paused
from autograd_core.support.validation import check_choice, check_int
from nn.data import Examples
from nn.layers import RNN
from visualize import palette
from visualize.plots.canvas import AS_TYPED, Canvas, Entry, grid_lines, legend_key, series
from visualize.plots.gradients import LayerGradient, by_layer, layers_of, through_time
from visualize.plots.inputs import models_in
from visualize.plots.scales import LARGEST, around, drawable, logarithmic


class _Flow(NamedTuple):
    """The size of the gradient at each place, for each model; and the words around that."""

    sizes: list[Any]
    title: str
    note: str
    x: str
    y: str
    ticks: list[str]  # the kind of each layer, where it needs saying


def plot_gradient_flow(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    loss: Any = None,
    through: str | None = None,
    rows: int | None = None,
    title: str | None = None,
    ax: Any = None,
) -> Any:
    """Plot the size of the gradient in each layer, on a log scale: the root mean square of ∂J/∂w.

    model        one network, or a list or a dict of them for a line each
    X, y, loss   as for `fit`. Without them, the plot shows what is in each `.grad` now
    through      "layers", or "time" for ∂L/∂hₜ at each step; by default, "time" for an RNN on data
    rows         the most examples to use, drawn at random; by default, about a second's worth

    For one network, the plot also counts the neurons that get no gradient at all.
    """
    labels, models = zip(*models_in(model), strict=True)
    networks = [layers_of(m) for m in models]
    rows = None if rows is None else check_int("rows", rows)
    on_data = X is not None or y is not None or loss is not None
    if through is None:
        recurrent = all(any(isinstance(each.layer, RNN) for each in net) for net in networks)
        through = "time" if recurrent and on_data else "layers"
    through = check_choice("through", through, ("layers", "time"))
    if (on_data or through == "time") and (X is None or y is None or not callable(loss)):
        raise TypeError("On data, this plot is plot_gradient_flow(model, X, y, loss=…).")
    data = [Examples(X, y, model=m) for m in models] if on_data else []
    if through == "time":
        used, sizes = through_time(models, networks, data, loss, rows)
        note = _rows_used(used, len(data[0]))
        flow = _Flow(sizes, "Gradient through time", note, "step t", "size of ∂L/∂hₜ (RMS)", [])
    else:
        with gc_paused():
            used, found = by_layer(models, networks, data, loss, rows)
        note = _rows_used(used, len(data[0])) if data else "from each weight's .grad"
        flow = _through_layers(found, note)

    canvas = Canvas(1, ax)
    [ax] = canvas.axes
    entries = _draw(ax, flow, labels)
    canvas.label(ax, flow.title, flow.note, flow.x, flow.y)
    canvas.legend(entries)
    return canvas.finish(title)


def _through_layers(found: list[list[LayerGradient]], note: str) -> _Flow:
    sizes = [np.array([layer.size for layer in net]) for net in found]
    kinds = [[layer.kind for layer in net] for net in found]
    worth_saying = all(each == kinds[0] for each in kinds) and set(kinds[0]) - {"Layer", "Neuron"}
    if len(found) == 1:
        note += "\n" + _dead_neurons(found[0])
    elif any(layer.kind == "frozen" for net in found for layer in net) and not worth_saying:
        note += "\nA frozen layer leaves a gap."
    x, y = "layer, from input to output", "size of ∂J/∂w (RMS)"
    return _Flow(sizes, "Gradient by layer", note, x, y, kinds[0] if worth_saying else [])


def _draw(ax: Any, flow: _Flow, labels: tuple[str, ...]) -> list[Entry]:
    every = np.concatenate(flow.sizes)
    logarithmic(ax, every[drawable(every)], min_decades=3)  # so that a healthy flow looks level
    depth = max(map(len, flow.sizes))
    entries: list[Entry] = []
    for i, (label, heights) in enumerate(zip(labels, flow.sizes, strict=True)):
        places, overflowed = np.arange(1, len(heights) + 1), heights > LARGEST
        style = series(i) | {"lw": 2, "markersize": 7 if depth <= 30 else 4}
        [line] = ax.plot(places, np.where(overflowed, np.nan, heights), **style)
        ax.plot(
            places[overflowed], np.ones(overflowed.sum()), "x", color=line.get_color(),
            markersize=9, transform=ax.get_xaxis_transform(), clip_on=False, in_layout=False,
        )  # fmt: skip
        entries += [(line, label)] * bool(label)
    if (every > LARGEST).any():
        entries.append((legend_key(linestyle="", marker="x", color=palette.INK), "overflowed"))
    if 0 < len(flow.ticks) <= 6:
        names = [f"{place}\n{kind}" for place, kind in enumerate(flow.ticks, start=1)]
        ax.set_xticks(range(1, depth + 1), names, **AS_TYPED)
    elif 0 < len(flow.ticks) <= 30:
        names = [f"{kind} {place}" for place, kind in enumerate(flow.ticks, start=1)]
        ax.set_xticks(range(1, depth + 1), names, rotation=90, **AS_TYPED)
    else:
        ax.set_xticks(range(1, depth + 1, math.ceil(depth / (16 if depth < 100 else 10))))
    ax.set_xlim(around([0.7, depth + 0.3], 0.01))
    grid_lines(ax)
    return entries


def _rows_used(used: int, count: int) -> str:
    return f"on {f'{used:,} of the ' * (used < count)}{plural(count, 'example')}"


def _dead_neurons(layers: list[LayerGradient]) -> str:
    dead = sum(layer.dead for layer in layers)
    if not dead:
        return ""
    where = [f"{each.dead} in layer {n}" for n, each in enumerate(layers, start=1) if each.dead]
    total = f"{dead} of {sum(layer.neurons for layer in layers)} neurons get no gradient"
    return total + (": " + ", ".join(where) if len(where) <= 4 else "")
