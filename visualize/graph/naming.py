"""The name and the formula of each box, and the formula of each wire's slope."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count

from autograd_core import Value
from autograd_core import operations as ops
from autograd_core.functions import softmax_output
from autograd_core.graph import operands
from autograd_core.support.display import plural
from nn.labels import notation
from visualize.formulas.equations import (
    equation,
    is_near,
    is_rounded,
    rounded,
    substituted,
    with_numbers,
)
from visualize.formulas.rules import definition, slope_rule
from visualize.formulas.tree import Formula, constant, evaluate, negative, numeral, sum_of, symbol
from visualize.formulas.writing import write
from visualize.graph.groups import Block, Group, neuron_of
from visualize.graph.reading import Link
from visualize.graph.scene import Box, Scene, Wire
from visualize.text import FIGURES, LONGEST_LABEL, display, finer, number, shorten, typed

LONGEST_INLINE = 11  # a longer formula is given a name, for the formulas that use it
LONGEST_FORMULA = 70  # in a caption
SHORT_RULE = 16  # on an arrow
MAX_OPERANDS = 2000  # in a formula that is written out
UNNAMED = "…"
VERBS = {"mul": "multiply", "sub": "subtract", "div": "divide", "pow": "power", "largest": "max"}


class Naming:
    """`names` and `headings` for the boxes."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.graph = scene, scene.graph
        by_hand = scene.outline.level != "layer" and self.graph.sheet
        self.given = by_hand.names if by_hand else {}
        self.names: dict[Box, str] = {}
        self.headings: dict[Box, str] = {}
        self.inline: dict[Box, Formula] = {}  # a short formula stands for itself, with no name
        links = [link for wire in scene.wires for _, link in wire.links]
        self._typed = {abs(k.seen) for k in links if k.source is None or k.source.op is None}
        self._sources = {id(link): wire.source for wire in scene.wires for _, link in wire.links}
        self._rules: dict[Wire, Formula | None] = {}
        taken = {display(unit.label) for unit in scene.box_of if isinstance(unit, Value)}
        unused = (name for i in count(1) if (name := notation("v", None, i)) not in taken)
        for box in scene.boxes:
            self.names[box], self.headings[box] = self._name_and_heading(box, unused)

    def number(self, x: float) -> str:
        """`x` as it is written everywhere in this picture."""
        usual = typed(x) if abs(x) in self._typed else number(x)
        return usual if self.graph.figures == FIGURES else finer(x, usual, self.graph.figures)

    @cached_property
    def finely(self) -> dict[float, str]:
        """The values that nearly cancel in a sum, with the figures that tell them apart."""
        found: dict[float, str] = {}
        for node in self.scene.box_of:
            if isinstance(node, Value) and node.op in (ops.add, ops.sub, ops.total):
                links = self.graph.links(node)
                terms = self.formula(node, [self._numeral(link.seen) for link in links])
                if not is_near(evaluate(substituted(terms)), node.out, 0.1):
                    numbers = with_numbers(terms, node.out) or terms
                    pairs = zip(terms.walk(), numbers.walk(), strict=True)
                    found |= {x.value: y.text for x, y in pairs if x.kind == "number"}
        return found

    def computed(self, box: Box) -> str:
        """How an operation's box gets its value: "a = σ(z) = σ(−0.75) ≈ 0.321"."""
        node = box.unit
        assert isinstance(node, Value)
        value = self.graph.value(node)
        sides: list[Formula | None] = [Formula("words", text=self._summary(node), value=value)]
        if self.is_written_out(node):
            numbers = [self._numeral(link.seen) for link in self.graph.links(node)]
            sides = [self.formula(node), with_numbers(self.formula(node, numbers), value)]
        short = [side for side in sides if side and len(write(side)) <= LONGEST_FORMULA]
        return equation(self._symbol(box, value), *short, rounded(value))

    def slope(self, wire: Wire) -> str:
        """A wire's local slope, in symbols if it has any: "a(1 − a) ≈ 0.218"."""
        return equation(self.slope_formula(wire), self._numeral(wire.links[0][1].slope, True))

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
        if node in self.graph.runs or not self.is_written_out(node):
            return None
        at = {k.position: k for k in self.graph.links(node)}

        def operand(i: int) -> Formula:
            parent = node.parents[i]
            if parent is not None and not parent.requires_grad and node.args[i] in given:
                return constant(node.args[i])
            return self._operand(at[i]) if i in at else self._unlinked(node, i)

        out = self._named(node, self.graph.value(node))
        rule = slope_rule(node, link.position, link.slope, operand, out)
        if rule is None or any(part.text == UNNAMED for part in rule.walk()):
            return None
        return rule if len(write(rule)) <= LONGEST_FORMULA else None

    def _numeral(self, x: float, as_read: bool = False) -> Formula:
        found = numeral(x)._replace(text=self.number(x))
        return rounded(x) if as_read and found.text == number(x) else found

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
        return self._symbol(box, value) if box else symbol(short_label(node) or UNNAMED, value)

    def _symbol(self, box: Box, value: float) -> Formula:
        return self.inline.get(box) or symbol(self.names[box], value)

    def _name_and_heading(self, box: Box, unused: Iterator[str]) -> tuple[str, str]:
        unit = box.unit
        if isinstance(unit, Group):
            return _group_name(unit), _group_heading(unit)
        if unit is None:
            heading = _extra_heading(box)
            return heading if box.input_number else "what is not drawn", heading
        name = short_label(unit)
        if unit.op is None:
            name = name or self.given.get(unit) or next(unused)
            return name, name
        formula = self.formula(unit) if self.is_written_out(unit) else None
        written = write(formula) if formula else self._summary(unit)
        is_short = len(written) <= LONGEST_INLINE and unit.op is not softmax_output
        if formula and not name and is_short and len(box.wires_out) == 1:
            self.inline[box] = formula
            return written, written
        name = name or self.given.get(unit) or ("out" if unit is self.graph.root else next(unused))
        return name, f"{name} {equals_sign(formula)} {written}"


