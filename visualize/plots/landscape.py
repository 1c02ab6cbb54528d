"""The cost over two parameters, as contours or a surface, with the paths of optimisers on it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from autograd_core import Value
from autograd_core.support.validation import check_choice, check_int
from nn import Module
from visualize import palette
from visualize.plots.canvas import AS_TYPED, Canvas, Entry, colour_map, legend_key, series, short
from visualize.plots.functions import argument_names, replayed, without_eager_warning
from visualize.plots.inputs import listed_names
from visualize.plots.paths import Trail, Trajectory, diverges, near, read_paths
from visualize.plots.scales import LARGEST, Span, around, grid, span
from visualize.text import display, number

MAX_RESOLUTION = 2000
MAX_PATHS = 12
_HIGH_GROUND = "#aec2d2"  # pale enough for any path to stand out on it
_DASHES = ("-", (0, (4, 1)), (0, (1, 0.7)), (0, (5, 1, 1, 1)))  # these tell paths apart in grey
_START: dict[str, Any] = {"marker": "o", "markersize": 10, "markerfacecolor": palette.BACKGROUND}
_END: dict[str, Any] = {"marker": "*", "markersize": 16, "markeredgecolor": palette.INK}

Cost = Callable[[Any, Any], Any]  # the cost at two arrays that broadcast


def plot_landscape(
    f: Any,
    X: Any = None,
    y: Any = None,
    *,
    loss: Any = None,
    params: Any = None,
    paths: Any = None,
    kind: str = "contour",
    xlim: Any = None,
    ylim: Any = None,
    resolution: int = 200,
    labels: Any = None,
    title: str | None = None,
    ax: Any = None,
) -> Any:
    """Plot a function of two Values, or the cost of a model on data over two of its parameters.

    X, y, loss   for a model: its data and its loss, as for `fit`
    params       for a model: the two parameters to vary; the others stay as they are
    paths        a History from `minimize`, a `Trail` from `fit` or a list of points;
                 a list or a dict of those; or a sweep
    kind         "contour" or "surface"
    xlim, ylim   the ranges, (low, high); by default, around the paths
    resolution   how many points the grid has each way
    labels       the names of the two axes
    """
    kind = check_choice("kind", kind, ("contour", "surface"))
    if (resolution := check_int("resolution", resolution, least=2)) > MAX_RESOLUTION:
        raise ValueError(f"resolution is {resolution:,}, and the limit is {MAX_RESOLUTION:,}.")
    if isinstance(f, Module) or loss is not None or y is not None:
        cost, params, note = _of_model(f, X, y, loss, params, paths)
        names = [
            display(p.label) or default for p, default in zip(params, ("θ₁", "θ₂"), strict=True)
        ]
        centre = [p.data for p in params]
    elif X is not None or params is not None:
        raise TypeError("X, y and params go with a model. Give a function's paths as paths=.")
    else:
        names = list(argument_names(f, ("θ₁", "θ₂"), "For a function of one, use plot_descent."))
        cost, params, note, centre = partial(replayed, f), (), "", [0.0, 0.0]
    names = names if labels is None else listed_names("labels", labels, 2)
    runs = read_paths(paths, 2, params)
    if len(runs) > MAX_PATHS:
        raise ValueError(f"That is {len(runs)} paths, and the limit is {MAX_PATHS}.")
    diverging = [diverges(run, *cost(*run.points[[0, -1]].T)) for run in runs]
    found = _ranges(runs, diverging, centre)
    xlim = found[0] if xlim is None else span("xlim", xlim)
    ylim = found[1] if ylim is None else span("ylim", ylim)
    us, vs = grid(xlim, ylim, resolution)
    costs = cost(us, vs)
    costs = np.ma.masked_where(~(np.abs(costs) <= LARGEST), costs)
    if not costs.count():
        raise ValueError("The cost has no finite value in this range. Choose another xlim or ylim.")
    tracks = [
        _track(run, diverged, xlim, ylim) for run, diverged in zip(runs, diverging, strict=True)
    ]
    if kind == "surface":
        tracks = [_on_surface(track, cost, xlim, ylim) for track in tracks]

    canvas = Canvas(1, ax, size=(7.2, 5.4), in_3d=kind == "surface")
    [ax] = canvas.axes
    (_surface if kind == "surface" else _contours)(canvas, ax, us, vs, costs)
    paths_drawn = enumerate(zip(runs, tracks, diverging, strict=True))
    entries = [_draw_path(ax, i, each, alone=len(runs) == 1) for i, each in paths_drawn]
    if runs:
        entries += [
            (legend_key(linestyle="", **_START), "start"),
            (legend_key(linestyle="", **_END), "end"),
        ]
    elif params:
        here = [[*centre, *cost(*np.array(centre)[:, None])]]
        point = np.transpose(here)[: 3 if kind == "surface" else 2]
        [star] = ax.plot(*point, linestyle="", color=palette.VERMILLION, zorder=5, **_END)
        entries = [(star, "the model now")]
    if kind == "contour" and costs.mask.any():
        blank = {"facecolor": "none", "edgecolor": palette.FAINT, "hatch": "xx", "zorder": 0}
        entries.append((ax.axvspan(*xlim, linewidth=0, **blank), "no value"))
    ax.set(xlim=xlim, ylim=ylim)
    canvas.label(ax, "The cost landscape", note, *names)
    canvas.legend(entries)
    return canvas.finish(title)


def _of_model(
    model: Any, X: Any, y: Any, loss: Any, params: Any, paths: Any
) -> tuple[Cost, list[Value], str]:
    """A model's cost over two parameters; those two; and a note on the others."""
    from nn.training.surface import cost_surface

    if not hasattr(model, "parameters") or X is None or y is None or not callable(loss):
        raise TypeError("The landscape of a model is plot_landscape(model, X, y, loss=…).")
    every = model.parameters()
    if params is None:
        followed = paths.params if isinstance(paths, Trail) else []
        params = (followed if followed and set(followed) <= set(every) else every)[:2]
    params = list(params) if np.iterable(params) else [params]
    if len(params) != 2 or not all(isinstance(p, Value) for p in params) or params[0] is params[1]:
        raise ValueError(f"params must be two different parameters, not {params!r:.100}.")
    for p in set(params) - set(every):
        raise ValueError(f"{p!r} is not a parameter of this model.")
    others = [p for p in every if p not in params]
    note = f"with the other {len(others):,} parameters as they are now" * bool(others)
    if len(others) == 1:
        note = f"with {others[0].label or 'the other parameter'} = {number(others[0].data)}"
    return (
        partial(without_eager_warning, cost_surface, model, X, y, loss, tuple(params)),
        params,
        note,
    )


