"""A network as a lecture draws it: columns of neurons, joined by their weights."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from autograd_core import Value
from autograd_core.graph import gradients
from autograd_core.support.validation import (
    check_choice,
    check_number,
    check_one_or_many,
    is_number,
)
from nn import Module, Neuron, bce, cross_entropy, mse
from nn.module import walk
from visualize.network.painting import Numbers, Painting, heading, is_inactive, lines_of
from visualize.network.wiring import Wiring
from visualize.picture import Picture
from visualize.text import number, shorten

_USUAL_LOSS: dict[str, Callable[..., Any]] = {"sigmoid": bce, "softmax": cross_entropy}


def draw_network(
    model: Module,
    x: Any = None,
    y: Any = None,
    loss: Callable[[Any, Any], Any] | None = None,
    *,
    edges: str = "weights",
) -> Picture:
    """Draw a model's neurons and weights. No `.grad` is changed.

    With an example `x`, each neuron shows its z and a; with a target `y`, also δ = ∂L/∂z.
    Without `loss`, a sigmoid output takes `bce`, a softmax `cross_entropy`, and any other `mse`.
    `edges="gradients"` shows ∂L/∂w in place of w: this example's, or without `y` each `.grad`.

    >>> draw_network(Neuron(2, "sigmoid", init="zeros"), x=[1, 2], y=1)
    A 2-1 network. L = bce(output, 1) = 0.693, and δ = ∂L/∂z.
    input: 2 values
    neuron: 1 × sigmoid
      a: z = 0, a = 0.5, δ = −0.5
    """
    if not isinstance(model, Module):
        advice = " For the graph of a Value, use draw." if isinstance(model, Value) else ""
        raise TypeError(f"draw_network needs a Module, such as nn.MLP, not {model!r:.60}.{advice}")
    show_gradients = check_choice("edges", edges, ("weights", "gradients")) == "gradients"
    if loss is not None and not callable(loss):
        raise TypeError(f"loss must be a function, such as nn.bce, not {loss!r:.60}.")
    if (y is not None and x is None) or (loss is not None and y is None):
        raise ValueError("A loss needs both an example x and its target y.")
    neurons = [model] if isinstance(model, Neuron) else [n for _, n in walk(model, Neuron)]
    if not neurons:
        name = type(model).__name__
        raise ValueError(f"{name} holds no Neuron or Layer. For its graph, use draw(model(x)).")

    inputs, output = _probe(model, neurons) if x is None else _run(model, _numbers(x, "x"))
    outputs = [v for v in check_one_or_many("The model's output", output) if isinstance(v, Value)]
    wiring = Wiring(neurons, inputs, outputs) if outputs else None
    if wiring is None or not any(unit.neuron for column in wiring.columns for unit in column):
        raise ValueError("The model's output must be Values that its neurons have computed.")

    sizes = [str(len(c)) for c in wiring.columns if not c[0].column or any(u.neuron for u in c)]
    shape = "-".join(sizes if len(sizes) <= 9 else [*sizes[:4], "…", *sizes[-4:]])
    caption, deltas = f"A {shape} network.", {}
    if y is not None:
        last = wiring.columns[-1][0]
        loss = loss or _USUAL_LOSS.get(last.activation if last.neuron else "", mse)
        root, words = _loss(loss, output, y)
        caption, deltas = f"{caption} {words}, and δ = ∂L/∂z.", gradients(root)

    def of_parameter(p: Value) -> float:
        if not show_gradients:
            return p.data
        return deltas.get(p, 0.0) if deltas else p.grad

    numbers = Numbers(x is not None, deltas, of_parameter, show_gradients)
    painting = Painting(wiring, numbers, caption)
    return Picture(painting.dot, "\n".join([caption, *_in_words(painting)]))


def _numbers(given: Any, name: str) -> list[float]:
    items = [v.data if isinstance(v, Value) else v for v in check_one_or_many(name, given)]
    found = [check_number(f"{name} is one example, so each item", item) for item in items]
    if not found:
        raise ValueError(f"{name} is empty.")
    for k, item in enumerate(found):
        if not math.isfinite(item):
            raise ValueError(f"{name}[{k}] is {item}, and must be a finite number.")
    return found


def _run(model: Module, x: list[float]) -> tuple[list[Value], Any]:
    inputs = [Value(item) for item in x]  # they take a gradient, so frozen neurons get a δ too
    return inputs, model(list(inputs))


def _probe(model: Module, neurons: list[Neuron]) -> tuple[list[Value], Any]:
    """With no example, a made-up one shows the wiring. Any layer could be the first."""
    errors = []
    for n_in in dict.fromkeys(len(neuron.w) for neuron in neurons):
        try:
            return _run(model, [0.5] * n_in)
        except (ValueError, TypeError, LookupError, ArithmeticError) as error:
            errors.append(error)
    raise ValueError(
        f"{type(model).__name__} does not run on a made-up example, so give it one: "
        f"draw_network(model, x). It raised: {errors[0]}"
    ) from errors[0]


def _loss(loss: Callable[[Any, Any], Any], output: Any, y: Any) -> tuple[Value, str]:
    """The loss of the example, and a line that says what it is."""
    targets = _numbers(y, "y")
    root = loss(output, y if is_number(y) else targets[0] if len(targets) == 1 else targets)
    if not isinstance(root, Value):
        raise TypeError(f"The loss must return one Value, not {root!r:.60}.")
    name = getattr(loss, "__name__", "")
    name = shorten(name, 24) if name.isidentifier() else "loss"
    target = number(targets[0]) if len(targets) == 1 else "y"
    return root, f"L = {name}(output, {target}) = {number(root.data)}"


def _in_words(painting: Painting) -> list[str]:
    lines = []
    for column in painting.wiring.columns:
        shown = [unit for unit in column if unit in painting.shown]
        lines += [": ".join(heading(column))] if shown else []
        for unit in shown:
            if unit.neuron and painting.numbers.example:
                known = lines_of(unit, painting.numbers) + ["inactive"] * is_inactive(unit)
                lines.append(f"  {unit.name('a')}: {', '.join(known)}")
    return lines
