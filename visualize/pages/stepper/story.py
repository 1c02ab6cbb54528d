"""What each step shows and says."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from autograd_core import Value
from autograd_core.support.display import plural
from visualize.graph.outline import Group
from visualize.graph.painting import Canvas, Element
from visualize.graph.scene import Box, Wire, ends
from visualize.graph.wording import gradient_line
from visualize.text import Line, added, factor, number, shorten, slope_formula

LONGEST_FORMULA = 70


class StoryStep(NamedTuple):
    phase: str  # "forward" or "backward"
    caption: str
    elements: list[Element]


class Story:
    """Walks through both passes, and keeps each box and wire as it looks so far."""

    def __init__(self, canvas: Canvas) -> None:
        self.canvas, self.words, self.scene = canvas, canvas.words, canvas.scene
        self.graph, self.names = self.scene.graph, self.words.names
        self._now: dict[Box | Wire, Element] = {}
        self._arrived: dict[Box, list[Wire]] = {box: [] for box in self.scene.boxes}

    def __iter__(self) -> Iterator[StoryStep]:
        yield from self._forward()
        yield from self._backward()

    def _step(self, phase: str, caption: str, lit: dict[Box | Wire, Element]) -> StoryStep:
        return StoryStep(phase, caption, list((self._now | lit).values()))

    def _box(self, box: Box, lines: list[Line], view: str, state: str = "") -> Element:
        """Empty lines keep the place of what is still to come, so that no text jumps."""
        lines = [*self.words.titles[box], *lines]
        missing = len(self.words.lines(box, "backward")) - len(lines)
        return self.canvas.box(box, lines + [Line("")] * missing, view, state)

    # ---- Forward

    def _forward(self) -> Iterator[StoryStep]:
        canvas, values = self.canvas, self.words.values
        for wire in self.scene.wires:
            self._now[wire] = canvas.wire(wire, "forward", "waiting")
        given = [box for box in self.scene.boxes if not box.wires_in]
        for box in self.scene.boxes:
            state = "waiting" if box.wires_in else ""
            self._now[box] = self._box(box, [] if state else values(box), "forward", state)
        named = [box for box in given if isinstance(box.unit, Value) or box.input_number]
        listed = _listed([f"{self.names[box]} = {values(box)[0].text}" for box in named])
        yield self._step("forward", f"The forward pass starts from {listed or 'the inputs'}.", {})
        for box in self.scene.boxes:
            if box.wires_in:
                self._now[box] = self._box(box, values(box), "forward")
                lit: dict[Box | Wire, Element] = {
                    box: self._box(box, values(box), "forward", "lit")
                }
                for wire in box.wires_in:
                    self._now[wire] = canvas.wire(wire, "forward")
                    lit[wire] = canvas.wire(wire, "forward", "lit")
                yield self._step("forward", self._computed(box), lit)

    def _computed(self, box: Box) -> str:
        node = box.unit
        if isinstance(node, Group):
            found = [line.text for line in self.words.values(box) if line.text[:2] in ("z ", "a ")]
            return f"In {self.names[box]}, the inputs give {' and '.join(found)}."
        if node is None:
            return "The forward pass runs on through the part that is not drawn."
        forms = [self.names[box]]
        if self.words.is_written_out(node):
            numbers = [number(link.seen) for link in self.graph.links(node)]
            forms += [self.words.write(node, x) for x in (self.words.operand_names(box), numbers)]
        else:
            forms.append(self.words.summary(node))
        short = [form for form in forms if len(form) <= LONGEST_FORMULA]
        return " = ".join(dict.fromkeys([*short, number(self.graph.value(node))])) + "."

    # ---- Backward

    def _backward(self) -> Iterator[StoryStep]:
        boxes = self.scene.boxes
        starts = [box for box in boxes if not any(wire.carries for wire in box.wires_out)]
        starts = [box for box in starts if self.words.gradients(box)]
        if not starts:
            yield self._step("backward", "Nothing here needs a gradient, so none flows back.", {})
            return
        for box in starts:
            self._now[box] = self._reached(box)
        if self.scene.box_of.get(self.graph.root) in starts:
            root = self.names[self.scene.box_of[self.graph.root]]
            caption = (
                f"The backward pass starts at {root}, whose slope with respect to itself is 1."
            )
        else:
            caption = f"The backward pass reaches {_listed([self.names[box] for box in starts])}."
        yield self._step("backward", caption, {box: self._reached(box, "lit") for box in starts})
        for box in reversed(boxes):
            for wire in box.wires_in:
                self._now[wire] = self.canvas.wire(wire, "backward")
                if wire.carries:
                    self._arrived[wire.source].append(wire)
                    self._now[wire.source] = self._reached(wire.source)
                    lit: dict[Box | Wire, Element] = {
                        wire: self.canvas.wire(wire, "backward", "lit"),
                        wire.source: self._reached(wire.source, "lit"),
                    }
                    yield self._step("backward", self._propagated(wire), lit)
        leaves = [box for box in boxes if box.kind == "parameter" and isinstance(box.unit, Value)]
        listed = _listed([f"grad {self.names[box]} = {self._grad(box)}" for box in leaves])
        yield self._step("backward", f"The backward pass is done{listed and ': '}{listed}.", {})

    def _grad(self, box: Box) -> str:
        assert isinstance(box.unit, Value)
        return number(self.graph.grads[box.unit])

    def _is_complete(self, box: Box) -> bool:
        return len(self._arrived[box]) == sum(wire.carries for wire in box.wires_out)

    def _so_far(self, box: Box) -> list[float]:
        return [wire.share for wire in self._arrived[box] if wire.share is not None]

    def _reached(self, box: Box, state: str = "") -> Element:
        """A box with as much of its gradient as has arrived."""
        lines, shares = self.words.values(box), self._so_far(box)
        if self._is_complete(box):
            lines += self.words.gradients(box) + self.words.warnings(box)
        elif isinstance(box.unit, Value) and shares:
            lines += [gradient_line(f"grad {number(sum(shares))}"), gradient_line("so far")]
        return self._box(box, lines, "backward" if self._is_complete(box) else "forward", state)

    def _propagated(self, wire: Wire) -> str:
        box, giver, taker = wire.source, self.names[wire.target], self.names[wire.source]
        if wire.factors is None or wire.share is None:
            label = self.words.label(wire, "backward")
            what = "the gradient" if label is None else label.text
            return f"From {giver}, the backward pass passes {what} to {taker}."
        upstream, slope = wire.factors
        said = (
            f"From {giver} back to {taker}, the local slope is {self._rule(wire)}{number(slope)}, "
            f"so {taker} gets {number(upstream)} × {factor(slope)} = {number(wire.share)}"
        )
        if not isinstance(box.unit, Value) or (count := self.graph.shares[box.unit]) == 1:
            return f"{said}."
        if self._is_complete(box):
            terms = self.words.terms(box)
            whole = added(terms) if terms and count <= 6 else f"the sum of {plural(count, 'share')}"
            return f"{said}, and its gradient is {whole} = {self._grad(box)}."
        shares = self._so_far(box)
        if len(shares) == 1:
            return f"{said}, one of its {plural(count, 'share')}."
        return f"{said}, which makes {number(sum(shares))} so far."

    def _rule(self, wire: Wire) -> str:
        """The local slope in symbols, with an equals sign, where that says more than its number."""
        node, link = wire.links[0]
        box = wire.target
        if box.unit is not node or node.op is None or node in self.graph.runs:
            return ""
        if not self.words.is_written_out(node):
            return ""
        names = self.words.by_position(node, self.words.operand_names(box))
        rule = slope_formula(node.op, link.position, names, self.names[box])
        if rule is None or rule == number(link.slope) or "…" in rule:
            return ""
        return f"{shorten(rule, LONGEST_FORMULA)} = "


def _listed(items: list[str]) -> str:
    shown = list(ends(items, 6))
    if len(shown) < len(items):
        shown.insert(-1, "…")
    return ", ".join(shown)
