"""The base class of every model."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from autograd_core import Value

if TYPE_CHECKING:
    from nn.summary import Summary

_CONTAINERS = (list, tuple, deque, dict)


class Module:
    """A model, or a part of one. Keep Values and Modules in attributes, and write `forward`.

    >>> class Line(Module):
    ...     def __init__(self):
    ...         self.slope, self.offset = Value(2.0), Value(1.0)
    ...     def forward(self, x):
    ...         return self.slope * x[0] + self.offset
    >>> Line()([3.0]).data, len(Line().parameters())
    (7.0, 2)
    """

    def forward(self, x: Any) -> Any:
        """The output for one example."""
        raise NotImplementedError(f"{type(self).__name__} needs a method forward(self, x).")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.forward(*args, **kwargs)

    def parameters(self) -> list[Value]:
        """Each leaf Value that needs a gradient, once, in the order of the attributes."""
        found = walk(self, Value)
        return [p for _, p in found if p.op is None and p.requires_grad]

    def zero_grad(self) -> None:
        """Forget the last gradient. Without this, `backward` would add the next one to it."""
        for p in self.parameters():
            p.grad = 0.0

    def summary(self) -> Summary:
        """A table of the weights W, the biases B and their total T, layer by layer."""
        from nn.summary import summarise

        return summarise(self)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        parts = value[:1] if isinstance(value, (list, tuple)) else [value]
        if any(isinstance(part, Module) for part in parts):
            self._number_layers()

    def _number_layers(self) -> None:
        from nn.layers import Layer

        for number, (_, layer) in enumerate(walk(self, Layer), start=1):
            layer._place.number = number


Path = tuple[Any, ...]  # (the path of the holder, an attribute's name or an item's key), or ()


def walk(model: object, kind: type) -> Iterator[tuple[Path, Any]]:
    """Each `kind` of thing in a model's attributes, lists, dicts and object arrays, once."""
    seen = {id(model)}
    stack: list[tuple[Path, Iterator[tuple[Any, Any]]]] = [((), _contents(model))]
    while stack:
        path, contents = stack[-1]
        for key, thing in contents:
            if id(thing) in seen:
                continue
            if isinstance(thing, kind):
                seen.add(id(thing))
                yield (path, key), thing
            elif isinstance(thing, (Module, *_CONTAINERS)) or _is_object_array(thing):
                seen.add(id(thing))
                stack.append(((path, key), _contents(thing)))
                break
        else:
            stack.pop()


def dotted(path: Path) -> str:
    """A path from `walk` in words: 'layers.0.neurons.1.b'."""
    keys = []
    while path:
        path, key = path
        keys.append(str(key))
    return ".".join(reversed(keys))


def _is_object_array(thing: object) -> bool:
    return hasattr(thing, "flat") and getattr(thing, "dtype", None) == "O"


def _contents(thing: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(thing, dict):
        return iter(thing.items())
    if isinstance(thing, _CONTAINERS):
        return enumerate(thing)
    return enumerate(thing.flat) if _is_object_array(thing) else iter(vars(thing).items())
