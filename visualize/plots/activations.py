"""Functions of one Value beside their slopes, which the engine computes."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_core.op import Op
from autograd_core.support.validation import check_choice
from nn.layers import ACTIVATIONS, activation_name
from visualize import palette
from visualize.plots.canvas import Canvas, grid_lines
from visualize.plots.functions import Function, argument_names, curve
from visualize.plots.inputs import labelled
from visualize.plots.scales import around, drawable, span
from visualize.text import number

_BY_NAME = [name for name in ACTIVATIONS if name != "softmax"]  # which takes a whole layer


def plot_activations(
    functions: Any = ("sigmoid", "tanh", "relu"),
    *,
    xlim: Any = (-4, 4),
    title: str | None = None,
    ax: Any = None,
) -> Any:
    """Plot each function with its slope, a panel each.

    functions   the name of an activation or any function of one Value; or a list or a dict of those
    xlim        the range of the argument, (low, high)
    """
    pairs = labelled("functions", functions, _is_function, "a name or a function of one Value")
    xs = np.linspace(*span("xlim", xlim), 401)
    panels = []
    for label, given in pairs:
        f = (
            given
            if callable(given)
            else ACTIVATIONS[check_choice("An activation", given, _BY_NAME)]
        )
        [name] = argument_names(f, ("z",))
        label = label or activation_name(f).replace("<lambda>", "f")
        panels.append((label, name, _rule(f), *curve(f, xs)))

    canvas = Canvas(len(panels), ax)
    for panel, (label, name, formula, values, slopes) in zip(canvas.axes, panels, strict=True):
        grid_lines(panel)
        panel.axhline(0, color=palette.MUTED, linewidth=0.8)
        [line] = panel.plot(*_broken_at_jumps(xs, values), color=palette.BLUE, linewidth=2.5)
        [dashes] = panel.plot(*_broken_at_jumps(xs, slopes), "--", color=palette.VERMILLION, lw=2)
        panel.set(xlim=xs[[0, -1]], ylim=around([0, *_ordinary(values), *_ordinary(slopes)], 0.08))
        finite = np.abs(slopes[np.isfinite(slopes)])
        steepest = f"steepest slope here: {number(finite.max())}" if finite.size else ""
        canvas.label(panel, label, f"{formula}\n{steepest}", name)
    canvas.legend([(line, "value"), (dashes, "slope")])
    return canvas.finish(title)


def _is_function(given: Any) -> bool:
    return callable(given) or isinstance(given, str)


def _rule(f: Function) -> str:
    """The operation and its slope in symbols, if it is one that the table declares."""
    if isinstance(f, Op) and (slope := f.show_slope(0, ["z"], "a")):
        return f"a = {f.show(['z'])},  slope = {slope}"
    return ""


def _ordinary(ys: Any) -> Any:
    """The numbers, less those near a pole, which would flatten the rest."""
    ys = ys[drawable(ys)]
    if not ys.size or not np.ptp(bulk := np.quantile(ys, [0.05, 0.95])):
        return ys
    return np.clip(ys, *around(bulk, 1.0))


def _broken_at_jumps(xs: Any, ys: Any) -> tuple[Any, Any]:
    """The points of a curve, with a gap where it jumps, as the slope of ReLU does at 0."""
    ys = np.where(drawable(ys), ys, np.nan)
    rises = np.abs(np.diff(ys))
    nearby = np.pad(rises, 2, mode="edge")
    least = 0.02 * np.ptp(around(ys, 0))
    jumps = np.flatnonzero((rises > 10 * np.maximum(nearby[:-4], nearby[4:])) & (rises > least)) + 1
    return np.insert(xs, jumps, np.nan), np.insert(ys, jumps, np.nan)
