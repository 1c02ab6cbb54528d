"""A scene as DOT. Every box and wire is pinned, so that all views share one layout."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from math import isfinite

from graphviz import Digraph

from autograd_core.support.display import plural
from visualize import palette
from visualize.graph.layout import ARROW, Layout, Point, measure
from visualize.graph.notes import notes
from visualize.graph.scene import Box, Wire
from visualize.graph.wording import MARKS, Wording
from visualize.picture import FONT, Picture
from visualize.text import Line

VIEWS = ("forward", "backward", "worksheet")
LINE_HEIGHT = 17
MARGIN = 14
LONGEST_SIDE = 2000  # points, when the level is "auto"
NARROWEST = 420  # leaves room for the notes below a small graph

LOOKS = {  # shape, style, border, fill, width of the border
    "parameter": ("box", "filled,rounded", palette.BLUE, palette.BLUE_FILL, 1.8),
    "data": ("note", "filled", palette.MUTED, palette.GREY_FILL, 1),
    "constant": ("ellipse", "filled", palette.MUTED, palette.BACKGROUND, 1),
    "operation": ("box", "filled", palette.INK, palette.BACKGROUND, 1),
    "group": ("box3d", "filled", palette.BLUE, palette.BLUE_FILL, 1.2),
    "repeats": ("box", "filled,dashed", palette.MUTED, palette.BACKGROUND, 1),
    "gap": ("box", "filled,dashed", palette.MUTED, palette.BACKGROUND, 1),
}

# A node's name, or an edge's two ends, and its attributes.
Element = tuple[tuple[str, ...], tuple[tuple[str, str], ...]]


class Diagram:
    """A scene laid out with room for the words of every view.

    If it is too long for a page and `may_turn`, it runs from top to bottom where that would fit.
    """

    def __init__(self, words: Wording, may_turn: bool = True) -> None:
        self.words, self.scene = words, words.scene
        boxes, wires = self.scene.boxes, self.scene.wires
        texts = {box: [words.lines(box, view) for view in VIEWS] for box in boxes}
        labels = {wire: [x for view in VIEWS if (x := words.label(wire, view))] for wire in wires}
        every = [lines for views in texts.values() for lines in views] + list(labels.values())
        width = measure(line for lines in every for line in lines)
        sizes = {box: _size(box, views, width) for box, views in texts.items()}
        label_widths = {
            wire: max((1.04 * width[line] for line in labels[wire]), default=0) for wire in wires
        }
        self.layout = Layout(self.scene, sizes, label_widths)
        if may_turn and self.layout.width + 2 * MARGIN > LONGEST_SIDE:
            upright = Layout(self.scene, sizes, label_widths, upright=True)
            if max(upright.width, upright.height) < LONGEST_SIDE:
                self.layout = upright
        self.width = max(self.layout.width, NARROWEST)
        self.height = self.layout.height
        self._ids = {box: f"n{i}" for i, box in enumerate(boxes)}
        shares = [abs(wire.share) for wire in wires if wire.share and isfinite(wire.share)]
        self._largest_share = max(shares, default=1.0)
        self._notes = dict(zip(VIEWS, self.wrap([notes(words, v) for v in VIEWS]), strict=True))
        self._note_rows = max(map(len, self._notes.values()))

    @property
    def size(self) -> Point:
        """The width and height of a picture."""
        return self.width + 2 * MARGIN, self.height + _below(self._note_rows) + 2 * MARGIN

    def picture(self, view: str) -> Picture:
        words, scene = self.words, self.scene
        elements = [self.page(self._notes[view], self._note_rows)]
        elements += [self.wire(wire, view) for wire in scene.wires]
        elements += [self.box(box, words.lines(box, view), view) for box in scene.boxes]
        rows = [
            "  " + "; ".join(line.text for line in words.lines(box, view))
            for box in scene.boxes
            if box.unit is not None
        ]
        if len(rows) > 40:
            rows[20:-20] = [f"  … {plural(len(rows) - 40, 'row')} more"]
        title = f"{view.capitalize()} view of {words.names[scene.boxes[-1]]}"
        if scene.focus is not None and (box := scene.holding(scene.focus)):
            title = f"{view.capitalize()} view around {words.names[box]}"
        return Picture(source(elements), "\n".join([title, *rows, *notes(words, view)[1:]]))

    def wrap(self, captions: Sequence[Sequence[str]]) -> list[list[str]]:
        """Each caption's sentences, broken into rows that fit across the picture."""
        width = measure(Line(text) for caption in captions for text in caption)

        def rows(text: str) -> list[str]:
            letters = len(text) * self.width / max(1, width[Line(text)])
            return textwrap.wrap(text, max(20, int(0.88 * letters)), break_on_hyphens=False)

        return [[row for text in caption for row in rows(text)] for caption in captions]

    def page(self, caption: Sequence[str], rows: int, colour: str = palette.MUTED) -> Element:
        """The whole sheet, with room for `rows` of caption at its foot."""
        lines = [Line(text, colour) for text in (*caption, *[""] * (rows - len(caption)))]
        height = self.height + _below(rows)
        return _element(
            ["page"],
            label=_table(lines),
            labelloc="b",
            shape="none",
            fixedsize="false",
            **self._placed((self.layout.width / 2, height / 2), self.width, height),
            **{"class": "caption"},
        )

    def box(self, box: Box, lines: Sequence[Line], view: str, state: str = "") -> Element:
        """A box with these lines. Its `state` can be "lit", or "waiting" for its turn."""
        shape, style, border, fill, pen = LOOKS[box.kind]
        scene, graph = self.scene, self.scene.graph
        if box is scene.holding(graph.root) and box.kind == "operation":
            border, fill, pen = palette.ORANGE, palette.ORANGE_FILL, 1.8
        if box is scene.holding(scene.focus):
            pen = 3
        bad_grad = graph.first_bad_grad if view == "backward" else None
        if box in (scene.holding(graph.first_bad_value), scene.holding(bad_grad)):
            border, fill, pen = palette.VERMILLION, palette.VERMILLION_FILL, 3
        if mark := self.words.mark(box):
            fill = MARKS[mark][2]
        if state == "lit":
            border, pen = palette.ORANGE, 4
        elif state == "waiting":
            border, fill, pen = palette.FAINT, palette.BACKGROUND, 1
            lines = [line._replace(colour=palette.MUTED) for line in lines]
        x, y, width, height = self.layout.frames[box]
        return _element(
            [self._ids[box]],
            label=_table(lines),
            shape=shape,
            style=style,
            color=border,
            fillcolor=fill,
            penwidth=str(pen),
            **self._placed((x, y), width, height),
            **{"class": f"{box.kind} {state}".strip()},
        )

    def wire(self, wire: Wire, view: str, state: str = "") -> Element:
        """A wire in a view. Its `state` is as a box's."""
        path, (dx, dy) = list(self.layout.paths[wire]), self.layout.turned(ARROW, 0)
        colour, pen, style, arrow, tip = palette.FAINT, 1.0, "solid", "none", ""
        if view == "forward":
            colour, pen, arrow, tip = palette.MUTED, 1.2, "forward", f"e,{self._at(path[-1])} "
            path[-2:] = [(path[-1][0] - dx, path[-1][1] - dy)] * 2
        elif wire.carries:
            colour, pen, arrow, tip = palette.VERMILLION, 1.4, "back", f"s,{self._at(path[0])} "
            path[:2] = [(path[0][0] + dx, path[0][1] + dy)] * 2
            if view == "backward" and wire.share is not None and isfinite(wire.share):
                pen = 1 + 1.6 * (abs(wire.share) / self._largest_share) ** 0.5
                style = "solid" if wire.share else "dashed"
        if state == "lit":
            colour, pen = palette.ORANGE, 3.6
        elif state == "waiting":
            colour = palette.FAINT
        labelled = {}
        if line := self.words.label(wire, view):
            line = line._replace(colour=palette.INK) if state == "lit" else line
            behind = f' BGCOLOR="{palette.BACKGROUND}"' if self.layout.upright else ""
            labelled = {"label": _table([line], behind), "lp": self._at(self.layout.labels[wire])}
        return _element(
            [self._ids[wire.source], self._ids[wire.target]],
            **labelled,
            **({"class": state} if state else {}),
            dir=arrow,
            color=colour,
            penwidth=f"{pen:.1f}",
            style=style,
            pos=tip + " ".join(map(self._at, path)),
        )

    def _at(self, point: Point) -> str:
        return f"{point[0]:.1f},{self.height - point[1]:.1f}"

    def _placed(self, centre: Point, width: float, height: float) -> dict[str, str]:
        return {
            "pos": self._at(centre),
            "width": f"{width / 72:.3f}",
            "height": f"{height / 72:.3f}",
        }


