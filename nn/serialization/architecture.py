"""A model seen from outside: its parameters as named tensors, and a description to rebuild it from.

A name is the path of attributes and indices that leads to the thing, such as "layers.0.weight".
"""

from __future__ import annotations

from typing import Any

from autograd_core.support.validation import check_int
from nn.layers import ACTIVATIONS, MLP, Layer, Neuron, Sequential, activation_name, linear
from nn.module import Module
from nn.structure import Tensor, built_in_layers, joined

Architecture = dict[str, dict[str, Any]]  # each part's name, and what it is; the model's name is ""

CUSTOM = "custom"  # stands for the user's own code, which no file holds


def neurons_of(block: Layer | Neuron) -> list[Neuron]:
    """A neuron on its own counts as a layer of one."""
    return block.neurons if isinstance(block, Layer) else [block]


def describe(model: Module, parameters: dict[str, Tensor]) -> Architecture:
    """What each part of the model is. `parameters` are its `tensors`."""
    regular = built_in_layers(model)
    found = {name: _describe_block(block) for name, block in regular.items()}
    parts: list[tuple[str, Any]] = [("", model)]
    for name, part in parts:  # the list grows as it is walked
        if type(part) in (MLP, Sequential):
            found[name] = {"kind": type(part).__name__, "length": len(part.layers)}
            parts += [(joined(name, f"layers.{i}"), inner) for i, inner in enumerate(part.layers)]
        elif part in ACTIVATIONS.values():
            found[name] = {"kind": "function", "activation": activation_name(part)}
        elif name not in regular and isinstance(part, (Layer, Neuron)):
            found[name] = {"kind": CUSTOM, "needs": "a layer that is used twice, or altered"}
        elif name not in regular:
            found[name] = {"kind": CUSTOM, "needs": f"the code of {activation_name(part)}"}
    values = [p for tensor in parameters.values() for p in tensor.flat]
    if len(set(values)) < len(values):
        found[""].setdefault("needs", "shared parameters")
    elif len(parameters) > 2 * len(regular):
        found[""].setdefault("needs", "parameters outside its layers")
    return dict(sorted(found.items(), key=lambda item: item[0] != ""))


def _describe_block(block: Layer | Neuron) -> dict[str, Any]:
    neurons, function = neurons_of(block), block.activation
    name = activation_name(function)
    part = {
        "kind": "Layer" if isinstance(block, Layer) else "Neuron",
        "n_in": len(neurons[0].w),
        "n_out": len(neurons),
        "activation": name,
    }
    each = linear if name == "softmax" else function
    if ACTIVATIONS.get(name) is not function:
        part |= {"activation": CUSTOM, "needs": f"the activation function {name}"}
    elif any(neuron.activation is not each for neuron in neurons):
        part |= {"activation": CUSTOM, "needs": "an activation for each neuron"}
    for module in (block, *neurons):
        if type(module) not in (Layer, Neuron):
            part["needs"] = f"the code of {type(module).__name__}"
    return part


def size(architecture: Architecture) -> tuple[int, int]:
    """How many parameters and how many neurons `build` would make."""
    parts = [part for part in architecture.values() if part["kind"] in ("Layer", "Neuron")]
    shapes = [
        (check_int("n_out", part["n_out"]), check_int("n_in", part["n_in"])) for part in parts
    ]
    return sum(n_out * (n_in + 1) for n_out, n_in in shapes), sum(n_out for n_out, _ in shapes)


def build(architecture: Architecture, name: str = "") -> Any:
    """The model that `describe` saw, with every parameter 0. It draws no random number."""
    part = architecture[name]
    if part["kind"] == "function":
        return ACTIVATIONS[part["activation"]]
    if part["kind"] == "Neuron":
        return Neuron(part["n_in"], part["activation"], init="zeros", seed=0)
    if part["kind"] == "Layer":
        return Layer(part["n_in"], part["n_out"], part["activation"], init="zeros", seed=0)
    chain: Sequential = object.__new__({"MLP": MLP, "Sequential": Sequential}[part["kind"]])
    layers = [build(architecture, joined(name, f"layers.{i}")) for i in range(part["length"])]
    Sequential.__init__(chain, *layers)
    return chain
