"""What the steps say about a layer that is not made of neurons, or a bundle of like operations."""

from __future__ import annotations

from math import hypot

from autograd_core.support.display import plural
from visualize.formulas.equations import equals
from visualize.graph.groups import Block
from visualize.graph.reading import Graph


class BlockWords:
    """It answers as `LayerWords` does. `output` is the vector h, for the layer that follows."""

    output = "h"

    def __init__(self, block: Block, graph: Graph, name: str) -> None:
        self.block, self.graph = block, graph
        layer = block.place.layer
        self.name = f"the box “{name}”"
        if layer is not None:
            self.name = f"{name} ({layer.kind})" if layer.number else f"the {layer.kind} layer"
        self.delta = f"the gradient of {self.name}"

    def forward(self, given: str) -> str:
        count = plural(len(self.block.outputs), "value")
        return f"{self.name[0].upper()}{self.name[1:]} computes h, which has {count}."

    def shares(self, taker: str, is_vector: bool) -> str:
        takers = "each of its inputs" if is_vector else taker
        return f"From {self.name}, {takers} gets a share through every operation that used it"

    def length(self) -> str:
        return f"‖grad‖ {equals(hypot(*(self.graph.grads[v] for v in self.block.outputs)))}"

    def to_delta(self) -> str:
        return f"That gives {self.delta}, whose length is {self.length()}."

    def gradients(self, given: str) -> str:
        length = hypot(*(self.graph.grads[p] for p in self.block.parameters))
        return (
            f"Each parameter of {self.name} adds up its shares from every place where it is used. "
            f"The length of their gradients {equals(length)}."
        )
