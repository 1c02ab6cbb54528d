"""What is written in a scene's boxes and on its wires."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import count
from math import hypot, isnan
from typing import Any

from autograd_core import Value
from autograd_core.graph import operands
from autograd_core.op import Op
from autograd_core.support.display import plural
from nn.labels import notation
from visualize import palette
from visualize.graph.outline import Group
from visualize.graph.reading import Link
from visualize.graph.scene import Box, Scene, Wire, ends
from visualize.text import Line, added, display, factor, formula, number, shorten

BLANK = "_______"
LONGEST_LABEL = 40
LONGEST_INLINE = 11  # a longer formula is given a name, for the formulas that use it
TITLE_WIDTH = 26
MAX_TERMS = 4  # of a gradient that is written out as a sum

MARKS = {  # the sign, its colour, and the fill of the box
    "right": ("✓", palette.GREEN, palette.GREEN_FILL),
    "wrong": ("✗", palette.VERMILLION, palette.VERMILLION_FILL),
    "carried": ("(✓)", palette.INK, palette.PURPLE_FILL),
}


def gradient_line(text: str) -> Line:
    return Line(text, palette.VERMILLION)


def muted(text: str) -> Line:
    return Line(text, palette.MUTED)


def sum_lines(written: str) -> list[Line]:
    """A gradient's shares, two to a line."""
    terms = re.split(r" (?=[+−] )", f"= {written}")
    if len(written) <= 16:
        return [gradient_line(" ".join(terms))]
    return [gradient_line(" ".join(terms[i : i + 2])) for i in range(0, len(terms), 2)]


def _with_raised_exponent(op: Op, names: list[str]) -> str:
    """A formula, with s² for s^2."""
    if len(names) != 2 or op.show(["", ""]) != "^":
        return formula(op, names)
    base, exponent = names
    text = formula(op, [f"({base})" if re.fullmatch(r"\S*[⁰¹²³⁴-⁹]", base) else base, exponent])
    if not re.fullmatch("[0-9]+", exponent):
        return text
    return text.removesuffix(f"^{exponent}") + "".join("⁰¹²³⁴⁵⁶⁷⁸⁹"[int(d)] for d in exponent)


