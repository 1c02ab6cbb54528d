"""Where files of format 1 differ from today's. They open for ever."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from nn.layers import Neuron
from nn.module import Module
from nn.serialization.architecture import CUSTOM, Architecture
from nn.serialization.container import Arrays
from nn.structure import Tensor, built_in_layers, joined, parts, tensors


def tensors_in(model: Module, arrays: Arrays) -> dict[str, Tensor]:
    """The model's tensors as format 1 has them.

    It did not look inside helper objects. And where `neuron.b = 0` or `neuron.w[k] = 0` had put a
    number in place of a Value, it kept what was left of that layer neuron by neuron: the weights
    one by one after a gap, and otherwise as a shorter list.
    """
    found = tensors(model)
    for name, layer in built_in_layers(model).items():
        keys = [joined(name, key) for key in layer._tensors()]
        fields = {
            joined(joined(name, inside) if inside else name, field): getattr(neuron, field)
            for inside, neuron in parts(layer, Neuron).items()
            for field in ("w", "b")
        }
        for key, ws in [pair for pair in fields.items() if isinstance(pair[1], list)]:
            fields |= {f"{key}.{k}": w for k, w in enumerate(ws)}
            fields[key] = ws[: np.size(arrays.get(key, ws))]
        if arrays.keys().isdisjoint(keys) and (kept := arrays.keys() & fields.keys()):
            found = {key: tensor for key, tensor in found.items() if key not in keys}
            found |= {key: np.array(fields[key], dtype=object) for key in sorted(kept)}
    return found


def other_sizes(saved: Architecture, given: Architecture) -> Iterator[str]:
    """The arrays of a layer that was kept neuron by neuron do not show its size."""
    for name in saved.keys() & given.keys():
        for size in sorted({"n_in", "n_out"} & saved[name].keys() & given[name].keys()):
            if (was := saved[name][size]) != (now := given[name][size]):
                yield f"the {size} of {name or 'the model'} is {was} in the file, but {now} here"


def name_functions(saved: Architecture, given: Architecture) -> None:
    """Add the field "function" to `saved`. Format 1 has that name only in the words of "needs"."""
    for name, part in saved.items():
        words = "the code of" if part["kind"] == CUSTOM else "the activation function"
        named = re.fullmatch(f"{words} (.*)", part.get("needs", ""))
        now = given.get(name, {})
        if named and name and part["kind"] == CUSTOM and now.get("kind") == "function":
            part["activation"] = CUSTOM
        if named and "activation" in part and named[1] != "partial":  # it had no better name
            part["function"] = named[1]
