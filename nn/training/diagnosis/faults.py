"""Faults in a model's inputs and layers that keep it from learning."""

from __future__ import annotations

from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from autograd_core import Value, total
from autograd_core.graph import gradients, local_slopes, topological_order
from autograd_core.support.display import plural
from nn.arrays import Floats
from nn.data import Examples
from nn.training.diagnosis.evidence import TrainingFault

SQUASHING = ("sigmoid", "tanh")
ACTIVATIONS = ("relu", "leaky_relu", "softplus", "gelu", *SQUASHING)
SAMPLED_ROWS = 256


def input_fault(examples: Examples) -> TrainingFault | None:
    """The column that is furthest from the size, about 1, that initial weights and rates expect."""
    inputs = examples.rows[:, : examples.n_in]
    sample = inputs[sample_rows(len(inputs), SAMPLED_ROWS)]
    size, width = abs(sample).mean(axis=0), np.ptp(sample, axis=0)
    dense = (sample != 0).mean(axis=0) > 0.5  # a pixel at an image's edge is small, and no fault
    large = np.where(width > 0, np.maximum(size / 10, size / width / 3), size / 10)
    small = np.where(dense & (width > 0), 0.02 / width, 0)
    if large.max() <= 1 and small.max() <= 1:
        return None
    k = int((large if large.max() > 1 else small).argmax())
    name = repr(examples.columns[k]) if examples.columns and len(examples.columns) > k else k
    ends = f"{inputs[:, k].min():.5g} to {inputs[:, k].max():.5g}"
    evidence = f"the inputs are unscaled (column {name} runs from {ends})"
    return TrainingFault("unscaled inputs", evidence, large=bool(large.max() > 1))


def sample_rows(n: int, count: int) -> list[int]:
    """Up to `count` of n rows, from all over the data, and in step with no period in it."""
    if n <= count:
        return list(range(n))
    return [int(n * (0.5 + k * 0.6180339887 % 1)) % n for k in range(count)]


class Activations(NamedTuple):
    """The activations at one depth of one example's graph. A linear layer's are its sums."""

    kind: str
    hidden: bool
    nodes: list[Value]


def layers_of(outputs: list[Value]) -> list[Activations]:
    """Any model's layers, first to last, read from its graph."""
    depths: dict[Value | None, int] = {None: 0}
    layers: dict[tuple[int, str], list[Value]] = {}
    order = topological_order(total(outputs))
    sums = [node for node in order if _is_sum(node)]
    linear = set(sums).intersection(chain.from_iterable(node.parents for node in sums))
    for node in order:
        if node.op is not None:
            depths[node] = max(map(depths.get, node.parents, repeat(0)), default=0)
            if (node.op.name in ACTIVATIONS or node in linear) and node.requires_grad:
                depths[node] += 1
                layers.setdefault((depths[node], node.op.name), []).append(node)
    last = set(outputs)
    return [
        Activations(kind, last.isdisjoint(nodes), nodes)
        for (_, kind), nodes in sorted(layers.items())
    ]


def all_equal(layer: Activations) -> bool:
    return layer.hidden and len(layer.nodes) > 1 and len(set(map(_z, layer.nodes))) == 1


class Reading(NamedTuple):
    """The numbers that one example leaves in a layer. Its graph need not be kept."""

    kind: str
    hidden: bool
    slopes: Floats
    all_equal: bool
    square: float  # of the length of the first output's gradient, or 0 if that was not taken


def read_layers(outputs: list[Value], with_gradient: bool) -> list[Reading]:
    layers = layers_of(outputs)
    deep = with_gradient and sum(layer.hidden for layer in layers) >= 3
    grads = gradients(outputs[0]) if deep else {}
    return [
        Reading(
            layer.kind,
            layer.hidden,
            np.array([local_slopes(node)[0] for node in layer.nodes]),
            all_equal(layer),
            float(np.square([grads.get(node, 0.0) for node in layer.nodes]).sum()),
        )
        for layer in layers
    ]


def layer_fault(passes: list[list[Reading]]) -> TrainingFault | None:
    """The first layer that passes nothing on, judged by several examples."""
    if len({tuple((layer.kind, len(layer.slopes)) for layer in one) for one in passes}) > 1:
        return None  # the model branches on its data
    tried = f"on all {plural(len(passes), 'example')} tried"
    squares = []
    for number, layers in enumerate(zip(*passes, strict=True), start=1):
        kind, hidden, count = layers[0].kind, layers[0].hidden, len(layers[0].slopes)
        name = f"hidden layer {number}" if hidden else "the output layer"
        slopes = np.array([layer.slopes for layer in layers])
        squares += [sum(layer.square for layer in layers)] * hidden
        if all(layer.all_equal for layer in layers):
            return TrainingFault("equal neurons", f"the {count:,} neurons of {name} are all equal")
        dead = int((slopes == 0).all(axis=0).sum())
        if kind == "relu" and dead >= 0.8 * count:
            evidence = f"in {name}, {dead:,} of {plural(count, 'ReLU')} are dead: 0 {tried}"
            return TrainingFault("dead neurons", evidence)
        flat = (slopes < 0.01).mean()
        if kind in SQUASHING and flat >= 0.8:
            evidence = f"the {kind} of {name} is saturated: {flat:.0%} of its slopes are near 0"
            return TrainingFault("saturated neurons", evidence)
    return _vanishing(squares) if len(squares) >= 3 else None


def _vanishing(squares: list[float]) -> TrainingFault | None:
    ratio = np.sqrt(np.divide(squares[0], squares[-1]))
    if not 0 < ratio < 0.1:
        return None
    share = f"{1 / ratio:.3g} times smaller at the first hidden layer than at the last"
    return TrainingFault("vanishing gradients", f"the gradient is vanishing: it is {share}")


def _is_sum(node: Value) -> bool:
    return node.op is not None and node.op.name == "dot"


def _z(node: Value) -> float:
    return node.out if _is_sum(node) else node.args[0]
