"""Activation functions: their names, and how one is applied to a list."""

from collections.abc import Callable
from functools import partial
from typing import Any

from autograd_core import Value, relu, sigmoid, softmax, softplus, tanh
from autograd_core.functions import gelu, leaky_relu
from autograd_core.op import ListOp, Op
from autograd_core.support.validation import check_choice
from nn.layers.shapes import each, each_vector, is_nested

Activation = str | Callable[..., Any]


def linear(z: Any) -> Any:
    """No activation at all."""
    return z


ACTIVATIONS: dict[str, Callable[..., Any]] = {
    f.__name__: f for f in (relu, sigmoid, tanh, softplus, leaky_relu, gelu, linear, softmax)
}


def activation_name(activation: Callable[..., Any]) -> str:
    """What an activation is called in summaries and pictures."""
    activation = activation.func if isinstance(activation, partial) else activation
    return str(getattr(activation, "__name__", type(activation).__name__))


def activation_of(given: Any) -> Callable[..., Any]:
    """The function that the user gave, or named."""
    function: Callable[..., Any] = given
    if isinstance(given, type):
        raise TypeError(f"An activation is a function or a name, not the class {given.__name__}.")
    if not callable(function):
        function = ACTIVATIONS[check_choice("An activation", given, ACTIVATIONS)]
    return function


def apply_function(f: Callable[..., Any], x: Any) -> Any:
    """`f` of each number if it is known to take one, softmax of each vector, and else f(x)."""
    if _takes_one_number(f):
        return each(f, x)
    if f is softmax:
        return each_vector(softmax, x)
    try:
        return f(x)
    except (TypeError, AttributeError) as error:
        if is_nested(x):
            error.add_note(
                f"Sequential gave {activation_name(f)} the whole list. If it takes one number, "
                "give it to the layer before as its activation."
            )
        raise


def _takes_one_number(f: Any) -> bool:
    f = f.func if isinstance(f, partial) else f
    if isinstance(f, Op):
        return not isinstance(f, ListOp)
    return f is abs or f is leaky_relu or f is getattr(Value, activation_name(f), None)