Canvas = Diagram


def source(elements: Iterable[Element]) -> str:
    """The DOT of a picture. `layout=nop2` tells Graphviz that everything has its place."""
    page = Digraph()
    page.attr(layout="nop2", bgcolor=palette.BACKGROUND, pad=f"{MARGIN / 72:.3f}")
    page.attr(outputorder="edgesfirst")
    page.attr("node", fontname=FONT, fixedsize="shape", margin="0")
    page.attr("edge", fontname=FONT, arrowsize="0.75")
    for names, attributes in elements:
        (page.node if len(names) == 1 else page.edge)(*names, **dict(attributes))
    return str(page.source)


def _element(names: Sequence[str], **attributes: str) -> Element:
    return tuple(names), tuple(attributes.items())


def _table(lines: Sequence[Line], options: str = "") -> str:
    rows = "".join(f'<TR><TD HEIGHT="{LINE_HEIGHT}">{x.markup()}</TD></TR>' for x in lines)
    if not rows:
        return ""
    return f'<<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="0"{options}>{rows}</TABLE>>'


def _below(rows: int) -> float:
    return rows * LINE_HEIGHT + (14 if rows else 0)


def _size(box: Box, views: Sequence[Sequence[Line]], width: Mapping[Line, float]) -> Point:
    # A browser's fonts can run a little wider than the ones that Graphviz measured.
    text = 1.04 * max(width[line] for lines in views for line in lines)
    padding = 0.15 * text + 20 if box.kind == "constant" else 20 if box.kind == "group" else 16
    return max(40, text + padding), LINE_HEIGHT * max(map(len, views)) + 12