def _ranges(runs: list[Trajectory], diverging: list[bool], centre: list[float]) -> list[Span]:
    """Around the paths, but for those that diverge, and never a thin strip."""
    if not runs:
        return [around([c], 0, alone=3.0) for c in centre]
    kept = 2 if any(not diverged for diverged in diverging) else 4
    points = np.vstack(
        [
            r.points[:kept] if diverged else r.points
            for r, diverged in zip(runs, diverging, strict=True)
        ]
    )
    middles, sizes = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)
    sizes = np.maximum(sizes, 0.4 * sizes.max())
    return [around([m - s / 2, m + s / 2], 0.3, 3.0) for m, s in zip(middles, sizes, strict=True)]


def _levels(costs: Any) -> Any:
    """Round heights that cut the ground into bands of like area, narrower near the bottom."""
    numbers = costs.compressed()
    low, high = numbers.min(), numbers.max()
    if high - low <= 1e-12 * max(abs(low), abs(high)):
        return np.array(around([low], 0))
    cuts = np.quantile(numbers, np.linspace(0, 1, 14) ** 2)
    gaps = np.minimum(np.diff(cuts)[:-1], np.diff(cuts)[1:])
    inner = [
        round(float(cut), -int(np.floor(np.log10(gap))))
        for cut, gap in zip(cuts[1:-1], gaps, strict=True)
        if gap > 1e-9 * (high - low)
    ]
    if len(inner) < 4:  # the ground is mostly flat
        inner = list(np.linspace(low, high, 11)[1:-1])
    return np.unique([low, *(level for level in inner if low < level < high), high])


def _bands(costs: Any) -> tuple[Any, dict[str, Any]]:
    from matplotlib.colors import BoundaryNorm

    levels, colours = _levels(costs), colour_map(palette.BACKGROUND, _HIGH_GROUND)
    return levels, {"cmap": colours, "norm": BoundaryNorm(levels, colours.N)}


