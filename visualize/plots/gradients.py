"""Measuring the gradient for `plot_gradient_flow`: in each layer, or at each step in time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from autograd_core import Value, grad
from autograd_core.support.validation import check_one_or_many
from nn import Module
from nn.data import Examples
from nn.layers import RNN, Conv2d, Layer, Neuron
from nn.module import ModuleCall, calls
from nn.structure import built_in_layers, tensors
from nn.training.surface import cost_gradient
from nn.training.task import Task
from visualize.plots.evaluation import EAGER_WORK, evaluating, within_a_second, work_per_example


class LayerGradient(NamedTuple):
    """`size` is the RMS of ∂J/∂w: infinite after an overflow, and NaN for a frozen layer."""

    kind: str
    size: float
    neurons: int = 0  # that can learn; a convolution has one for each filter
    dead: int = 0  # of those, how many get no gradient at all


def layers_of(model: Any) -> list[Module]:
    """The layers that have parameters. A neuron that is in no layer counts as one."""
    layers = list(built_in_layers(model).values()) if isinstance(model, Module) else []
    if not layers:
        raise ValueError(f"{model!r:.60} has no Layer or Neuron, so there is nothing to compare.")
    return layers


def by_layer(
    models: Sequence[Any],
    networks: list[list[Module]],
    data: list[Examples],
    loss: Any,
    rows: int | None,
) -> tuple[int, list[list[LayerGradient]]]:
    """How many examples were used, and each layer's gradient. With no data, it is in `.grad`."""
    arrays = [[_tensors(layer) for layer in net] for net in networks]
    params = [[p for layer in net for t in layer.values() for p in t.flat] for net in arrays]
    if data:
        used, flats = _on_data(models, params, data, loss, rows)
    else:
        used, flats = 0, [np.array([p.grad for p in ps]) for ps in params]
        if not any(flat.any() for flat in flats):
            raise ValueError(
                "Every .grad is 0. ModuleCall backward() first, or give X, y and loss=."
            )
    return used, list(map(_split, networks, arrays, params, flats))


def through_time(
    models: Sequence[Any],
    networks: list[list[Module]],
    data: list[Examples],
    loss: Any,
    rows: int | None,
) -> tuple[int, list[Any]]:
    """How many examples were used, and for each model the RMS of ∂L/∂hₜ at each step."""
    chosen = _sample(len(data[0]), rows or max(4, EAGER_WORK // _work(models, data, loss)))
    sizes = []
    for model, layers, each in zip(models, networks, data, strict=True):
        found = []
        with evaluating(model, loss):
            for i in chosen:
                with calls() as log:
                    [out] = Task(model, each, loss).example(i)
                found.append(grad(out, np.array(_states(layers, log), dtype=object)))
        sizes.append(np.array([_root_mean_square(step) for step in np.swapaxes(found, 0, 1)]))
    return len(chosen), sizes


def _tensors(layer: Module) -> dict[str, Any]:
    if type(layer) is Layer:  # it holds nothing else, and searching it takes long
        return {"weight": layer.weight, "bias": layer.bias}
    return tensors(layer)


def _states(layers: list[Module], log: list[ModuleCall]) -> list[list[Value]]:
    """The state after each step: of the first RNN, or else of a layer that is used again."""
    for layer in sorted(layers, key=lambda layer: not isinstance(layer, RNN)):
        outputs = [call.output for call in log if call.module is layer]
        if isinstance(layer, RNN) and outputs:
            states = [state for output in outputs for state in output]
        elif isinstance(layer, (Layer, Neuron)) and len(outputs) > 1:
            states = [check_one_or_many("A layer's output", output) for output in outputs]
        else:
            continue
        if not all(isinstance(h, Value) and h.requires_grad for h in states[0]):
            raise ValueError(f"{layer!r} is frozen, so no gradient flows back through its steps.")
        return states
    raise ValueError('through="time" needs an RNN, or a Layer that the model uses at every step.')


def _on_data(
    models: Sequence[Any],
    params: list[list[Value]],
    data: list[Examples],
    loss: Any,
    rows: int | None,
) -> tuple[int, list[Any]]:
    """How many examples were used, and each model's gradient of its mean loss on them."""

    def gradients(affordable: int) -> tuple[int, list[Any]]:
        chosen, flats = _sample(len(data[0]), rows or max(4, affordable)), []
        for model, ps, each in zip(models, params, data, strict=True):
            flats.append(cost_gradient(model, each.inputs[chosen], each.targets[chosen], loss, ps))
        return len(chosen), flats

    return within_a_second(gradients, _work(models, data, loss))


def _work(models: Sequence[Any], data: list[Examples], loss: Any) -> int:
    """In one example's gradient for every model. A backward pass costs two forward ones."""
    return 3 * sum(map(work_per_example, models, data, repeat(loss)))


def _sample(count: int, size: int) -> Any:
    return np.sort(np.random.default_rng(0).permutation(count)[:size])


def _split(
    layers: list[Module], arrays: list[dict[str, Any]], params: list[Value], flat: Any
) -> list[LayerGradient]:
    """A model's flat gradient, summed up layer by layer."""
    learns, found, start = np.array([p.requires_grad for p in params]), [], 0
    for layer, named in zip(layers, arrays, strict=True):
        places = {}
        for key, tensor in named.items():
            places[key] = np.arange(start, start := start + tensor.size).reshape(len(tensor), -1)
        weights = np.concatenate([at.ravel() for key, at in places.items() if "bias" not in key])
        if not learns[weights].any():
            found.append(LayerGradient("frozen", math.nan))
            continue
        size, counts = _root_mean_square(flat[weights[learns[weights]]]), (0, 0)
        if isinstance(layer, (Layer, Neuron, Conv2d)):
            neurons = np.hstack([places["weight"], places["bias"]])
            neurons = neurons[learns[neurons].any(axis=1)]
            counts = len(neurons), int((~flat[neurons].any(axis=1)).sum())
        found.append(LayerGradient(type(layer).__name__, size, *counts))
    return found


def _root_mean_square(numbers: Any) -> float:
    largest = float(np.abs(numbers).max())
    if not 0 < largest < math.inf:
        return 0.0 if largest == 0 else math.inf
    return largest * math.sqrt(np.mean((numbers / largest) ** 2))  # so that no square underflows
