"""The cost of one run, or of several, epoch by epoch."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_core.support.validation import check_bool, check_choice, is_number
from nn import History
from visualize import palette
from visualize.plots.canvas import Canvas, Entry, grid_lines, legend_key, series, short
from visualize.plots.inputs import labelled, run_labels
from visualize.plots.scales import LARGEST, around, logarithmic

MAX_NAMED = len(palette.SERIES)  # of more runs than this, the rest are grey
MAX_RUNS = 1000
_QUANTITIES = {"cost": "cost J", "grad_norm": "length of the gradient"}


def plot_history(
    runs: Any,
    *,
    show: str = "cost",
    log: bool | None = None,
    diagnose: bool = True,
    title: str | None = None,
    ax: Any = None,
) -> Any:
    """Plot the cost against the epoch, with the validation cost and the diagnosis.

    runs       a History or a plain list of costs; a list or a dict of those; or a sweep
    show       "cost", or "grad_norm" for the length of the gradient
    log        whether the scale is logarithmic; by default, when the costs span a wide range
    diagnose   whether to say what happened: a sentence for one run, a verdict each for several

    A run that diverges leaves through the top, and does not flatten the others.
    """
    show = check_choice("show", show, _QUANTITIES)
    log, diagnose = (
        None if log is None else check_bool("log", log),
        check_bool("diagnose", diagnose),
    )
    pairs = labelled("runs", runs, _is_run, "a History or a list of costs")
    if len(pairs) > MAX_RUNS:
        raise ValueError(f"That is {len(pairs):,} runs, and the limit is {MAX_RUNS:,}.")
    labels, histories = run_labels(pairs), [run for _, run in pairs]
    curves = [_curve(run, show) for run in histories]
    held_out = [np.array(getattr(run, "validation_cost", [])) for run in histories]
    if show != "cost":
        held_out = [np.array([])] * len(curves)
    if not any(map(len, curves)):
        raise ValueError("There is nothing to plot: no run has finished an epoch.")
    usual = _usual(curves, held_out, histories)
    if log and (usual < 0).any():
        raise ValueError(f"A log scale cannot show the cost {usual.min():g}. Use log=False.")
    findings = [
        run.diagnose() if diagnose and isinstance(run, History) and run.cost else None
        for run in histories
    ]

    canvas = Canvas(1, ax)
    [ax] = canvas.axes
    # A cost is taken before its update, so for `minimize` the first is that of step 0, the start.
    first = 0 if all(getattr(run, "path", None) for run in histories) else 1
    _scale(ax, usual, curves, log, first)
    best = getattr(getattr(runs, "best", None), "history", None)
    named = _named(curves, [run is best for run in histories])
    entries: list[Entry] = []
    for i, (curve, validation) in enumerate(zip(curves, held_out, strict=True)):
        if i not in named:
            _draw(ax, first, curve, {"color": palette.FAINT, "linewidth": 1, "zorder": 1.5})
            continue
        style = series(place := named.index(i))
        if len(curves) == 1 and len(curve) > 30:
            style["marker"] = "none"
        line = _draw(ax, first, curve, style | {"linewidth": 2}, place, len(named))
        if len(validation):
            colour = style["color"] if len(curves) > 1 else palette.VERMILLION
            dashed = _draw(
                ax, first, validation, {"color": colour, "linestyle": "--", "linewidth": 1.8}
            )
        verdict = f": {found.verdict}" if (found := findings[i]) else ""
        if len(curves) > 1:
            entries.append(
                (line, short(labels[i], 48) + verdict + " (best)" * (histories[i] is best))
            )
        elif len(validation):
            entries += [(line, "training"), (dashed, "validation")]
    if len(named) < len(curves):
        entries.append((legend_key(color=palette.FAINT), f"{len(curves) - len(named)} more runs"))
    if len(curves) > 1 and any(map(len, held_out)):
        entries.append((legend_key(linestyle="--"), "validation"))
    kept = getattr(histories[0], "best_epoch", None)
    if len(curves) == 1 and kept is not None:
        line = ax.axvline(kept + 1, color=palette.MUTED, linestyle=":")
        entries.append((line, f"kept: epoch {kept + 1}"))

    alone = len(curves) == 1
    heading = labels[0] if alone and labels[0] else "Training"
    note = str(findings[0]) if alone and findings[0] else ""
    canvas.label(ax, heading, note, "epoch" if first else "step", _QUANTITIES[show])
    canvas.legend(entries)
    return canvas.finish(title)


def _is_run(given: Any) -> bool:
    if isinstance(given, History):
        return True
    listed = isinstance(given, (list, tuple)) or getattr(given, "ndim", 0) == 1
    return listed and len(given) > 0 and all(is_number(x) or hasattr(x, "_apply_op") for x in given)


def _curve(run: Any, show: str) -> Any:
    if isinstance(run, History):
        return np.array(getattr(run, show), dtype=float)
    return np.array([x if is_number(x) else x.data for x in run], dtype=float)


def _usual(curves: list[Any], held_out: list[Any], runs: list[Any]) -> Any:
    """The numbers that the scale must hold: all but those of a run that explodes beside others."""
    finite = [
        np.concatenate([curve, validation])
        for curve, validation, run in zip(curves, held_out, runs, strict=True)
        if len(curve) and getattr(run, "stop_reason", "") != "diverged" and not _explodes(curve)
    ]
    if len(curves) == 1 or not finite:
        numbers = np.concatenate([*curves, *held_out])
    else:
        numbers = np.concatenate([*finite, *(curve[:1] for curve in curves)])
        if (start := max(abs(curve[0]) for curve in finite)) > 0:
            numbers = numbers[numbers <= 1000 * start]  # a spike from which the run came back
    return numbers[np.abs(numbers) <= LARGEST]


def _explodes(curve: Any) -> bool:
    rises = not curve[-1] <= curve[0] + abs(curve[0])
    return bool(rises or curve[-1] < -100 * np.abs(curve[: len(curve) // 2 + 1]).max())


def _scale(ax: Any, usual: Any, curves: list[Any], log: bool | None, first: int) -> None:
    from matplotlib.ticker import MaxNLocator

    positive = usual[usual > 0]
    if log is None:
        log = positive.size and usual.min() >= 0 and positive.max() > 50 * positive.min()
    rest = np.concatenate(curves)  # those that leave get some room, to be seen leaving
    if log and positive.size:
        shown = np.concatenate([usual, rest[(rest > 0) & (rest <= 10 * positive.max())]])
        climb = np.log10(shown.max()) - np.log10(positive[0])
        logarithmic(ax, shown, max_decades=12 + np.ceil(climb))
    else:
        low, high = around(usual, 0.25)
        ax.set_ylim(around([*usual, *np.clip(rest, low, high)], 0.06))
    ax.set_xlim(around([first, first + max(map(len, curves)) - 1], 0.03))
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    grid_lines(ax)


def _named(curves: list[Any], is_best: list[bool]) -> list[int]:
    """Which runs get a colour and a place in the legend: the best, and those that end lowest."""
    ends = [c[-1] if len(c) and np.isfinite(c[-1]) else np.inf for c in curves]
    return sorted(sorted(range(len(curves)), key=lambda i: (not is_best[i], ends[i]))[:MAX_NAMED])


def _draw(
    ax: Any, first: int, curve: Any, style: dict[str, Any], turn: int = 0, runs: int = 1
) -> Any:
    """One curve. An arrowhead on the edge marks where it leaves for good, or overflows."""
    epochs = first + np.arange(len(curve))
    # Runs take turns with their markers, so that one shows even if another lies on top of it.
    every = len(curve) // 8 if len(curve) > 30 else 1
    every = max(every, runs) if len(curve) > runs else every
    shown = np.clip(curve, -LARGEST, LARGEST)
    [line] = ax.plot(epochs, shown, markevery=(turn * every // runs, every), markersize=6, **style)
    low, high = ax.get_ylim()
    inside = np.flatnonzero((curve >= low) & (curve <= high))
    if (gone := inside[-1] + 1 if inside.size else 0) < len(curve):
        edge, arrow = (0, "v") if curve[gone] < low else (1, "^")
        share = 1.0  # of the last stretch, up to the edge
        if gone and np.isfinite(curve[gone]):
            scale = ax.yaxis.get_transform().transform
            before, at, after = scale(np.array([shown[gone - 1], (low, high)[edge], shown[gone]]))
            share = (at - before) / (after - before)
        ax.plot(
            [first + gone - 1 + share], [edge], arrow, color=style["color"], markersize=9,
            transform=ax.get_xaxis_transform(), clip_on=False, in_layout=False,
        )  # fmt: skip
    return line
