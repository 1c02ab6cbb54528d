"""How a fault names an operation and its operands."""

from autograd_core.checks.differences import Comparison
from autograd_core.checks.gradients.report import Fault
from autograd_core.checks.gradients.rules import Evidence, Rule
from autograd_core.checks.reports import figure, listed
from autograd_core.support.display import shorten
from autograd_core.value import Value

LONGEST = 120  # characters of a formula or a list of inputs


def rule_fault(
    node: Value, rule: Rule, e: Evidence, result: Comparison, places: list[int]
) -> Fault:
    names = operand_names(node)
    where = ", ".join(dict.fromkeys(map("{} = {:.6g}".format, names, e.numbers)))
    right = figure(e.right)
    if result.sides and all(side == side for side in result.sides):
        right = "from {} to {}".format(*map(figure, sorted(result.sides)))
    which = listed([names[k] for k in places], 4) + " together" * (len(places) > 1)
    slips = rule.slips(e.position)
    lines = [
        f"The rule of {rule.op.name} is wrong, in {written(node)} at {shorten(where, LONGEST)}.",
        f"It gives the slope {figure(e.given)} for {which}, but the right slope is {right}.",
        " Or: ".join(slips.values()),
    ]
    text = "\n".join(filter(None, lines))
    return Fault(text, (*slips,), rule.op.name, node, (*e.numbers,), e.given, e.right)


def operand_names(node: Value) -> list[str]:
    """The operands' labels. Those that have none are u, or u1, u2…"""
    labels = [v.label if v is not None else "" for v in node.parents]
    several = labels.count("") > 1
    return [label or (f"u{k}" if several else "u") for k, label in enumerate(labels, start=1)]


def written(node: Value) -> str:
    return shorten(node.op.show(operand_names(node)) if node.op else node.label, LONGEST)
