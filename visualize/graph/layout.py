"""Where boxes and wires stand.

Columns of boxes take turns with columns of wire labels. A wire runs level through each column, in
a slot of its own, and bends only between columns. So no wire crosses a box or a label. Graphviz
measures the text, and finds the order and the heights within each column.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import accumulate, pairwise
from typing import NamedTuple

from graphviz import Digraph

from visualize.graph.scene import Box, Scene, Wire
from visualize.picture import FONT, render
from visualize.text import Line

Point = tuple[float, float]  # in points, from the top left
Slot = Box | tuple[Wire, int]  # a box, or a wire's way through one column

SPACE = 12  # between neighbours in a column
LABEL_HEIGHT = 20
ARROW = 9


class Frame(NamedTuple):
    """A box's centre and size."""

    x: float
    y: float
    width: float
    height: float


def measure(lines: Iterable[Line]) -> dict[Line, float]:
    """The width of each line, in the font that this machine has."""
    distinct = list(dict.fromkeys(lines))
    page = Digraph(graph_attr={"layout": "nop"})
    page.attr("node", shape="plain", fontname=FONT, pos="0,0")
    for i, line in enumerate(distinct):
        page.node(f"n{i}", f"<{line.markup()}>")
    return {distinct[i]: frame.width for i, frame in _frames(page).items()}


def columns(scene: Scene) -> dict[Box, int]:
    """Each box's column, as near as it can be to the boxes that use it. Labels get the odd ones."""
    column: dict[Box, int] = {}
    for box in reversed(scene.boxes):
        column[box] = min((column[wire.target] for wire in box.wires_out), default=2) - 2
    for box in scene.boxes:
        if box.wires_in and not box.wires_out:
            column[box] = max(column[wire.source] for wire in box.wires_in) + 2
    first = min(column.values())
    return {box: column[box] - first for box in scene.boxes}


def count_slots(scene: Scene) -> int:
    """How many things Graphviz would have to place, which is what decides its time."""
    column = columns(scene)
    return len(column) + sum(column[wire.target] - column[wire.source] - 1 for wire in scene.wires)


