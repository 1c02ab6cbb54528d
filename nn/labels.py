"""The lecture's names for what is inside a network: w⁽ˡ⁾ⱼₖ, b⁽ˡ⁾ⱼ, z⁽ˡ⁾ⱼ and a⁽ˡ⁾ⱼ, counted from 1.

A Value holds a `Name` in place of a label. That costs a neuron one assignment, follows the layer
when it is numbered, and tells a picture which neuron and layer the Value belongs to.
"""

from __future__ import annotations

from copy import deepcopy
from typing import Any

from autograd_core import Value

_RAISED = str.maketrans("0123456789()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class LayerPlace:
    """Shared by the neurons of one layer. `number` is None until the layer joins a network."""

    def __init__(self, size: int, activation: str) -> None:
        self.number: int | None = None
        self.size = size
        self.activation = activation


class Place:
    """Where a neuron stands: `index` in `layer`. Both are None for a neuron on its own."""

    def __init__(self) -> None:
        self.layer: LayerPlace | None = None
        self.index: int | None = None


class Name:
    """A neuron's `symbol` ("w", "b", "z" or "a"); a weight's has the number `k` of its input."""

    __slots__ = ("k", "place", "symbol")

    def __init__(self, symbol: str, place: Place, k: int | None = None) -> None:
        self.symbol, self.place, self.k = symbol, place, k

    def __reduce__(self) -> tuple[Any, ...]:
        # Far quicker than the default, and each weight has one.
        return Name, (self.symbol, self.place, self.k)

    def __deepcopy__(self, memo: dict[int, Any]) -> Name:
        return Name(self.symbol, deepcopy(self.place, memo), self.k)

    def __str__(self) -> str:
        layer = self.place.layer
        return notation(self.symbol, layer.number if layer else None, self.place.index, self.k)


def notation(symbol: str, layer: int | None, *indices: int | None) -> str:
    """A symbol with its layer above and its indices below. None leaves a part out.

    >>> notation("w", 2, 1, 3), notation("w", 1, 12, 3), notation("x", None, 2)
    ('w⁽²⁾₁₃', 'w⁽¹⁾₁₂,₃', 'x₂')
    """
    below = [str(i) for i in indices if i is not None]
    digits = "".join(below)
    above = "" if layer is None else f"({layer})".translate(_RAISED)
    return (
        symbol
        + above
        + (digits if len(digits) == len(below) else ",".join(below)).translate(_LOWERED)
    )


def name_of(value: Value) -> Name | None:
    """The place and role of a Value that a neuron made, unless the user has relabelled it."""
    return value.tag if isinstance(value.tag, Name) else None
