"""The paths that descent takes: keeping them, reading them, and cutting those that run away."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd_core import Value
from autograd_core.support.validation import is_number
from nn import History
from visualize.plots.inputs import labelled, run_labels
from visualize.plots.scales import drawable

_KIND = "a History from minimize, a Trail or a list of points"
_JUDGED_STEPS = 100
_FAR = 1000  # times the size of the view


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
        self.history: History | None = None  # of the run, if `fit` is the caller
        self()

    def __call__(self, history: object = None) -> None:
        self.history = history if isinstance(history, History) else None
        self.path.append(tuple(p.data for p in self.params))

    def __repr__(self) -> str:
        return f"Trail({len(self.params)} parameters, {len(self.path) - 1} steps)"


class Trajectory(NamedTuple):
    """One row of `points` for the start, and one for each step."""

    label: str
    points: Any
    diverged: bool


def read_paths(
    given: Any, width: int, cost: Callable[..., Any], params: Sequence[Value] = ()
) -> list[Trajectory]:
    """Paths of `width` coordinates. Of a Trail, they are those of `params`, if there are any.

    A path with no History of its own is judged by the `cost` along it.
    """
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
        finite = np.logical_and.accumulate(drawable(points).all(axis=1))
        if not finite[0]:
            raise ValueError(f"A path must start at a finite point, not at {rows[0]!r}.")
        history = run.history if isinstance(run, Trail) else run
        if not isinstance(history, History):
            history = _history_along(points[finite], cost)
        paths.append(Trajectory(label, points[finite], not finite.all() or history.diverged))
    return paths


def _history_along(points: Any, cost: Callable[..., Any]) -> History:
    """What `minimize` would have recorded, with the length of each step for its gradient's."""
    strides = np.abs(np.diff(points, axis=0)).max(axis=1)
    if not len(strides):
        return History()
    steps = np.unique(np.linspace(0, len(strides) - 1, _JUDGED_STEPS).astype(int))
    costs = cost(*points[steps].T)
    defined = ~np.isnan(costs)
    return History(
        cost=costs[defined].tolist(),
        grad_norm=strides[steps][defined].tolist(),
        path=list(map(tuple, points[steps])),
    )


def near(points: Any, *spans: tuple[float, float]) -> Any:
    """The points up to an overflow. Any that is very far out of view is pulled in, to be drawn."""
    centre, size = np.mean(spans, axis=1), np.ptp(spans, axis=1)
    points = points[np.logical_and.accumulate(np.isfinite(points).all(axis=1))]
    distance = (np.abs(points - centre) / size).max(axis=1, keepdims=True)
    return np.where(distance > _FAR, centre + (points - centre) * (_FAR / distance.clip(1)), points)


def inside(points: Any, *spans: tuple[float, float]) -> Any:
    """Whether each point is in view."""
    low, high = np.transpose(spans)
    return ((points >= low) & (points <= high)).all(axis=1)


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
