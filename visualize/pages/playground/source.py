"""The Python that "Copy as Python" needs from us: a model, a loss and an optimiser, as text.

What the library has a name for is written by that name. The user's own code is written out from its
graph, an operation a line, so the program needs nothing but this library.
"""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypedDict

import nn
from autograd_core import Value
from autograd_core import operations as ops
from autograd_core.graph import operands
from autograd_core.op import ListOp, Op
from autograd_core.replay.symbols import Symbol
from autograd_core.support.validation import signature_of
from nn.layers.dropout import mask_of, seed_of
from visualize.pages.playground.recorded import Pass, Recorded
from visualize.pages.runtime.javascript import traced_slopes
from visualize.walks import nodes_between

_SIGNS = {ops.add: "+", ops.sub: "-", ops.mul: "*", ops.div: "/"}


class Python(TypedDict):
    expression: str
    needs: list[str]  # the statements that must come before it


class PythonWriter:
    """Writes operations as Python, and collects the imports and definitions that they need."""

    def __init__(self, role: str) -> None:
        self._role = role  # it keeps this writer's names apart from those of the others
        self.needs: list[str] = []
        self._defined: dict[Op, str] = {}
        self._expressions: list[str] = []  # of its symbols

    def result(self, expression: str, *needs: str) -> Python:
        return {"expression": expression, "needs": list(dict.fromkeys([*self.needs, *needs]))}

    def call(self, op: Op, texts: Sequence[str]) -> str:
        if op in _SIGNS:
            return f" {_SIGNS[op]} ".join(texts)
        if op is ops.weighted_sum:
            self.needs.append("from autograd_core import dot")
            n = len(texts) // 2
            return f"dot([{', '.join(texts[:n])}], [{', '.join(texts[n:-1])}], {texts[-1]})"
        listed = ", ".join(texts)
        return self._name(op, len(texts)) + (
            f"([{listed}])" if isinstance(op, ListOp) else f"({listed})"
        )

    def _name(self, op: Op, count: int) -> str:
        if re.match(r"(autograd_core|nn)\.", op.module):
            for name, thing in vars(sys.modules[op.module]).items():
                if thing is op:
                    self.needs.append(f"from {op.module} import {name}")
                    return name
        if op not in self._defined:
            self._defined[op] = name = f"{self._role}_op{len(self._defined) + 1}"
            *xs, out = names = [*(f"x{k}" for k in range(count)), "out"]
            *symbols, result = map(self.symbol, names)
            forward, slopes = (
                self.text(op.forward(*symbols)),
                self.texts(traced_slopes(op, symbols, result)),
            )
            self.needs += [
                "from autograd_core import define_op",
                f"{name} = define_op(\n    {op.name!r},\n    lambda {', '.join(xs)}: {forward},\n"
                f"    lambda {', '.join(xs)}, {out}: {slopes},\n)",
            ]
        return self._defined[op]

    def symbol(self, expression: str) -> Symbol:
        self._expressions.append(expression)
        return Symbol(self, len(self._expressions) - 1)

    def apply(self, op: Op, given: Sequence[Any]) -> Symbol:
        written = self.call(op, [self.text(x) for x in given])
        return self.symbol(f"({written})" if op in _SIGNS else written)

    def text(self, x: Any) -> str:
        if isinstance(x, Symbol):
            return str(self._expressions[x.index])
        return repr(float(x)) if math.isfinite(x) else f'float("{x}")'

    def texts(self, xs: Sequence[Any]) -> str:
        return f"({''.join(f'{self.text(x)}, ' for x in xs).rstrip()})"

    def body(self, known: dict[Value, str], results: Sequence[Value], since: int) -> list[str]:
        """The statements that compute and return `results`, from the Values that have names."""
        names = dict(known)
        lines: list[str] = []

        def name(v: Value | None, number: float) -> str:
            return names[v] if v is not None and v in names else self.text(number)

        for node in nodes_between(list(known), results, since):
            if node.op is not None and node.op is not seed_of:
                names[node] = f"v{len(lines) + 1}"
                written = (
                    f"self.dropouts[{_probability(node)}](1.0)"
                    if node.op is mask_of
                    else self.call(node.op, [name(*pair) for pair in operands(node)])
                )
                lines.append(f"{names[node]} = {written}")
        listed = ", ".join(name(v, v.data) for v in results)
        return [*lines, f"return [{listed}]" if results[1:] else f"return {listed}"]


def _probability(mask: Value) -> float:
    return round(1 - 1 / mask.args[-1], 15)


