"""A model seen from outside: its parameters as named tensors, and a description to rebuild it from.

A name is the path of attributes and indices that leads to the thing, such as "layers.0.weight".
"""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Any

import numpy as np

from autograd_core import Value
from autograd_core.support.validation import check_int
from nn.layers import ACTIVATIONS, MLP, Layer, Neuron, Sequential, activation_name, linear
from nn.module import Module, Path, dotted, walk

Tensor = np.ndarray[Any, Any]  # of Values
Architecture = dict[str, dict[str, Any]]  # each part's name, and what it is; the model's name is ""

CUSTOM = "custom"  # stands for the user's own code, which no file holds


def joined(name: str, key: object) -> str:
    """The name of something inside the part called `name`."""
    return f"{name}.{key}" if name else str(key)


def neurons_of(block: Layer | Neuron) -> list[Neuron]:
    """A neuron on its own counts as a layer of one."""
    return block.neurons if isinstance(block, Layer) else [block]


def blocks(model: Module) -> dict[str, Layer | Neuron]:
    """The layers and lone neurons whose parameters make a weight matrix and a bias vector."""
    kinds: Any = (Layer, Neuron)
    found = [((), model)] if isinstance(model, kinds) else walk(model, kinds)
    return {dotted(path): block for path, block in found if _is_regular(block)}


def _is_regular(block: Any) -> bool:
    neurons = neurons_of(block)
    if not all(isinstance(n, Neuron) for n in neurons) or len({len(n.w) for n in neurons}) != 1:
        return False
    return all(isinstance(p, Value) and p.op is None for n in neurons for p in (*n.w, n.b))


def tensors(model: Module) -> dict[str, Tensor]:
    """Every leaf Value of the model, frozen or not, in arrays shaped as PyTorch's would be."""
    named: list[tuple[str, Tensor]] = []
    for name, block in blocks(model).items():
        neurons = neurons_of(block)
        weights = [w for neuron in neurons for w in neuron.w]
        named.append((joined(name, "weight"), _tensor(weights, (len(neurons), -1))))
        named.append((joined(name, "bias"), _tensor([neuron.b for neuron in neurons], (-1,))))
    named += _loose_tensors(model, taken={p for _, tensor in named for p in tensor.flat})
    found: dict[str, Tensor] = {}
    for name, tensor in named:
        if found.setdefault(name, tensor) is not tensor:
            raise ValueError(f"Two of the model's parameters are both called {name!r}. Rename one.")
    return found


def _tensor(values: list[Value], shape: tuple[int, ...]) -> Tensor:
    return np.fromiter(values, dtype=object, count=len(values)).reshape(shape)


def _loose_tensors(model: Module, taken: set[Value]) -> list[tuple[str, Tensor]]:
    """The Values outside any layer. A list, or a list of equal lists, makes one tensor."""
    groups: dict[str, dict[tuple[int, ...], Value]] = defaultdict(dict)
    named = []
    for path, p in walk(model, Value):
        if p.op is None and p not in taken:
            name, index = _indexed(path)
            if groups[name].setdefault(index, p) is not p:
                named.append((dotted(path), _tensor([p], ())))
    array_shapes = {dotted(path): array.shape for path, array in walk(model, np.ndarray)}
    for name, group in groups.items():
        shape = tuple(max(axis) + 1 for axis in zip(*group, strict=False))
        if len(set(map(len, group))) == 1 and math.prod(shape) == len(group):
            if math.prod(array_shapes.get(name, (0,))) == len(group):
                shape = array_shapes[name]
            named.append((name, _tensor([group[index] for index in sorted(group)], shape)))
        else:
            named += [(".".join([name, *map(str, i)]), _tensor([p], ())) for i, p in group.items()]
    return named


def _indexed(path: Path) -> tuple[str, tuple[int, ...]]:
    """The path to `table[1][2]` as ("table", (1, 2))."""
    index: tuple[int, ...] = ()
    while type(path[1]) is int and path[1] >= 0:
        path, index = path[0], (path[1], *index)
    return dotted(path), index


def describe(model: Module, parameters: dict[str, Tensor]) -> Architecture:
    """What each part of the model is. `parameters` are its `tensors`."""
    regular = blocks(model)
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
