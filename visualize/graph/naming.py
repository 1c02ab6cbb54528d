"""The name and the formula of each box, and the formula of each wire's slope."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count

from autograd_core import Value
from autograd_core import operations as ops
from autograd_core.functions import softmax_output
from nn.labels import notation
from visualize.formulas.equations import concluded, equation, is_rounded, with_numbers
from visualize.formulas.numbers import Numbers
from visualize.formulas.rules import definition, saturated, slope_rule
from visualize.formulas.tree import Formula, constant, negative, numeral, product_of, sum_of, symbol
from visualize.formulas.writing import write
from visualize.graph.groups import Group
from visualize.graph.reading import Link
from visualize.graph.scene import Box, Scene, Wire
from visualize.graph.titles import extra_heading, group_heading, group_name
from visualize.text import display, short_name

LONGEST_INLINE = 11  # a longer formula is given a name, for the formulas that use it
LONGEST_FORMULA = 70  # in a caption
SHORT_RULE = 16  # on an arrow
MAX_OPERANDS = 2000  # in a formula that is written out
MAX_CHECKED = 12  # operands of a box that a reader might check on a calculator
MAX_TERMS = 4  # of a gradient that is written out as a sum
UNNAMED = "…"
_STAND_IN = "\0"  # starts the name of an inline formula, as it starts no label that is shown


class Naming:
    """`names` and `headings` for the boxes."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.graph = scene, scene.graph
        by_hand = scene.outline.level != "layer" and self.graph.sheet
        self.given = by_hand.names if by_hand else {}
        self.names: dict[Box, str] = {}
        self.headings: dict[Box, str] = {}
        self.inline: dict[Box, Formula] = {}  # a short formula stands for itself, with no name
        self._sources = {id(link): wire.source for wire in scene.wires for _, link in wire.links}
        self._rules: dict[Wire, Formula | None] = {}
        self._saturated = saturated([b.unit for b in scene.boxes if isinstance(b.unit, Value)])
        self._name_boxes(LONGEST_INLINE)
        if self._skips_a_number():
            self.inline.clear()
            self._name_boxes(longest_inline=0)

    @cached_property
    def numbers(self) -> Numbers:
        """With the figures that each box, slope and gradient needs to follow from the others."""
        links = (link for wire in self.scene.wires for _, link in wire.links)
        given = (k.seen for k in links if k.source is None or k.source.op is None)
        numbers = Numbers(given, self.graph.figures)
        numbers.refine([pair for box in self.scene.boxes for pair in self._equations(box)])
        return numbers

    def number(self, x: float) -> str:
        """`x` as it is written everywhere in this picture."""
        return self.numbers.text(x)

    def terms(self, box: Box) -> list[float] | None:
        """The shares that add up to a Value's gradient, if every one has a wire of its own."""
        shares = [wire.share for wire in box.wires_out if wire.share is not None]
        whole = isinstance(box.unit, Value) and len(shares) == self.graph.shares[box.unit]
        return shares if whole else None

    def in_numbers(self, node: Value) -> Formula:
        links = self.graph.links(node)
        return self.formula(
            node, [numeral(k.seen)._replace(is_inexact=k.source in self._saturated) for k in links]
        )

    def _equations(self, box: Box) -> Iterator[tuple[Formula, float]]:
        """What a reader may work out at a box, each with its result."""
        node = box.unit
        if not isinstance(node, Value):
            return
        if 1 < len(self.terms(box) or ()) <= MAX_TERMS:
            pairs = (wire.factors for wire in box.wires_out if wire.factors)
            yield sum_of([product_of(list(map(numeral, x))) for x in pairs]), self.graph.grads[node]
        if node.op is None or not self.is_written_out(node):
            return
        yield self.in_numbers(node), self.graph.value(node)
        if len(box.wires_in) <= MAX_CHECKED:
            for wire in box.wires_in:
                if wire.factors and (rule := self._rule(*wire.links[0])):
                    yield rule, wire.factors[1]

    def computed(self, box: Box) -> str:
        """How an operation's box gets its value: "a = σ(z) = σ(−0.75) ≈ 0.321"."""
        node = box.unit
        assert isinstance(node, Value)
        value = self.graph.value(node)
        formula = Formula("words", text=self._summary(node), value=value)
        sides: list[Formula | None] = [formula]
        if self.is_written_out(node):
            formula = self.numbers.put_into(self.in_numbers(node))
            sides = [self.formula(node), with_numbers(formula, value, self.number(value))]
        short = [side for side in sides if side and len(write(side)) <= LONGEST_FORMULA]
        return concluded([self._symbol(box, value), *short], formula, self.numbers.numeral(value))

    def slope(self, wire: Wire) -> str:
        """A wire's local slope, in symbols if it has any: "a(1 − a) ≈ 0.218"."""
        return equation(self.slope_formula(wire), self.numbers.result(wire.links[0][1].slope))

    def slope_formula(self, wire: Wire) -> Formula | None:
        if wire not in self._rules:
            self._rules[wire] = self._slope_formula(*wire.links[0])
        return self._rules[wire]

    def shortest_slope(self, wire: Wire) -> Formula | None:
        """The slope's formula, or if that is long, its form for a target of 0 or 1: −1/a."""
        rule = self.slope_formula(wire)
        if rule is None or len(write(rule)) <= SHORT_RULE:
            return rule
        return self._slope_formula(*wire.links[0], given=(0, 1)) or rule

    def formula(self, node: Value, operands: Sequence[Formula] | None = None) -> Formula:
        """The node's formula, on its operands' names or on one formula for each of its links."""
        assert node.op is not None
        links = self.graph.links(node)
        operands = operands or [self._operand(link) for link in links]
        if node in self.graph.runs:
            first, *others = operands
            return sum_of([first, *(map(negative, others) if node.op is ops.sub else others)])
        at = {link.position: operand for link, operand in zip(links, operands, strict=True)}

        def operand(i: int) -> Formula:
            return at.get(i) or self._unlinked(node, i)

        return definition(node.op, len(node.args), operand, self.graph.value(node))

    def heading_on_sheet(self, node: Value, names: Mapping[Value, str]) -> str:
        """The node's heading with these `names`, in which no formula stands for a box."""

        def named(v: Value, x: float) -> Formula:
            return symbol(short_name(names[v]), x)

        name = named(node, node.out).text
        if node.op is None or not self.is_written_out(node):
            return f"{name} = {self._summary(node)}" if node.op else name
        operands = [
            named(k.source, k.seen) if k.source in self.scene.box_of else self._operand(k)
            for k in self.graph.links(node)
        ]
        formula = self.formula(node, operands)
        return f"{name} {equals_sign(formula)} {write(formula)}"

    def is_written_out(self, node: Value) -> bool:
        """Not if it has too many operands, or a row of them that have no names."""
        outline, links = self.scene.outline, self.graph.links(node)
        if node in outline.skipped or len(links) > MAX_OPERANDS:
            return False
        grouped = (k.source for k in links if k.source in outline.groups)
        return sum(not v.tag for v in grouped if v is not None) < 2

    def _summary(self, node: Value) -> str:
        """What stands for a formula that is not written out."""
        what = "sum" if node in self.graph.runs else str(node.op).partition("_of_")[0]
        return f"{what} of {len(self.graph.links(node)):,} values"

    def _slope_formula(
        self, node: Value, link: Link, given: Sequence[float] = ()
    ) -> Formula | None:
        """Simplified before the operands' own formulas are put in: 2(−x), and not −2x."""
        stands_for = {_STAND_IN + self.names[box]: x for box, x in self.inline.items()}

        def opened(part: Formula) -> Formula:
            found = stands_for.get(part.text)
            return found or part._replace(parts=tuple(map(opened, part.parts)))

        rule = self._rule(node, link, given)
        if rule is None or any(part.text == UNNAMED for part in rule.walk()):
            return None
        rule = opened(rule)
        return rule if len(write(rule)) <= LONGEST_FORMULA else None

    def _rule(self, node: Value, link: Link, given: Sequence[float] = ()) -> Formula | None:
        if node in self.graph.runs or not self.is_written_out(node):
            return None
        at = {k.position: k for k in self.graph.links(node)}

        def closed(v: Value | None, x: float) -> Formula | None:
            box = self.scene.box_of.get(v) if v is not None else None
            return symbol(_STAND_IN + self.names[box], x) if box in self.inline else None

        def operand(i: int) -> Formula:
            parent = node.parents[i]
            if parent is not None and not parent.requires_grad and node.args[i] in given:
                return constant(node.args[i])
            if i not in at:
                return self._unlinked(node, i)
            return closed(at[i].source, at[i].seen) or self._operand(at[i])

        value = self.graph.value(node)
        out = closed(node, value) or self._named(node, value)
        return slope_rule(node, link.position, link.slope, operand, out)

    def _operand(self, link: Link) -> Formula:
        if link.source is not None:
            return self._named(link.source, link.seen)
        box = self._sources.get(id(link))
        return self._symbol(box, link.seen) if box and box.input_number else constant(link.seen)

    def _unlinked(self, node: Value, position: int) -> Formula:
        """An operand that has no wire, as when a loss goes round its probability."""
        parent, seen = node.parents[position], node.args[position]
        if parent is None:
            return constant(seen)
        if parent.op is ops.sigmoid and parent not in self.graph.sources:
            return self.formula(parent)
        return self._named(parent, seen)

    def _named(self, node: Value, value: float) -> Formula:
        box = self.scene.box_of.get(node)
        return self._symbol(box, value) if box else symbol(short_name(node.label) or UNNAMED, value)

    def _symbol(self, box: Box, value: float) -> Formula:
        found = self.inline.get(box) or symbol(self.names[box], value)
        return found._replace(is_inexact=box.unit in self._saturated)

    def _name_boxes(self, longest_inline: int) -> None:
        taken = {display(unit.label) for unit in self.scene.box_of if isinstance(unit, Value)}
        unused = (name for i in count(1) if (name := notation("v", None, i)) not in taken)
        for box in self.scene.boxes:
            self.names[box], self.headings[box] = self._name_and_heading(
                box, unused, longest_inline
            )

    def _skips_a_number(self) -> bool:
        """Whether a box goes without the worksheet's v₁ while a later one is called v₂."""
        if self.scene.left_out or self.scene.outline.skipped:
            return False  # a part of a graph skips numbers anyway
        numbered = (v for v in self.given if not v.label and v is not self.graph.root)
        unnamed = [box in self.inline for v in numbered if (box := self.scene.box_of.get(v))]
        return unnamed != sorted(unnamed)

    def _name_and_heading(
        self, box: Box, unused: Iterator[str], longest_inline: int
    ) -> tuple[str, str]:
        unit = box.unit
        if isinstance(unit, Group):
            return group_name(unit), group_heading(unit)
        if unit is None:
            heading = extra_heading(box)
            return heading if box.input_number else "what is not drawn", heading
        name = short_name(unit.label)
        if unit.op is None:
            name = name or self.given.get(unit) or next(unused)
            return name, name
        formula = self.formula(unit) if self.is_written_out(unit) else None
        written = write(formula) if formula else self._summary(unit)
        is_short = len(written) <= longest_inline and unit.op is not softmax_output
        if formula and not name and is_short and len(box.wires_out) == 1:
            self.inline[box] = formula
            return written, written
        name = name or self.given.get(unit) or ("out" if unit is self.graph.root else next(unused))
        return name, f"{name} {equals_sign(formula)} {written}"


def equals_sign(formula: Formula | None) -> str:
    """What stands between a name and its formula."""
    return "≈" if formula and is_rounded(formula) else "="