def equals_sign(formula: Formula | None) -> str:
    """What stands between a name and its formula."""
    return "≈" if formula and is_rounded(formula) else "="


def short_label(node: Value) -> str:
    return shorten(display(node.label), LONGEST_LABEL)


def _extra_heading(box: Box) -> str:
    n = len(box.links)
    if box.kind == "repeats":
        return f"{n:,} more like it"
    if box.kind == "gap":
        return "… left out …" if box.wires_in or n == 1 else f"… {n:,} operands …"
    if box.kind == "data":
        return notation("x", None, box.input_number) if box.input_number else plural(n, "input")
    return ""


def _bundle_name(bundle: Group) -> str:
    """Such as "36 × max", or for dropout "16 × multiply by 0 or 2"."""
    op = bundle.members[0].op
    assert op is not None
    pairs = (pair for node in bundle.members for pair in operands(node))
    numbers = sorted({x for v, x in pairs if v is None or not v.requires_grad})
    verb = VERBS.get(op.name) or op.name.partition("_of_")[0]
    name = f"{len(bundle.members):,} × {shorten(verb, LONGEST_LABEL)}"
    is_scaling = op is ops.mul and 0 < len(numbers) <= 2
    return f"{name} by {' or '.join(map(number, numbers))}" if is_scaling else name


def _group_name(group: Group) -> str:
    if isinstance(group, Block) and group.place.layer is None:
        return _bundle_name(group)
    layer, index = group.place.layer, group.place.index
    of_layer = f"layer {layer.number}" if layer and layer.number else ""
    if group.is_layer:
        return of_layer or "layer"
    return " of ".join(filter(None, [f"neuron {index or ''}".strip(), of_layer]))


def _group_heading(group: Group) -> str:
    layer = group.place.layer
    if not group.is_layer or layer is None:
        return _group_name(group)
    activation = shorten(layer.activation, LONGEST_LABEL)
    if isinstance(group, Block):
        return f"{_group_name(group)}: {layer.kind}" + f", {activation}" * (activation != "linear")
    calls = sum(neuron_of(z) is group.place for z in group.zs)
    return f"{_group_name(group)}: {layer.size} × {activation}" + f", {calls} times" * (calls > 1)
