"""What is written in a scene's boxes and on its wires."""

from __future__ import annotations

import re
from collections.abc import Sequence
from math import hypot, isnan
from typing import Any

from autograd_core import Value
from autograd_core.support.display import plural
from visualize import palette
from visualize.formulas.equations import rounded, signed_sum, signs, with_numbers
from visualize.formulas.tree import product_of, symbol
from visualize.formulas.writing import write
from visualize.graph.naming import Naming
from visualize.graph.outline import Group
from visualize.graph.scene import Box, Scene, Wire, ends
from visualize.text import LONGEST_LABEL, Line, number, shorten, typed

BLANK = "_______"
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


def sum_lines(terms: Sequence[str]) -> list[Line]:
    """A gradient's shares, two to a line."""
    step = len(terms) if len(" ".join(terms)) <= 18 else 2
    return [gradient_line(" ".join(terms[i : i + step])) for i in range(0, len(terms), step)]


def shares_written(shares: Sequence[float], gradient: float) -> list[str]:
    """The terms of "= 57 + 57", to follow the gradient that they add up to."""
    if (numbers := with_numbers(signed_sum(shares), gradient)) is None:
        return [f"sum of {len(shares)} shares"]
    first, *others = write.terms(numbers)
    return [f"{signs([numbers, rounded(gradient)])[0]} {first}", *others]


class Wording(Naming):
    """The words for a scene. `report`, from `check_by_hand`, adds a student's marks."""

    def __init__(self, scene: Scene, report: Any = None) -> None:
        super().__init__(scene, {})
        self.report = report
        self.marked: dict[Value, str] = {}
        if report is not None:
            self.marked = {report.nodes[label]: label for label in report.marks}
        self.titles = {box: self._title(box, self.headings[box]) for box in scene.boxes}

    def _title(self, box: Box, heading: str) -> list[Line]:
        plain = box.kind in ("gap", "repeats")
        return [muted(text) if plain else Line(text, bold=True) for text in _wrap(heading)]

    def operand_names(self, box: Box) -> list[str]:
        return [write(self._operand(link)) for link in self.graph.links(box.unit)]

    def by_position(self, node: Value, names: Sequence[str]) -> list[str]:
        found = {k.position: name for k, name in zip(self.graph.links(node), names, strict=True)}
        return [found.get(position, "…") for position in range(len(node.args))]

    def write(self, node: Value, names: Sequence[str]) -> str:
        return write(self.formula(node, [symbol(name) for name in names]))

    summary = Naming._summary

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
            lines = [Line(self.number(seen))]
            if seen != now and not isnan(seen):
                lines.append(muted(f".data is now {typed(now)}"))
        elif isinstance(unit, Group):
            named = (("z", unit.zs), ("a", unit.outputs))
            lines = [Line(_spread(s, [v.data for v in vs])) for s, vs in named if vs]
            if unit.is_layer:
                lines.insert(0, muted(plural(len(unit.parameters), "parameter")))
        elif box.kind in ("data", "constant"):
            seen_all = [self.number(link.seen) for link in ends(box.links, 4)]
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
        lines = [gradient_line(f"grad {BLANK if blank else self.number(grads[unit])}")]
        shares, terms = self.graph.shares[unit], self.terms(box)
        if shares > 1 and terms is not None and shares <= MAX_TERMS:
            blanks = [f"{'+' if i else '='} {BLANK[:4]}" for i in range(shares)]
            lines += sum_lines(blanks if blank else shares_written(terms, grads[unit]))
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
            text = write(product_of([self._numeral(upstream), self._numeral(slope)], " × "))
        return gradient_line(text)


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
