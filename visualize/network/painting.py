"""Columns of circles, pinned where they belong. Graphviz only paints them. Lengths are points."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, TypeVar

from graphviz import Graph

from autograd_core import Value
from autograd_core.support.display import plural
from nn.labels import notation
from visualize import palette
from visualize.network.wiring import Unit, Wiring
from visualize.picture import FONT
from visualize.text import display, dot_text, number, shorten

MAX_ROWS = 10  # in a column, so that ten digits all show; a longer one keeps its ends
MAX_COLUMNS = 9
ENDS = 4  # how many are kept at each end
MAX_WRITTEN = 4  # a neuron's weights are written out up to this many
WIDEST = 2000  # the whole picture; a wider one does without written weights
WIDEST_EDGE = 4.5

_TAG = {"fontsize": "12", "style": "filled", "fillcolor": palette.BACKGROUND}

T = TypeVar("T")


class Point(NamedTuple):
    x: float
    y: float  # upwards


@dataclass
class Numbers:
    """What a picture of a network shows beside its wiring."""

    example: bool
    deltas: dict[Value, float]  # the loss's gradient at each node; empty without a loss
    of_parameter: Callable[[Value], float]
    gradients: bool  # whether `of_parameter` gives gradients, and not weights


def heading(units: list[Unit]) -> tuple[str, str]:
    """What a column is, and what it holds."""
    neurons = [unit for unit in units if unit.neuron]
    if not neurons:
        kind = "computed" if units[0].column else "input"
        return kind, plural(len(units), "value")
    layers = dict.fromkeys(unit.neuron._place.layer for unit in neurons if unit.neuron)
    numbers = ", ".join(str(layer.number) for layer in layers if layer and layer.number)
    activations = ", ".join(dict.fromkeys(unit.activation for unit in neurons))
    title = f"layer {numbers}".strip() if any(layers) or len(neurons) > 1 else "neuron"
    return shorten(title, 16), f"{len(neurons):,} × {shorten(activations, 14)}"


def is_inactive(unit: Unit) -> bool:
    return unit.neuron is not None and unit.activation == "relu" and unit.value.data <= 0


def lines_of(unit: Unit, numbers: Numbers) -> list[str]:
    """A neuron's z, a and δ, as far as they are known."""
    known = {"z": unit.value.data, "a": unit.a.data if unit.a is not None else None}
    known["δ"] = numbers.deltas.get(unit.value, 0.0) if numbers.deltas else None
    return [f"{symbol} = {number(x)}" for symbol, x in known.items() if x is not None]


