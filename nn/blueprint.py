"""Telling, without running a model, that its graph is the one that it had before."""

from __future__ import annotations

from typing import Any

from nn.layers import ACTIVATIONS, MLP, Layer, Neuron, Sequential
from nn.losses import bce, cross_entropy, mse


def blueprint(model: Any, loss: Any) -> list[Any] | None:
    """All that shapes the graph of `loss(model(x), y)`, or None if any of the code is a user's.

    >>> model = MLP(2, [3, 1])
    >>> before = blueprint(model, mse)
    >>> model.layers[0].neurons[0].b.data = 5.0
    >>> blueprint(model, mse) == before, blueprint(model, lambda a, y: a - y)
    (True, None)
    """
    if loss not in (mse, bce, cross_entropy):
        return None
    parts, found = [model], []
    for part in parts:  # the list grows as it is walked
        kind = type(part)
        if kind not in (Neuron, Layer, Sequential, MLP) or "forward" in vars(part):
            return None
        if kind is Neuron:
            if part.activation not in ACTIVATIONS.values():
                return None
            inner = [*part.w, part.b]
            found.append([getattr(p, "requires_grad", None) for p in inner])
        else:
            inner = list(part.neurons if kind is Layer else part.layers)
            parts += inner
        found.append([getattr(part, "activation", None), *inner])
    return found
