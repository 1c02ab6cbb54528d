"""Where boxes and wires stand.

Columns of boxes take turns with columns of wire labels. A wire runs level through each column, in
a slot of its own, and bends only between columns. So no wire crosses a box or a label. Graphviz
measures the text, and finds the order and the heights within each column.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

from graphviz import Digraph

from visualize.graphs.scene import Box, Scene, Wire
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
    """`frames` for the boxes; for the wires, `paths` of cubic Bézier points, and `labels`."""

    def __init__(
        self, scene: Scene, sizes: Mapping[Box, Point], label_widths: Mapping[Wire, float]
    ) -> None:
        column: dict[Slot, int] = dict(columns(scene).items())
        size: dict[Slot, Point] = dict(sizes.items())
        routes: dict[Wire, list[Slot]] = {}
        for wire in scene.wires:
            slots = [(wire, i) for i in range(column[wire.source] + 1, column[wire.target])]
            column.update({slot: slot[1] for slot in slots})
            size.update(dict.fromkeys(slots, (0, 1)))
            if label_widths[wire]:
                size[slots[-1]] = (label_widths[wire], LABEL_HEIGHT)
            routes[wire] = [wire.source, *slots, wire.target]

        y = _heights(size, routes)
        self.height = max(y[slot] + size[slot][1] / 2 for slot in size)
        levels = {wire: [y[slot] for slot in route] for wire, route in routes.items()}
        for box in scene.boxes:
            leaving = sorted(box.wires_out, key=lambda wire: levels[wire][1])
            for wires, end in ((box.wires_in, -1), (leaving, 0)):
                pitch = min(14, (sizes[box][1] - 18) / max(1, len(wires) - 1))
                for i, wire in enumerate(wires):
                    levels[wire][end] += pitch * (i - (len(wires) - 1) / 2)

        widths = [0.0] * (max(column.values()) + 1)
        for slot, i in column.items():
            widths[i] = max(widths[i], size[slot][0])
        gaps = [14.0] * len(widths)  # wider where wires climb further
        for wire, level in levels.items():
            for i, (a, b) in enumerate(pairwise(level), start=column[wire.source]):
                gaps[i] = max(gaps[i], min(110, 5.5 * abs(a - b) ** 0.5))
        lefts = [0.0]
        for i, width in enumerate(widths):
            lefts.append(lefts[-1] + width + gaps[i] + ARROW)
        self.width = lefts[-2] + widths[-1]

        self.frames: dict[Box, Frame] = {}
        for box in scene.boxes:
            (width, height), i = sizes[box], column[box]
            inset = widths[i] / 2 if box.wires_in else widths[i] - width / 2
            self.frames[box] = Frame(lefts[i] + inset, y[box], width, height)

        self.paths: dict[Wire, list[Point]] = {}
        self.labels: dict[Wire, Point] = {}
        for wire, level in levels.items():
            source, target = self.frames[wire.source], self.frames[wire.target]
            path = [(source.x + source.width / 2, level[0])]
            for i, (a, b) in enumerate(pairwise(level), start=column[wire.source]):
                # A straight stretch next to each box leaves room for an arrowhead.
                start = lefts[i] + widths[i] + (0 if i % 2 else ARROW)
                middle = start + gaps[i] / 2
                path += [path[-1], (start, a), (start, a)]
                path += [(middle, a), (middle, b), (start + gaps[i], b)]
            end = (target.x - target.width / 2, level[-1])
            self.paths[wire] = [*path, path[-1], end, end]
            i = column[wire.target] - 1
            self.labels[wire] = (lefts[i] + widths[i] / 2, level[-2] - LABEL_HEIGHT / 2)


def _heights(size: Mapping[Slot, Point], routes: Mapping[Wire, list[Slot]]) -> dict[Slot, float]:
    """Graphviz keeps operands in order from left to right, so it gets the picture on its side."""
    number = {slot: i for i, slot in enumerate(size)}
    page = Digraph(graph_attr={"ordering": "in", "splines": "none", "nodesep": f"{SPACE / 72:.3f}"})
    page.attr(nslimit="20", mclimit="0.5")
    page.attr("node", shape="box", label="", fixedsize="true", height="0.1")
    for slot, i in number.items():
        page.node(f"n{i}", width=f"{size[slot][1] / 72:.4f}")
    for route in routes.values():
        for a, b in pairwise(route):
            weight = 1 if isinstance(b, Box) else 2 if isinstance(a, Box) else 8
            page.edge(f"n{number[a]}", f"n{number[b]}", weight=str(weight))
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