class Painting:
    """`.dot` is the picture's source, and `.shown` the units in it."""

    def __init__(self, wiring: Wiring, numbers: Numbers, caption: str) -> None:
        self.wiring, self.numbers, self._ids = wiring, numbers, count()
        self.graph = Graph(
            strict=True,  # a lane that several edges share is painted once
            graph_attr={"layout": "neato", "inputscale": "72", "outputorder": "edgesfirst"}
            | {"bgcolor": palette.BACKGROUND, "pad": "0.25"},
            node_attr={"fontname": FONT, "fontsize": "13", "fontcolor": palette.INK},
        )
        self.diameter = 104 if numbers.example else 64
        self.pitch = self.diameter + (30 if numbers.example else 44)
        self.tag_width = 150 if numbers.gradients else 112
        self.shown: dict[Unit, Point] = {}
        self._lanes: dict[Unit, float] = {}
        columns = [_elided(c or [], MAX_ROWS) for c in _elided(wiring.columns, MAX_COLUMNS)]
        rows = max(len(column) for column in columns)
        self.top = (rows - 1) / 2 * self.pitch + self.diameter / 2
        room = (WIDEST - 100 - self.diameter) / (len(columns) - 1) - self.diameter
        self.roomy = room >= self.tag_width + 130
        self._xs: dict[int, float] = {}  # by column
        x = 0.0
        for i, column in enumerate(columns):
            units = [unit for unit in column if unit]
            gap = self.tag_width + 130 if any(map(self._is_written, units)) else 210
            x += i and self.diameter + min(room, gap if any(u.neuron for u in units) else 90)
            self._column(column, Point(x, self.top + 34))
        legend = [caption, *self._legend(self._edges())]
        bottom = min([-self.top - 24, *self._lanes.values()]) - 16 - 8 * len(legend)
        self._text(Point(x / 2, bottom), [(line, palette.MUTED) for line in legend])
        self.dot: str = self.graph.source

    def _is_written(self, unit: Unit) -> bool:
        return self.roomy and unit.neuron is not None and len(unit.neuron.w) <= MAX_WRITTEN

    def _column(self, column: list[Unit | None], top: Point) -> None:
        if not column:
            left_out = len(self.wiring.columns) - 2 * ENDS
            self._text(
                Point(top.x, 0), [("· · ·", palette.INK), (f"{left_out:,} more", palette.MUTED)]
            )
            return
        assert column[0] is not None
        whole = self.wiring.columns[column[0].column]
        self._xs[column[0].column] = top.x
        title, detail = heading(whole)
        self._text(top, [(title, palette.INK), (detail, palette.MUTED)], fontsize="15")
        for row, unit in enumerate(column):
            at = Point(top.x, ((len(column) - 1) / 2 - row) * self.pitch)
            if unit is None:
                left_out = len(whole) - len(column) + 1
                self._text(at, [("⋮", palette.INK), (f"{left_out:,} more", palette.MUTED)])
            elif unit.neuron is None:
                self._plain(unit, at)
            else:
                self._neuron(unit, unit.neuron.b, at)

    def _plain(self, unit: Unit, at: Point) -> None:
        label = notation("x", None, unit.index) if unit.index else display(unit.value.label)
        lines = [shorten(label, 7)] * bool(label) + [number(unit.value.data)] * self.numbers.example
        self._text(
            at,
            [(line, palette.INK) for line in lines or [""]],
            shape="box",
            style="filled" if unit.index else "filled,rounded",
            fillcolor=palette.GREY_FILL if unit.index else palette.BACKGROUND,
            color=palette.MUTED,
            **_size(self.diameter, 44),
        )
        self.shown[unit] = at

    def _neuron(self, unit: Unit, bias: Value, at: Point) -> None:
        example = self.numbers.example
        off = example and is_inactive(unit)
        inks = [palette.MUTED] * 3 if off else [palette.INK, palette.INK, palette.VERMILLION]
        lines = lines_of(unit, self.numbers) if example else [unit.name("a")]
        self._text(
            at,
            list(zip(lines, inks, strict=False)),
            shape="circle",
            style="filled,dashed" if off else "filled",
            fillcolor="#e2e2e2" if off else palette.BLUE_FILL,
            color=palette.MUTED if off else palette.BLUE,
            penwidth="1.5",
            **_size(self.diameter, self.diameter),
        )
        self.shown[unit] = at
        below = Point(at.x, at.y - self.diameter / 2 - 12)
        words = self._parameter(unit.name("b"), bias)
        self._text(below, [(words, palette.MUTED)], **_TAG)

    def _edges(self) -> float:
        """Draw the edges between the units that are shown, and return the largest finite size."""
        weights: list[tuple[Unit, Unit, int, Value]] = []
        for unit in self.shown:
            if unit.neuron is not None:
                weights += [(unit, *w) for w in self.wiring.weights(unit) if w[0] in self.shown]
                continue
            for source in self.wiring.sources(unit):
                if source in self.shown:
                    ends = self._leaving(source, unit), self._entering(unit)
                    self._line(*ends, color=palette.MUTED, style="dotted", penwidth="1.5")
        sizes = [abs(self.numbers.of_parameter(w)) for *_, w in weights]
        largest = max(filter(math.isfinite, sizes), default=0.0)
        for unit, source, k, w in weights:
            self._weight(unit, self._leaving(source, unit), k, w, largest)
        return largest

    def _weight(self, unit: Unit, start: Point, k: int, w: Value, largest: float) -> None:
        assert unit.neuron is not None
        x, end = self.numbers.of_parameter(w), self._entering(unit)
        ink = palette.BLUE if x > 0 else palette.VERMILLION if x < 0 else palette.FAINT
        share = abs(x) / (largest or 1) if math.isfinite(x) else 1
        look = {"color": ink, "style": "dashed" if x < 0 else "solid"}
        look["penwidth"] = f"{0.5 + (WIDEST_EDGE - 0.5) * share:.2f}"
        if not self._is_written(unit):
            self._line(start, end, **look)
            return
        # The edge runs through its own label, so that no other edge crosses the text.
        y = end.y + 24 * ((len(unit.neuron.w) + 1) / 2 - k)
        left, right = Point(end.x - 26 - self.tag_width, y), Point(end.x - 26, y)
        self._line(start, left, **look)
        self._line(right, end, **look)
        words = self._parameter(unit.name("w", k), w), palette.MUTED if x == 0 else palette.INK
        box = _TAG | _size(self.tag_width, 20) | {"shape": "box", "color": ink}
        self._text(Point((left.x + right.x) / 2, y), [words], **box)

    def _entering(self, unit: Unit) -> Point:
        return Point(self.shown[unit].x - self.diameter / 2, self.shown[unit].y)

    def _leaving(self, source: Unit, unit: Unit) -> Point:
        """Where an edge to `unit` starts. One that skips columns first passes under them."""
        radius = self.diameter / 2
        start = Point(self.shown[source].x + radius, self.shown[source].y)
        skipped = [x for column, x in self._xs.items() if source.column < column < unit.column]
        if not skipped:
            return start
        lane = self._lanes.setdefault(source, -self.top - 32 - 7 * len(self._lanes))
        corner, end = Point(start.x + 40, lane), Point(skipped[-1] + radius, lane)
        self._line(start, corner, color=palette.FAINT)
        self._line(corner, end, color=palette.FAINT)
        return end

    def _line(self, start: Point, end: Point, **look: str) -> None:
        ends = [f"p{point.x:.0f}_{point.y:.0f}" for point in (start, end)]
        for name, point in zip(ends, (start, end), strict=True):
            self.graph.node(name, "", shape="plain", pos=f"{point.x:.1f},{point.y:.1f}!")
        self.graph.edge(*ends, headclip="false", tailclip="false", **look)

    def _parameter(self, name: str, parameter: Value) -> str:
        name = f"∂L/∂{name}" if self.numbers.gradients else name
        return f"{name} = {number(self.numbers.of_parameter(parameter))}"

    def _legend(self, largest: float) -> list[str]:
        what = "gradients, ∂L/∂w" if self.numbers.gradients else "weights"
        legend = [
            f"Edges are {what}: solid blue is positive, dashed red negative.",
            f"Width shows size, up to {number(largest)}.",
        ]
        if self.numbers.example and any(map(is_inactive, self.shown)):
            legend[1] += " A grey ReLU is inactive: z ≤ 0."
        if any(unit.neuron is None and unit.column for unit in self.shown):
            legend.append("Dotted lines lead to what the model computes outside its neurons.")
        return legend

    def _text(self, at: Point, lines: list[tuple[str, str]], **look: str) -> None:
        label = "<BR/>".join(f'<FONT COLOR="{ink}">{dot_text(line)}</FONT>' for line, ink in lines)
        look = {"shape": "plain", "pos": f"{at.x:.1f},{at.y:.1f}!"} | look
        self.graph.node(f"n{next(self._ids)}", f"<{label}>", **look)


def _elided(items: list[T], most: int) -> list[T | None]:
    """The items, with one None in place of the middle if they are too many."""
    if len(items) <= most:
        return list(items)
    return [*items[:ENDS], None, *items[-ENDS:]]


def _size(width: float, height: float) -> dict[str, str]:
    return {"fixedsize": "shape", "width": f"{width / 72:.3f}", "height": f"{height / 72:.3f}"}
