"""Networks: layers, one after the other."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from autograd_core import relu
from autograd_core.support.validation import check_int
from nn.init import generator
from nn.layers.activations import Activation, activation_of, apply_function
from nn.layers.base import BuiltIn, check_size
from nn.layers.dense import Layer
from nn.module import Module


class Sequential(BuiltIn):
    """Modules, or plain functions, applied one after the other.

    A function of one number, such as `tanh`, is applied to each. Any other gets the whole list.

    >>> Sequential(Layer(2, 3, "tanh"), Layer(3, 1, "sigmoid"))
    Sequential(Layer(2, 3, 'tanh'), Layer(3, 1, 'sigmoid'))
    """

    def __init__(self, *modules: Callable[[Any], Any]) -> None:
        if not modules:
            raise ValueError("Sequential needs at least one module.")
        for module in modules:
            if not callable(module) or isinstance(module, type):
                raise TypeError(f"Sequential(a, b, …) chains modules, not {module!r:.60}.")
        self.layers: list[Any] = list(modules)
        self._number_layers()

    def forward(self, x: Any) -> Any:
        for layer in self.layers:
            x = layer(x) if isinstance(layer, Module) else apply_function(layer, x)
        return x

    _holds = ("layers",)

    def _check_new_attribute(self, name: str, value: Any) -> None:
        if isinstance(value, Module):
            raise AttributeError(
                f"{type(self).__name__} would never call its attribute {name!r}. "
                "Add a layer with model.layers.append(layer), or write a Module of your own."
            )
        super()._check_new_attribute(name, value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.layers))})"


class MLP(Sequential):
    """A multi-layer perceptron with `n_in` inputs, and one layer for each number in `sizes`.

    `activation` serves the hidden layers: a name, a function, or a list with one for each.
    `output` is the activation of the last layer.

    >>> len(MLP(2, [4, 4, 1]).parameters())
    37
    """

    layers: list[Layer]

    def __init__(
        self,
        n_in: int,
        sizes: Sequence[int],
        activation: Activation | Sequence[Activation] = "relu",
        output: Activation = "linear",
        *,
        init: str = "auto",
        seed: Any = None,
    ) -> None:
        if isinstance(sizes, (str, set)) or not np.iterable(sizes):
            raise TypeError(f"sizes is a list of layer sizes, such as [16, 1], not {sizes!r:.60}.")
        widths = [check_int("n_in", n_in), *(check_int("A layer's size", size) for size in sizes)]
        hidden = len(widths) - 2
        if hidden < 0:
            raise ValueError("sizes is empty. It needs at least the size of the output layer.")
        check_size(sum((before + 1) * size for before, size in pairwise(widths)))
        if not isinstance(activation, (list, tuple)):
            activation = [activation_of(activation)] * hidden
        if len(activation) != hidden:
            raise ValueError(
                f"There are {hidden} hidden layer(s), but {len(activation)} activation(s). "
                "The last layer's activation is given as output=."
            )
        rng = generator(seed)
        plan = zip(widths, widths[1:], activation, strict=False)
        layers = [Layer(*layer, init=init, seed=rng) for layer in plan]
        reads_relu = bool(layers) and layers[-1].activation is relu
        last = Layer(widths[-2], widths[-1], output, init=init, seed=rng, _reads_relu=reads_relu)
        super().__init__(*layers, last)
