"""A grid of costs, drawn as contours or as a surface."""

from __future__ import annotations

from typing import Any

import numpy as np

from visualize import palette
from visualize.plots.canvas import AS_TYPED, Canvas, colour_map
from visualize.plots.scales import around
from visualize.text import number

_HIGH_GROUND = "#aec2d2"  # pale enough for any path to stand out on it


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


def draw_contours(canvas: Canvas, ax: Any, us: Any, vs: Any, costs: Any) -> None:
    levels, style = _bands(costs)
    bands = ax.contourf(us, vs, costs, levels, **style)
    ticks = levels[1:-1] if len(levels) > 2 else [levels.mean()]
    if len(levels) > 2:
        ax.contour(us, vs, costs, ticks, colors=palette.MUTED, linewidths=0.6, linestyles="solid")
    stride = 1 if ax.bbox.height > 3.5 * ax.figure.dpi else 2  # a small panel has room for half
    canvas.colour_bar(ax, bands, "cost J", ticks=ticks[::stride], format=lambda x, _: number(x, 6))


def draw_surface(canvas: Canvas, ax: Any, us: Any, vs: Any, costs: Any) -> None:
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
