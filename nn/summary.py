"""Counting a model's parameters: W = Σ Nₗ Nₗ₋₁ weights, B = Σ Nₗ biases, and T = W + B."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from autograd_core import Value
from autograd_core.support.display import Shown, Table
from nn.structure import Part, Tensor, built_in_layers, joined, tensors


class Count(NamedTuple):
    """A layer, or Values outside any layer. Those have only a name and a total."""

    name: str
    inputs: int | None = None
    neurons: int | None = None
    activation: str | None = None
    weights: int | None = None
    biases: int | None = None
    total: int = 0


@dataclass(frozen=True, repr=False)
class Summary(Shown):
    """What `model.summary()` returns. A shared parameter counts once; `total` includes `frozen`."""

    title: str
    rows: list[Count]
    frozen: int

    @property
    def weights(self) -> int:
        return sum(row.weights or 0 for row in self.rows)

    @property
    def biases(self) -> int:
        return sum(row.biases or 0 for row in self.rows)

    @property
    def total(self) -> int:
        return sum(row.total for row in self.rows)

    def table(self) -> Table:
        headers = ["layer", "inputs", "neurons", "activation", "weights", "biases", "total"]
        last = Count("total", weights=self.weights, biases=self.biases, total=self.total)
        rows = [[_cell(entry) for entry in row] for row in (*self.rows, last)]
        others = self.total - self.weights - self.biases
        notes = [f"T includes {others:,} outside any layer."] if others else []
        notes += [f"{self.frozen:,} of the {self.total:,} are frozen."] if self.frozen else []
        return Table(headers, rows, title=self.title, note=" ".join(notes))


def _cell(entry: object) -> str:
    return f"{entry:,}" if isinstance(entry, int) else str(entry or "")


def summarise(model: Part) -> Summary:
    """W, B and T for each layer of the model.

    >>> from nn import MLP
    >>> summary = summarise(MLP(2, [4, 4, 1]))
    >>> summary.weights, summary.biases, summary.total
    (28, 9, 37)
    """
    left = tensors(model)
    counted: set[Value] = set()

    def count(tensor: Tensor) -> int:
        before = len(counted)
        counted.update(tensor.flat)
        return len(counted) - before

    rows = []
    for name, (layer, own) in built_in_layers(model).items():
        sizes = {key: count(left.pop(joined(name, key))) for key in own}
        biases = sum(size for key, size in sizes.items() if "bias" in key)
        weights = sum(sizes.values()) - biases
        shape: tuple[int, int, str] = layer._dimensions()
        rows.append(Count(_title(name, layer), *shape, weights, biases, weights + biases))
    others: dict[str, int] = {}
    for name, tensor in left.items():
        holder = re.sub(r"^([^.]*(\.\d+(?=\.\D))?)\..*", r"\1", name)  # cells.3.w.0 is in cells.3
        others[holder] = others.get(holder, 0) + count(tensor)
    rows += [Count(name, total=total) for name, total in others.items()]
    return Summary(type(model).__name__, rows, frozen=sum(not p.requires_grad for p in counted))


def _title(name: str, layer: Any) -> str:
    """The l of w⁽ˡ⁾, then the user's own name for the layer, and its kind."""
    place = layer._layer_place()
    if place is None:
        return name or "neuron"
    words = [] if re.fullmatch(r"(layers\.\d+)?", name) else [name]
    words += [] if place.kind == "Layer" else [place.kind]
    return f"{place.number or 1}: {', '.join(words)}".removesuffix(": ")