class Wording:
    """The words for a scene. `report`, from `check_by_hand`, adds a student's marks."""

    def __init__(self, scene: Scene, report: Any = None) -> None:
        self.scene, self.graph, self.report = scene, scene.graph, report
        self.marked: dict[Value, str] = {}
        if report is not None:
            self.marked = {report.nodes[label]: label for label in report.marks}
        self.names: dict[Box, str] = {}
        self.titles: dict[Box, list[Line]] = {}
        taken = {display(unit.label) for unit in scene.box_of if isinstance(unit, Value)}
        unused = (name for i in count(1) if (name := notation("v", None, i)) not in taken)
        for box in scene.boxes:
            self.names[box], title = self._name_and_title(box, unused)
            plain = box.kind in ("gap", "repeats")
            self.titles[box] = [muted(t) if plain else Line(t, bold=True) for t in _wrap(title)]

    # ---- Names and formulas

    def operand_names(self, box: Box) -> list[str]:
        """A name for each link of the box's node."""
        assert isinstance(box.unit, Value)
        drawn = {
            id(link): self.names[wire.source]
            for wire in box.wires_in
            for _, link in wire.links
            if isinstance(wire.source.unit, Value) or wire.source.input_number
        }
        return [drawn.get(id(link)) or _far_name(link) for link in self.graph.links(box.unit)]

    def by_position(self, node: Value, names: Sequence[str]) -> list[str]:
        """`names`, one for each link, rearranged as the node's operation takes them."""
        found = {
            link.position: name for link, name in zip(self.graph.links(node), names, strict=True)
        }
        return [found.get(position, "…") for position in range(len(operands(node)))]

    def is_written_out(self, node: Value) -> bool:
        return node not in self.scene.outline.skipped and len(self.graph.links(node)) <= 2000

    def summary(self, node: Value) -> str:
        """What stands for a formula that is not written out."""
        what = "sum" if node in self.graph.runs else node.op
        return f"{what} of {len(self.graph.links(node)):,} values"

    def write(self, node: Value, names: Sequence[str]) -> str:
        """The node's formula, on one name for each link."""
        assert node.op is not None
        if node not in self.graph.runs:
            return _with_raised_exponent(node.op, self.by_position(node, names))
        first = formula(node.op, [names[0], ""]).removesuffix(node.op.show(["", ""]))
        return first + "".join(formula(node.op, ["", name]) for name in names[1:])

    def _name_and_title(self, box: Box, unused: Iterator[str]) -> tuple[str, str]:
        unit = box.unit
        if isinstance(unit, Group):
            return _group_name(unit), _group_title(unit)
        if unit is None:
            title = _extra_title(box)
            return title if box.input_number else "what is not drawn", title
        name = short_label(unit)
        if unit.op is None:
            name = name or next(unused)
            return name, name
        if self.is_written_out(unit):
            written = self.write(unit, self.operand_names(box))
        else:
            written = self.summary(unit)
        if not name and len(written) <= LONGEST_INLINE and len(box.wires_out) == 1:
            return written, written
        name = name or ("out" if unit is self.graph.root else next(unused))
        return name, f"{name} = {written}"

    # ---- Boxes

    def lines(self, box: Box, view: str) -> list[Line]:
        """All that a box says in a view."""
        lines = [*self.titles[box], *self.values(box)]
        if view != "forward":
            lines += self.gradients(box, blank=view == "worksheet")
        return lines + (self.warnings(box) if view == "backward" else []) + self._marks(box)

    def value(self, box: Box) -> float:
        """The number of a box with one Value, as the forward pass saw it."""
        assert isinstance(box.unit, Value)
        if box.unit.op is None and box.wires_out and box.links:
            return box.links[0].seen
        return self.graph.value(box.unit)

    def values(self, box: Box) -> list[Line]:
        unit = box.unit
        if isinstance(unit, Value):
            seen, now = self.value(box), self.graph.value(unit)
            lines = [Line(number(seen))]
            if seen != now and not isnan(seen):
                lines.append(muted(f".data is now {number(now)}"))
        elif isinstance(unit, Group):
            named = (("z", unit.zs), ("a", unit.outputs))
            lines = [Line(_spread(s, [v.data for v in vs])) for s, vs in named if vs]
            if unit.is_layer:
                lines.insert(0, muted(plural(len(unit.parameters), "parameter")))
        elif box.kind in ("data", "constant"):
            seen_all = [number(link.seen) for link in ends(box.links, 4)]
            if len(box.links) > 4:
                seen_all.insert(-1, "…")
            lines = [Line(", ".join(seen_all))]
        else:
            lines = []
        if box is self.scene.holding(bad := self.graph.first_bad_value) and bad is not None:
            lines.append(Line(f"first {trouble(self.graph.value(bad))}", bold=True))
        return lines

    def terms(self, box: Box) -> list[float] | None:
        """The shares that add up to a Value's gradient, if every one has a wire of its own."""
        shares = [wire.share for wire in box.wires_out if wire.share is not None]
        whole = isinstance(box.unit, Value) and len(shares) == self.graph.shares[box.unit]
        return shares if whole else None

    def gradients(self, box: Box, blank: bool = False) -> list[Line]:
        unit, grads = box.unit, self.graph.grads
        if isinstance(unit, Group):
            if unit.is_layer:
                found = [
                    ("‖δ‖ =", hypot(*(grads[z] for z in unit.zs))),
                    ("‖grad W, b‖ =", hypot(*(grads[p] for p in unit.parameters))),
                ]
            else:
                found = [
                    *(("grad a =", grads[a]) for a in unit.outputs),
                    ("δ =", grads[unit.zs[0]]),
                ]
            return [gradient_line(f"{what} {BLANK if blank else number(x)}") for what, x in found]
        if unit is None or not unit.requires_grad:
            return []
        blank = blank and unit is not self.graph.root
        lines = [gradient_line(f"grad {BLANK if blank else number(grads[unit])}")]
        shares, terms = self.graph.shares[unit], self.terms(box)
        if shares > 1 and terms is not None and shares <= MAX_TERMS:
            lines += sum_lines(" + ".join([BLANK[:4]] * shares) if blank else added(terms))
        elif shares > 1:
            lines.append(gradient_line(f"sum of {shares:,} shares"))
        return lines

    def is_stale(self, box: Box) -> bool:
        unit = box.unit
        leaves = [] if unit is None else unit.parameters if isinstance(unit, Group) else [unit]
        return any(map(self.graph.is_stale, leaves))

    def warnings(self, box: Box) -> list[Line]:
        found = []
        if self.is_stale(box):
            stored = f"is {number(box.unit.grad)}" if isinstance(box.unit, Value) else "differs"
            found.append(f"but .grad {stored}")
        if box is self.scene.holding(bad := self.graph.first_bad_grad) and bad is not None:
            found.append(f"first {trouble(self.graph.grads[bad])}")
        return [Line(text, bold=True) for text in found]

    def mark(self, box: Box) -> str | None:
        label = self.marked.get(box.unit) if isinstance(box.unit, Value) else None
        return None if label is None else str(self.report.marks[label])

    def _marks(self, box: Box) -> list[Line]:
        if (mark := self.mark(box)) is None or not isinstance(box.unit, Value):
            return []
        sign, colour, _ = MARKS[mark]
        answer = number(self.report.answers[self.marked[box.unit]])
        return [Line(f"{sign} {answer} {mark}", colour, bold=True)]

    # ---- Wires

    def label(self, wire: Wire, view: str) -> Line | None:
        if view == "forward" or not wire.carries or not wire.links:
            return None
        if wire.factors is None:
            sources = {link.source for _, link in wire.links}
            return gradient_line(plural(len(sources), "gradient"))
        upstream, slope = wire.factors
        text = "(       ) × (       )"
        if view == "backward":
            text = f"{number(upstream)} × {factor(slope)}"
        return gradient_line(text)


