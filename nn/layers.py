"""Neurons, layers of neurons, and networks of layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograd_core import Value, dot, relu, sigmoid, softmax, softplus, tanh
from autograd_core.support.console import for_console
from autograd_core.support.garbage import gc_paused
from autograd_core.support.validation import check_choice, check_int, check_list, is_number
from nn.init import Start, generator, starting_points
from nn.labels import LayerPlace, Name, Place
from nn.module import Module

Activation = str | Callable[..., Any]

MAX_PARAMETERS = 20_000_000  # in one layer or network; each takes about 250 bytes


def linear(z: Any) -> Any:
    """No activation at all."""
    return z


ACTIVATIONS: dict[str, Callable[..., Any]] = {
    f.__name__: f for f in (relu, sigmoid, tanh, softplus, linear, softmax)
}


class Neuron(Module):
    """a = f(z), where z = w₁x₁ + … + wₙxₙ + b.

    >>> neuron = Neuron(2, "sigmoid", init="zeros")
    >>> neuron([1.0, 2.0])
    Value(data=0.5, grad=0.0, label='a')
    """

    def __init__(
        self,
        n_in: int,
        activation: Activation = "relu",
        *,
        init: str = "auto",
        seed: Any = None,
        _start: Start | None = None,
    ) -> None:
        n_in = check_int("n_in", n_in)
        _check_size(n_in, [1])
        self.activation = _function(activation)
        if self.activation is softmax:
            raise ValueError("softmax compares neurons, so give it to a Layer, not to one Neuron.")
        name = activation_name(self.activation)
        weights, bias = _start or next(starting_points(init, name, n_in, 1, generator(seed)))
        self._place = place = Place()
        self._z, self._a = Name("z", place), Name("a", place)
        self.w = [_parameter(w, Name("w", place, k)) for k, w in enumerate(weights, start=1)]
        self.b = _parameter(bias, Name("b", place))

    def forward(self, x: Any) -> Any:
        return self._fire(_inputs(self, x, len(self.w)))

    def _fire(self, x: list[Any]) -> Any:
        z = dot(self.w, x, self.b)
        z.tag = self._z
        a = self.activation(z)
        if isinstance(a, Value) and not a.tag and a.op is not None:
            a.tag = self._a
        return a

    def __repr__(self) -> str:
        return for_console(f"Neuron({len(self.w)}, {activation_name(self.activation)!r})")


class Layer(Module):
    """`n_out` neurons that share their inputs: a = f(Wx + b).

    >>> [a.data for a in Layer(3, 2, "softmax", init="zeros")([1, 2, 3])]
    [0.5, 0.5]
    """

    def __init__(
        self,
        n_in: int,
        n_out: int,
        activation: Activation = "relu",
        *,
        init: str = "auto",
        seed: Any = None,
        _reads_relu: bool = False,
    ) -> None:
        self.n_in, self.n_out = check_int("n_in", n_in), check_int("n_out", n_out)
        _check_size(self.n_in, [self.n_out])
        self.activation = _function(activation)
        if self.activation is softmax and self.n_out == 1:
            raise ValueError("The softmax of one neuron is always 1. For two classes, use sigmoid.")
        each = linear if self.activation is softmax else self.activation
        name = activation_name(self.activation)
        starts = starting_points(init, name, self.n_in, self.n_out, generator(seed), _reads_relu)
        self._place = LayerPlace(self.n_out, name)
        with gc_paused():
            self.neurons = [Neuron(n_in, each, _start=start) for start in starts]
        for j, neuron in enumerate(self.neurons, start=1):
            neuron._place.layer, neuron._place.index = self._place, j

    def forward(self, x: Any) -> Any:
        x = _inputs(self, x, self.n_in)
        outputs = [neuron._fire(x) for neuron in self.neurons]
        if self.activation is softmax:
            outputs = softmax(outputs)
            for a, neuron in zip(outputs, self.neurons, strict=True):
                a.tag = neuron._a
        return outputs[0] if len(outputs) == 1 else outputs

    @property
    def weights(self) -> NDArray[np.float64]:
        """A copy of the weights' numbers, W, with one row for each neuron."""
        return np.array([[w.data for w in neuron.w] for neuron in self.neurons])

    @property
    def biases(self) -> NDArray[np.float64]:
        """A copy of the biases' numbers, b."""
        return np.array([neuron.b.data for neuron in self.neurons])

    def _number_layers(self) -> None:
        """A layer holds neurons, and no layers."""

    def __repr__(self) -> str:
        return for_console(
            f"Layer({self.n_in}, {self.n_out}, {activation_name(self.activation)!r})"
        )


class Sequential(Module):
    """Modules, or plain functions, applied one after the other.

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
            x = layer(x)
        return x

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
        _check_size(widths[0], widths[1:])
        if not isinstance(activation, (list, tuple)):
            activation = [_function(activation)] * hidden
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


def activation_name(activation: Callable[..., Any]) -> str:
    """What an activation is called in summaries and pictures."""
    return str(getattr(activation, "__name__", type(activation).__name__))


def _function(activation: Any) -> Callable[..., Any]:
    function: Callable[..., Any] = activation
    if not callable(function):
        function = ACTIVATIONS[check_choice("An activation", activation, ACTIVATIONS)]
    return function


def _parameter(data: float, name: Name) -> Value:
    parameter = Value(data)
    parameter.tag = name
    return parameter


def _check_size(n_in: int, sizes: list[int]) -> None:
    count = sum((before + 1) * size for before, size in zip([n_in, *sizes], sizes, strict=False))
    if count > MAX_PARAMETERS:
        raise ValueError(f"That is {count:,} parameters, and the limit is {MAX_PARAMETERS:,}.")


def _inputs(module: Module, x: Any, n_in: int) -> list[Any]:
    """One example as a list of the right length. A single input needs no list around it."""
    if type(x) is not list:
        x = [x] if isinstance(x, Value) or is_number(x) else check_list(repr(module), x)
    if x and (isinstance(x[0], (list, tuple)) or getattr(x[0], "ndim", 0)):
        raise ValueError(f"{module!r} takes one example. For many rows, use nn.predict(model, X).")
    if len(x) != n_in:
        raise ValueError(f"{module!r} takes {n_in} input(s), but was given {len(x)}.")
    inputs: list[Any] = x
    return inputs