def _block(header: str, lines: Sequence[str]) -> str:
    return "\n    ".join([header, *"\n".join(lines).split("\n")])


def _indexed(name: str, values: Sequence[Value]) -> dict[Value, str]:
    return {v: f"{name}[{k}]" for k, v in enumerate(values)}


def model_source(recorded: Recorded) -> Python:
    """A Module that takes a flat row, and has all the parameters."""
    writer = PythonWriter("model")

    def method(name: str, graph: Pass) -> str:
        known = _indexed("p", recorded.parameters) | _indexed("x", graph.x)
        body = writer.body(known, graph.outputs, graph.began)
        return _block(f"def {name}(self, x):", ["p = self.p", *body])

    start = [f"self.p = [Value(0.0) for _ in range({len(recorded.parameters)})]"]
    if dropouts := {_probability(v) for v in recorded.training.nodes if v.op is mask_of}:
        start.append(f"self.dropouts = {{p: nn.Dropout(p) for p in {sorted(dropouts)}}}")
    methods = [method("forward", recorded.evaluation)]
    if methods != [method("forward", recorded.training)]:
        choice = "return self.in_training(x) if self.training else self.in_evaluation(x)"
        methods = [
            _block("def forward(self, x):", [choice]),
            method("in_training", recorded.training),
            method("in_evaluation", recorded.evaluation),
        ]
    model = _block("class Model(nn.Module):", [_block("def __init__(self):", start), *methods])
    return writer.result("Model()", "from autograd_core import Value", model)


def loss_source(loss: Any, recorded: Recorded) -> Python:
    """The loss, for a flat y."""
    writer, graph = PythonWriter("loss"), recorded.evaluation
    flat = len(recorded.output_shape) <= 1 and len(recorded.examples.y_shape) == 1
    if flat and (name := _library_name(loss)):
        return writer.result(name)
    known = _indexed("model.parameters()", recorded.parameters)
    known |= _indexed("y", graph.y) | _indexed("a", graph.outputs)
    # A cross-entropy also reads the logits behind its probabilities.
    reached = [v for v in dict.fromkeys(graph.outputs) if v.serial > graph.began]
    for node in reached:
        for k, parent in enumerate(node.parents):
            if parent is not None and parent.op is not None and parent not in known:
                known[parent] = f"{known[node]}.parents[{k}]"
                reached.append(parent)
    body = "\n".join(writer.body(known, [graph.loss], graph.began))
    start = ["a, y = np.ravel(prediction), np.ravel(y)"]
    if "model.parameters()" in body:
        start.append("p = model.parameters()")
    definition = _block(
        "def loss(prediction, y):", [*start, body.replace("model.parameters()", "p")]
    )
    return writer.result("loss", "import numpy as np", definition)


def function_source(name: str, f: Callable[[Any], Any], x: Value) -> Python:
    """A function of one number, which may be near x."""
    writer = PythonWriter(name)
    body = writer.body({x: "x"}, [f(x)], x.serial)
    return writer.result(name, _block(f"def {name}(x):", body))


def optimizer_source(optimizer: nn.Optimizer) -> tuple[Python, str]:
    """Its class; and its options, but for the rate and the weight decay."""
    writer = PythonWriter("rule")
    if name := _library_name(type(optimizer)):
        defaults = signature_of(type(optimizer)).parameters
        options = [
            f"{option}={setting!r}"
            for option, setting in optimizer.settings().items()
            if option not in ("lr", "weight_decay") and setting != defaults[option].default
        ]
        return writer.result(name), ", ".join(options)
    lr, decay, t, p, g = map(writer.symbol, ["self.lr", "self.weight_decay", "t", "p", "g"])
    twin = optimizer.with_settings(lr=lr, weight_decay=decay)
    schedule = twin.schedule(t)
    state = [writer.symbol(f"state[{k}]") for k in range(optimizer.remembers)]
    factors = [writer.symbol(f"factors[{k}]") for k in range(len(schedule))]
    update = writer.texts(twin.decayed_update(p, g, state, factors))
    lines = [
        f"remembers = {optimizer.remembers}",
        _block("def schedule(self, t):", [f"return {writer.texts(schedule)}"]),
        _block("def decayed_update(self, p, g, state, factors):", [f"return {update}"]),
    ]
    return writer.result("Rule", _block("class Rule(nn.Optimizer):", lines)), ""


def _library_name(thing: Any) -> str | None:
    return next((f"nn.{name}" for name in nn.__all__ if vars(nn).get(name) is thing), None)