def short_label(node: Value) -> str:
    return shorten(display(node.label), LONGEST_LABEL)


def _far_name(link: Link) -> str:
    return number(link.seen) if link.source is None else short_label(link.source) or "…"


def _extra_title(box: Box) -> str:
    n = len(box.links)
    if box.kind == "repeats":
        return f"{n:,} more like it"
    if box.kind == "gap":
        return "… left out …" if box.wires_in or n == 1 else f"… {n:,} operands …"
    if box.kind == "data":
        return notation("x", None, box.input_number) if box.input_number else plural(n, "input")
    return ""


def _group_name(group: Group) -> str:
    layer, index = group.place.layer, group.place.index
    of_layer = f"layer {layer.number}" if layer and layer.number else ""
    if group.is_layer:
        return of_layer or "layer"
    return " of ".join(filter(None, [f"neuron {index or ''}".strip(), of_layer]))


def _group_title(group: Group) -> str:
    layer = group.place.layer
    if not group.is_layer or layer is None:
        return _group_name(group)
    return f"{_group_name(group)}: {layer.size} × {shorten(layer.activation, LONGEST_LABEL)}"


def _spread(symbol: str, xs: list[float]) -> str:
    if len(xs) == 1:
        return f"{symbol} = {number(xs[0])}"
    if any(map(isnan, xs)):
        return f"{symbol} holds NaN"
    return f"{symbol} from {number(min(xs))} to {number(max(xs))}"


def trouble(x: float) -> str:
    return "NaN" if isnan(x) else "infinity"


def _wrap(title: str) -> list[str]:
    """At most three lines, broken between terms. A longer formula loses its middle."""
    terms = re.split(r"(?= [+−] )|(?<=, )", title) if " = " in title else [title]
    lines = [""]
    for term in terms:
        if lines[-1] and _length(lines[-1] + term) > TITLE_WIDTH:
            lines.append("")
        lines[-1] += term
    if len(lines) > 3 and terms[0].endswith(", ") and "(" in terms[0]:
        return [f"{terms[0].partition('(')[0]}(…)"]  # a call, whose operands the wires show
    if len(lines) > 3:
        lines[2:] = [f"… {terms[-1].strip()}"]
    return [shorten(line.strip(), 2 * LONGEST_LABEL) for line in lines if line]


def _length(text: str) -> float:
    """About how many letters wide a text is: indices are narrow."""
    return len(text) - 0.4 * len(re.findall("[⁰-₉¹²³]", text))
