"""Values and local rules in symbols, as text and as LaTeX.

A formula holds a numbered mark in place of each name until it is finally written. So the rules
that tidy it, or turn it into LaTeX, never meet a user's text.
"""

from __future__ import annotations

import re
from collections import Counter
from itertools import count

from autograd_core import Value
from autograd_core.custom import CustomOp
from autograd_core.functions import softmax_output
from autograd_core.graph import local_slopes, operands
from autograd_core.operations import sub
from nn.labels import Name, notation
from nn.loss_operations import shortcuts
from visualize.explanation.latex import MARK
from visualize.explanation.links import Edge, Route, softmax_behind
from visualize.text import bracket, display, formula, number, shorten, slope_formula

MAX_OPERANDS = 14  # in an unnamed Value that is written out; a larger one is written as its number
LONGEST_LABEL = 40


class Symbols:
    """Gives each named Value and each stop a name that no other Value in the graph has."""

    def __init__(self, order: list[Value], stops: list[Value], wrt: Value) -> None:
        self.texts: list[str] = []
        self.invented = {stop for stop in stops if not stop.label}
        named = {v: v.tag for v in (*order, wrt) if v.tag}
        # A neuron's own names need no tidying, and every example of a batch shares them.
        texts = {n: str(n) if isinstance(n, Name) else _shown(str(n)) for n in set(named.values())}
        self._names = {v: texts[name] for v, name in named.items()}
        taken, seen = Counter(self._names.values()), Counter[str]()
        for value, name in self._names.items():
            if taken[name] > 1:  # each example of a batch has its own z and a
                seen[name] += 1
                self._names[value] = f"{name}[{seen[name]}]"
        unused = (name for i in count(1) if (name := notation("u", None, i)) not in taken)
        for value, name in ((order[-1], "L"), (wrt, "v")):
            self._names.setdefault(value, next(unused) if name in taken else name)
        for stop in reversed(stops):
            if stop not in self._names:
                self._names[stop] = next(unused)
        self._outputs = {v.inputs[0]: v for v in order if v.op is softmax_output}

    def name(self, value: Value) -> str:
        return self._mark(self._names[value])

    def slope(self, top: Value, bottom: Value, direct: bool = False) -> str:
        """`direct` tells one link apart from the whole slope, which has other paths too."""
        slope = f"∂{self.name(top)}/∂{self.name(bottom)}"
        return f"({slope})_direct" if direct else slope

    def meaning(self, node: Value) -> str:
        """What an inner Value is: its formula, then its number."""
        assert node.op is not None
        kind = node.op.name.removesuffix("_of_softmax")
        outline = self.definition(node) or f"{self._mark(_shown(kind))}(…)"
        return f"{outline} = {number(node.data, 4)}"

    def definition(self, node: Value) -> str | None:
        """How `node` is computed from named Values, or None if that is too long to read."""
        if node.op is None:
            return None
        found, size = [node], 0
        for inner in found:
            inputs = _shown_operands(inner)
            size += len(inputs)
            if size > MAX_OPERANDS:
                return None
            found += [v for v, _ in inputs if v is not None and v.op and v not in self._names]
        names = [self._written(*pair) for pair in _shown_operands(node)]
        if node.op is softmax_output and (softmax := softmax_behind(node)):
            j = softmax.shifted.index(node.inputs[0]) + 1
            return f"softmax({', '.join(names)}){notation('', None, j)}"
        if isinstance(node.op, CustomOp):
            return f"{self._mark(_shown(node.op.name))}({', '.join(names)})"
        for i in shortcuts(node.op, len(operands(node))):
            names.insert(i, "")
        return formula(node.op, names)

    def rule(self, route: Route) -> str:
        """The product of the local slopes along a route, without its factors of 1."""
        factors, negative = [], False
        for edge in route.edges():
            local = edge.sign or self._local(edge)
            if local.startswith("−") and not is_sum(local):
                negative, local = not negative, local[1:]
            if local != "1":
                factors.append(local)
        if len(factors) > 1 or negative:
            factors = [f"({local})" if is_sum(local) else local for local in factors]
        return "−" * negative + (" · ".join(factors) or "1")

    def _local(self, edge: Edge) -> str:
        node, op, inputs = edge.node, edge.node.op, operands(edge.node)
        assert op is not None
        if edge.to_logit:
            return self._softmax_rule(edge)
        if isinstance(op, CustomOp) and len(inputs) == 1:
            return f"{self._mark(_shown(op.name))}′({self._written(*inputs[0])})"
        # A rule mentions few of a long sum's operands, and only those are written.
        probe = op.show_slope(edge.position, [f"\1{i}\2" for i in range(len(inputs))], "")
        needed = {int(i) for i in MARK.findall(probe or "")}
        names = [self._written(*pair) if i in needed else "" for i, pair in enumerate(inputs)]
        rule = slope_formula(op, edge.position, names, self._written(node, node.data))
        return re.sub(r"\^\((\(−[\d.]+\)|−?[\d.]+) − 1\)", _lowered, rule or number(edge.slope))

    def _softmax_rule(self, edge: Edge) -> str:
        node, j, softmax = edge.node, edge.position, softmax_behind(edge.node)
        assert softmax is not None
        a_j = self._written(
            self._outputs.get(softmax.shifted[j]), local_slopes(softmax.log_total)[j]
        )
        if node.op is not softmax_output:
            return formula(sub, [a_j, self._written(*operands(node)[2 * len(softmax.logits) + j])])
        a = self._written(node, node.data)
        return f"{a}(1 − {a})" if node.inputs[0] is softmax.shifted[j] else f"−{a} · {a_j}"

    def _written(self, value: Value | None, seen: float) -> str:
        if value is None:
            return number(seen)
        return self.name(value) if value in self._names else self.definition(value) or number(seen)

    def _mark(self, text: str) -> str:
        self.texts.append(text)
        return f"\1{len(self.texts) - 1}\2"

    def text(self, marked: str) -> str:
        """A formula as plain text."""
        return MARK.sub(lambda mark: self.texts[int(mark[1])], marked)


def is_sum(rule: str) -> bool:
    """Whether `rule` needs brackets as a factor."""
    squeezed = re.sub(r" [·/] |[/^]|(?<! )−", "", rule)
    return bracket(squeezed) != squeezed


def _shown(label: str) -> str:
    return bracket(display(shorten(label, LONGEST_LABEL)))


def _shown_operands(node: Value) -> list[tuple[Value | None, float]]:
    assert node.op is not None
    if node.op is softmax_output and (softmax := softmax_behind(node)):
        return operands(softmax.largest)
    hidden = set(shortcuts(node.op, len(operands(node))))
    return [pair for i, pair in enumerate(operands(node)) if i not in hidden]


def _lowered(exponent: re.Match[str]) -> str:
    """x^(3 − 1) is x², and x^(2 − 1) is x."""
    lower = number(float(exponent[1].strip("()").replace("−", "-")) - 1)
    return {"1": "", "2": "²"}.get(lower, f"^{bracket(lower)}")
