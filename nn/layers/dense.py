"""A neuron, and a layer of neurons."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from autograd_core import Value, dot, softmax
from autograd_core.support.garbage import gc_paused
from autograd_core.support.validation import check_int
from nn.init import Start, generator, starting_points
from nn.labels import Place
from nn.layers.activations import Activation, activation_name, activation_of, linear
from nn.layers.base import BuiltIn, Weighted, check_size
from nn.layers.parameters import OfNeurons, WeightList, numbers_of, tensors_of
from nn.layers.shapes import vector
from nn.structure import Tensor


class Neuron(BuiltIn):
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
        check_size(n_in + 1)
        self.activation = activation_of(activation)
        name = activation_name(self.activation)
        weights, bias = _start or next(starting_points(init, name, n_in, 1, generator(seed)))
        self.place = Place()
        self.w: list[Value] = WeightList(
            self.place.parameter(w, "w", k) for k, w in enumerate(weights, 1)
        )
        self.b = self.place.parameter(bias, "b")

    def forward(self, x: Any) -> Any:
        x = vector(self, x, self.n_in)
        z = self.place.label("z", dot(self.w, x, self.b))
        return self.place.label("a", self.activation(z))

    weight, bias = OfNeurons("w"), OfNeurons("b")
    weights, biases = numbers_of("weight"), numbers_of("bias")
    _arguments = ("n_in", "activation")
    _holds = ("place", "w", "b")
    _is_layer = True

    @property
    def n_in(self) -> int:
        return len(self.w)

    def _checked(self, name: str, given: Any) -> Any:
        if name in ("w", "b") and name in vars(self):
            return OfNeurons.replacement(self, name, given)
        if name == "activation" and (given := activation_of(given)) is softmax:
            raise ValueError("softmax compares neurons, so give it to a Layer, not to one Neuron.")
        return given

    def _tensors(self) -> dict[str, Tensor]:
        return tensors_of([self])

    def _dimensions(self) -> tuple[int, int, str]:
        return self.n_in, 1, activation_name(self.activation)


class Layer(Weighted):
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
        self.n_in, n_out = check_int("n_in", n_in), check_int("n_out", n_out)
        check_size((self.n_in + 1) * n_out)
        self.activation = activation_of(activation)
        each = _for_each_neuron(self.activation, n_out)
        name = activation_name(self.activation)
        starts = starting_points(init, name, self.n_in, n_out, generator(seed), _reads_relu)
        self._take_place(n_out, name)
        with gc_paused():
            self.neurons = [Neuron(n_in, each, _start=start) for start in starts]

    def forward(self, x: Any) -> Any:
        x = vector(self, x, self.n_in)
        outputs = [neuron(x) for neuron in self.neurons]
        if self.activation is softmax:
            outputs = softmax(outputs)
            for neuron, a in zip(self.neurons, outputs, strict=True):
                neuron.place.label("a", a)
        return outputs[0] if len(outputs) == 1 else outputs

    weight, bias = OfNeurons("w"), OfNeurons("b")
    weights, biases = numbers_of("weight"), numbers_of("bias")
    _arguments = ("n_in", "n_out", "activation")
    _holds = ("place", "neurons")

    @property
    def n_out(self) -> int:
        return len(self.neurons)

    def _checked(self, name: str, given: Any) -> Any:
        given = super()._checked(name, given)
        if name == "activation" and "neurons" in vars(self):
            each = _for_each_neuron(given, self.n_out)
            for neuron in self.neurons:
                neuron.activation = each
        return given

    def _layer_place(self) -> Any:
        """Number the neurons first, since the user may have added or replaced some."""
        for j, neuron in enumerate(vars(self).get("neurons", ()), start=1):
            place = getattr(neuron, "place", None)
            if isinstance(place, Place) and place.layer in (None, self.place):
                place.layer, place.index, self.place.size = self.place, j, self.n_out
        return super()._layer_place()

    def _tensors(self) -> dict[str, Tensor]:
        return tensors_of(vars(self).get("neurons", []))

    def _dimensions(self) -> tuple[int, int, str]:
        return self.n_in, self.n_out, activation_name(self.activation)


def _for_each_neuron(activation: Callable[..., Any], n_out: int) -> Callable[..., Any]:
    """Softmax belongs to the whole layer, and leaves each neuron linear."""
    if activation is softmax and n_out == 1:
        raise ValueError("The softmax of one neuron is always 1. For two classes, use sigmoid.")
    return linear if activation is softmax else activation