class Layout:
    """`frames` for the boxes; for the wires, `paths` of cubic Bézier points, and `labels`.

    An `upright` layout runs from top to bottom. It is worked out on its side, and then turned.
    """

    def __init__(
        self,
        scene: Scene,
        sizes: Mapping[Box, Point],
        label_widths: Mapping[Wire, float],
        upright: bool = False,
    ) -> None:
        self.upright = upright
        self._column: dict[Slot, int] = dict(columns(scene).items())
        self._size: dict[Slot, Point] = {box: self.turned(*sizes[box]) for box in scene.boxes}
        routes = {wire: self._route(wire, label_widths[wire]) for wire in scene.wires}
        y = _heights(self._size, routes)
        # The height of each wire in each column that it touches.
        self._levels = {wire: [y[slot] for slot in route] for wire, route in routes.items()}
        for box in scene.boxes:
            leaving = sorted(box.wires_out, key=lambda wire: self._levels[wire][1])
            self._attach(box, y[box], box.wires_in, end=-1, beside=-2)
            self._attach(box, y[box], leaving, end=0, beside=1)
        self._space_columns()
        self.width, self.height = self.turned(
            self._lefts[-1] + self._widths[-1],
            max(y[slot] + height / 2 for slot, (_, height) in self._size.items()),
        )
        self.frames = {box: Frame(*self.turned(self._x(box), y[box]), *sizes[box]) for box in sizes}
        self.paths = {wire: [self.turned(*p) for p in self._path(wire)] for wire in scene.wires}
        self.labels = {wire: self.turned(*self._label(wire)) for wire in scene.wires}

    def turned(self, along: float, across: float) -> Point:
        return (across, along) if self.upright else (along, across)

    def _route(self, wire: Wire, label_width: float) -> list[Slot]:
        slots = [(wire, i) for i in range(self._column[wire.source] + 1, self._column[wire.target])]
        self._column.update({slot: slot[1] for slot in slots})
        self._size.update(dict.fromkeys(slots, (0, 1)))
        if label_width:
            self._size[slots[-1]] = self.turned(label_width, LABEL_HEIGHT)
        return [wire.source, *slots, wire.target]

    def _attach(self, box: Box, y: float, wires: list[Wire], end: int, beside: int) -> None:
        """Spread wires over one side of a box, in order, each as straight as it can be."""
        reach = 0 if box.kind == "constant" else self._size[box][1] / 2 - 12
        pitch = min(12, 2 * reach / max(1, len(wires) - 1))
        highest = y - reach
        for i, wire in enumerate(wires, start=1):
            lowest = y + reach - pitch * (len(wires) - i)
            self._levels[wire][end] = min(max(self._levels[wire][beside], highest), lowest)
            highest = self._levels[wire][end] + pitch

    def _space_columns(self) -> None:
        self._widths = [0.0] * (max(self._column.values()) + 1)
        for slot, i in self._column.items():
            self._widths[i] = max(self._widths[i], self._size[slot][0])
        self._gaps = [4.0] * len(self._widths)  # wider where wires climb further
        for wire, levels in self._levels.items():
            for i, (a, b) in enumerate(pairwise(levels), start=self._column[wire.source]):
                self._gaps[i] = max(self._gaps[i], min(110, 4.5 * abs(a - b) ** 0.5))
        steps = (width + gap + ARROW for width, gap in zip(self._widths, self._gaps, strict=True))
        self._lefts = [0.0, *accumulate(steps)][:-1]

    def _x(self, box: Box) -> float:
        i = self._column[box]
        inset = self._widths[i] / 2 if box.wires_in else self._widths[i] - self._size[box][0] / 2
        return self._lefts[i] + inset

    def _path(self, wire: Wire) -> list[Point]:
        levels = self._levels[wire]
        path = [(self._x(wire.source) + self._size[wire.source][0] / 2, levels[0])]
        for i, (a, b) in enumerate(pairwise(levels), start=self._column[wire.source]):
            # A straight stretch next to each box leaves room for an arrowhead.
            start = self._lefts[i] + self._widths[i] + (0 if i % 2 else ARROW)
            middle = start + self._gaps[i] / 2
            if a != b:
                path += [path[-1], (start, a), (start, a)]
                path += [(middle, a), (middle, b), (start + self._gaps[i], b)]
        end = (self._x(wire.target) - self._size[wire.target][0] / 2, levels[-1])
        return [*path, path[-1], end, end]

    def _label(self, wire: Wire) -> Point:
        """Above a level wire, or across an upright one."""
        i, lift = self._column[wire.target] - 1, 0 if self.upright else LABEL_HEIGHT / 2
        return self._lefts[i] + self._widths[i] / 2, self._levels[wire][-2] - lift


def _heights(size: Mapping[Slot, Point], routes: Mapping[Wire, list[Slot]]) -> dict[Slot, float]:
    """Graphviz keeps operands in order from left to right, so it gets the picture on its side."""
    number = {slot: i for i, slot in enumerate(size)}
    page = Digraph(graph_attr={"ordering": "in", "splines": "none", "nodesep": f"{SPACE / 72:.3f}"})
    page.attr(nslimit="20", mclimit="0.5")
    page.attr("node", shape="box", label="", fixedsize="true", height="0.1")
    for slot, i in number.items():
        page.node(f"n{i}", width=f"{size[slot][1] / 72:.4f}")
    for wire, route in routes.items():
        for a, b in pairwise(route):
            weight = 2 if isinstance(b, Box) else 4 if isinstance(a, Box) else 8
            aside = wire.source.unit is None and isinstance(b, Box)  # the main line stays straight
            page.edge(f"n{number[a]}", f"n{number[b]}", weight=str(1 if aside else weight))
    frames = _frames(page)
    top = min(frames[i].x - size[slot][1] / 2 for slot, i in number.items()) - LABEL_HEIGHT / 2
    return {slot: round(frames[i].x - top) for slot, i in number.items()}


def _frames(page: Digraph) -> dict[int, Frame]:
    rows = (row.split(" ", 6) for row in render(page.source, "plain").decode().split("\n"))
    return {
        int(row[1][1:]): Frame(*(72 * float(inches) for inches in row[2:6]))
        for row in rows
        if row[0] == "node"
    }
