"""The titles of boxes that have no formula, and breaking any title into lines."""

import re

from autograd_core import operations as ops
from autograd_core.graph import operands
from autograd_core.support.display import plural
from nn.labels import notation
from visualize.graph.groups import Block, Group, neuron_of
from visualize.graph.scene import Box
from visualize.text import LONGEST_LABEL, number, shorten

VERBS = {"mul": "multiply", "sub": "subtract", "div": "divide", "pow": "power", "largest": "max"}
WIDTHS = 14, 20, 26  # in letters; a tight title takes the first that needs only three lines


def extra_heading(box: Box) -> str:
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


def group_name(group: Group) -> str:
    if group.is_bundle:
        return _bundle_name(group)
    layer, index = group.place.layer, group.place.index
    of_layer = f"layer {layer.number}" if layer and layer.number else ""
    if group.is_layer:
        return of_layer or "layer"
    return " of ".join(filter(None, [f"neuron {index or ''}".strip(), of_layer]))


def group_heading(group: Group) -> str:
    layer = group.place.layer
    if not group.is_layer or layer is None:
        return group_name(group)
    activation = shorten(layer.activation, LONGEST_LABEL)
    if isinstance(group, Block):
        return f"{group_name(group)}: {layer.kind}" + f", {activation}" * (activation != "linear")
    calls = sum(neuron_of(z) is group.place for z in group.zs)
    return f"{group_name(group)}: {layer.size} × {activation}" + f", {calls} times" * (calls > 1)


def wrap_title(title: str, tight: bool) -> list[str]:
    """At most three lines, broken between terms. A longer formula loses its middle."""
    widths = WIDTHS if tight else WIDTHS[-1:]
    terms = re.split(r"(?= [+−] )|(?<=, )" if re.search(" [=≈] ", title) else "(?<=: )", title)
    for depth in (0, 1):  # a bracket is broken only if it cannot stand on one line
        if max(map(_length, joined := _joined_within(terms, depth))) <= widths[-1] + 4:
            terms = joined
            break
    if tight and _length(terms[0]) > widths[0]:
        terms[:1] = re.split("(?<= [=≈] )", terms[0], maxsplit=1)
    longest = max(map(_length, terms))
    for width in widths:
        lines = [""]
        for term in terms:
            if lines[-1] and _length(lines[-1] + term) > max(width, longest):
                lines.append("")
            lines[-1] += term
        if len(lines) <= 3:
            break
    sides = re.split("(?<= [=≈]) ", title, maxsplit=1)
    if len(lines) > 1 and len(sides) == 2 and max(map(_length, sides)) <= max(width, longest):
        return sides  # a first line of "v = a", before "− b", would read as an equation
    if len(lines) > 3 and (call := re.match(r"(.* [=≈] \w+)\(.*, .*\)$", title)):
        return [f"{call[1]}(…)"]  # a call, whose operands the wires show
    if len(lines) > 3:
        lines[2:] = [f"… {terms[-1].strip()}"]
    return [shorten(line.strip(), 2 * LONGEST_LABEL) for line in lines if line]


def _joined_within(terms: list[str], depth: int) -> list[str]:
    """The terms, with no break inside more than `depth` brackets."""
    joined: list[str] = []
    opened = 0
    for term in terms:
        joined.append(joined.pop() + term if opened > depth else term)
        opened += term.count("(") - term.count(")")
    return joined


def _length(text: str) -> float:
    """About how many letters wide a text is: indices are narrow."""
    return len(text) - 0.4 * len(re.findall("[⁰-₉¹²³]", text))
