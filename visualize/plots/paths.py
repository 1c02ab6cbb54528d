"""The paths that descent takes: keeping them, reading them, and cutting those that run away."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd_core import Value
from autograd_core.support.validation import is_number
from nn import History
from visualize.plots.inputs import labelled, run_labels
from visualize.plots.scales import LARGEST


class Trail:
    """The path of some parameters, for `plot_landscape`: where they are now, and at each call.

    Give it a model, or the parameters themselves. Pass it to `fit` as the `callback`, or call it
    after each step of your own loop.

    >>> w, b = Value(1.0), Value(0.0)
    >>> trail = Trail(w, b)
    >>> w.data = 0.5
    >>> trail()
    >>> trail.path
    [(1.0, 0.0), (0.5, 0.0)]
    """

    def __init__(self, *params: Any) -> None:
        self.params: list[Value] = []
        for p in params:
            p = p.parameters() if hasattr(p, "parameters") else p
            self.params += p if isinstance(p, (list, tuple)) else [p]
        if not self.params or not all(isinstance(p, Value) for p in self.params):
            raise TypeError(f"Trail takes a model or its parameters, not {params!r:.60}.")
        self.params = list(dict.fromkeys(self.params))
        self.path: list[tuple[float, ...]] = []
        self()

    def __call__(self, history: object = None) -> None:
        self.path.append(tuple(p.data for p in self.params))

    def __repr__(self) -> str:
        return f"Trail({len(self.params)} parameters, {len(self.path) - 1} steps)"


class Trajectory(NamedTuple):
    """One row of `points` for the start, and one for each step. `cut` says that it overflowed."""

    label: str
    points: Any
    cut: bool


def read_paths(given: Any, width: int, params: Sequence[Value] = ()) -> list[Trajectory]:
    """Paths of `width` coordinates. Of a Trail, they are those of `params`, if there are any."""
    if given is None:
        return []
    pairs = labelled("paths", given, lambda p: _is_path(p, width), _KIND)
    paths = []
    for label, (_, run) in zip(run_labels(pairs), pairs, strict=True):
        if not len(rows := getattr(run, "path", run)):
            raise ValueError(
                "This History has no path: only minimize keeps one. For fit, make "
                "trail = Trail(model), train with callback=trail, and plot paths=trail."
            )
        points = np.array(rows, dtype=float).reshape(len(rows), -1)
        if isinstance(run, Trail) and params:
            points = points[:, [_column(run, p) for p in params]]
        if points.shape[1] != width:
            raise ValueError(f"A path needs {width} number(s) a point, not {points.shape[1]}.")
        finite = np.logical_and.accumulate((np.abs(points) <= LARGEST).all(axis=1))
        if not finite[0]:
            raise ValueError(f"A path must start at a finite point, not at {rows[0]!r}.")
        cut = not finite.all() or getattr(run, "stop_reason", "") == "diverged"
        paths.append(Trajectory(label, points[finite], cut))
    return paths


def diverges(path: Trajectory, first_cost: float, last_cost: float) -> bool:
    """Whether the path overflowed, or has climbed to a higher cost in growing strides."""
    strides = np.abs(np.diff(path.points, axis=0)).max(axis=1)
    growing = len(strides) > 1 and strides[-1] > 1.001 * strides[0]
    return path.cut or bool(growing and not last_cost <= first_cost)


def near(points: Any, *spans: tuple[float, float]) -> Any:
    """The points, up to the first that is very far out of view: that one is pulled in."""
    centre, size = np.mean(spans, axis=1), np.ptp(spans, axis=1)
    distance = (np.abs(points - centre) / size).max(axis=1)
    far = np.flatnonzero(~(distance[1:] < 50)) + 1
    if not far.size:
        return points
    last, beyond = points[far[0] - 1], points[far[0]]
    if not np.isfinite(beyond).all():
        return points[: far[0]]
    return np.vstack([points[: far[0]], last + (beyond - last) * 50 / distance[far[0]]])


_KIND = "a History from minimize, a Trail or a list of points"


def _is_path(given: Any, width: int) -> bool:
    if isinstance(given, (History, Trail)):
        return True
    try:
        points = np.asarray(given)
    except ValueError:  # ragged: several paths of different lengths
        return False
    if not points.size or not all(map(is_number, points.flat)):
        return False
    return points.ndim == 1 if width == 1 and points.shape[1:] != (1,) else points.ndim == 2


def _column(trail: Trail, p: Value) -> int:
    """Where the trail keeps `p`, or its namesake in another model of the same shape."""
    found = [i for i, q in enumerate(trail.params) if q is p]
    found = found or [i for i, q in enumerate(trail.params) if q.label == p.label != ""]
    if len(found) != 1:
        raise ValueError(f"The Trail did not follow {p.label or p!r}, an axis of this plot.")
    return found[0]