def _contours(canvas: Canvas, ax: Any, us: Any, vs: Any, costs: Any) -> None:
    levels, style = _bands(costs)
    bands = ax.contourf(us, vs, costs, levels, **style)
    ticks = levels[1:-1] if len(levels) > 2 else [levels.mean()]
    if len(levels) > 2:
        ax.contour(us, vs, costs, ticks, colors=palette.MUTED, linewidths=0.6, linestyles="solid")
    stride = 1 if ax.bbox.height > 3.5 * ax.figure.dpi else 2  # a small panel has room for half
    canvas.colour_bar(ax, bands, "cost J", ticks=ticks[::stride], format=lambda x, _: number(x, 6))


def _surface(canvas: Canvas, ax: Any, us: Any, vs: Any, costs: Any) -> None:
    _, style = _bands(costs)
    ax.computed_zorder = False  # paths stay in front of the ground
    ax.plot_surface(
        us, vs, costs.filled(np.nan), rcount=40, ccount=40,
        edgecolor=palette.MUTED, linewidth=0.2, zorder=1, **style,
    )  # fmt: skip
    edges = {-70: costs[0], 20: costs[:, -1], 110: costs[-1], 200: costs[:, 0]}
    azimuth = min(edges, key=lambda side: edges[side].filled(costs.min()).mean())
    ax.view_init(elev=38, azim=azimuth)  # look in over the lowest edge
    ax.set_box_aspect(None, zoom=0.9)
    ax.xaxis.labelpad = ax.yaxis.labelpad = 8
    ax.set_zlim(around(costs.compressed(), 0.02))
    ax.set_zlabel("cost J", color=canvas.ink, size=12, labelpad=10, **AS_TYPED)
    ax.locator_params(nbins=4)
    for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
        axis.set_pane_color(palette.BACKGROUND)
        axis.line.set_color(palette.MUTED)


def _inside(points: Any, xlim: Span, ylim: Span) -> Any:
    return ((points >= [xlim[0], ylim[0]]) & (points <= [xlim[1], ylim[1]])).all(axis=1)


def _track(run: Trajectory, diverged: bool, xlim: Span, ylim: Span) -> Any:
    """What is drawn of a path. One that diverges stops as it leaves, not to cross the others."""
    outside = np.flatnonzero(~_inside(run.points[1:], xlim, ylim))
    return near(
        run.points[: outside[0] + 2] if diverged and outside.size else run.points, xlim, ylim
    )


def _spaced(track: Any) -> list[int]:
    """The steps that get a marker: all, but for those that crowd together."""
    travelled = np.cumsum(np.nan_to_num(np.hypot(*np.diff(track[:, :2], axis=0).T)))
    stretch = np.floor(60 * travelled / (travelled.max(initial=0) or 1))
    return [int(i) + 1 for i in np.unique(stretch, return_index=True)[1]]


def _on_surface(track: Any, cost: Cost, xlim: Span, ylim: Span) -> Any:
    """The track with its heights, and a gap wherever it is off the surface."""
    inside = _inside(track, xlim, ylim)
    lifted = np.full((len(track), 3), np.nan)
    if inside.any():
        lifted[inside] = np.column_stack([track[inside], cost(*track[inside].T)])
    return lifted


def _draw_path(ax: Any, i: int, each: tuple[Trajectory, Any, bool], alone: bool) -> Entry:
    run, track, diverged = each
    style = series(i + 1)  # a circle marks the start, and a lone path stands out from the blue
    if not alone:
        style["color"] = series(i)["color"]  # as in `plot_history`
    style |= {"linestyle": _DASHES[i % 4], "markeredgecolor": palette.INK, "markeredgewidth": 0.5}
    width, layer = (1.2, 2.5) if diverged else (1.8, 3)
    ax.plot(*track.T, color=palette.BACKGROUND, linewidth=width + 1.5, alpha=0.7, zorder=2.2)
    [line] = ax.plot(
        *track.T, linewidth=width, markersize=5, markevery=_spaced(track), zorder=layer, **style
    )
    ax.plot(*track[:1].T, color=palette.INK, markeredgewidth=1.5, zorder=4, **_START)
    if not diverged:
        ax.plot(*track[-1:].T, color=style["color"], zorder=5, **_END)
    return line, short(run.label or "path", 50) + ": diverges" * diverged
