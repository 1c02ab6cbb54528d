"""A graph with less detail: one example stands for a batch, one box for a neuron or a layer."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from math import isfinite

from autograd_core import Value, functions
from autograd_core import operations as ops
from autograd_core.graph import operands
from nn.labels import Place, name_of
from visualize.graph.reading import Graph, Link

SUMS = (ops.add, ops.sub, ops.total, functions.mean)


@dataclass(eq=False)
class Group:
    """One call of a neuron or of a layer. `outputs` are the activations that it holds."""

    place: Place
    is_layer: bool
    zs: list[Value] = field(default_factory=list)
    parameters: list[Value] = field(default_factory=list)
    members: list[Value] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)


Unit = Value | Group  # what one box stands for


def neuron_of(node: Value) -> Place | None:
    """The neuron whose z this node is."""
    if node.op is not ops.weighted_sum:
        return None
    name = name_of(node)
    if name is None and (bias := operands(node)[-1][0]) is not None:  # z has been relabelled
        name = name_of(bias)
    return name.place if name is not None and name.symbol in ("z", "b") else None


def weights_and_bias(z: Value) -> list[Value]:
    found = [v for v, _ in operands(z)]
    return [v for v in (*found[: len(found) // 2], found[-1]) if v is not None]


def inputs_of(z: Value) -> tuple[Hashable, ...]:
    """What a neuron was given. The neurons of one call of a layer agree in this."""
    found = operands(z)
    return tuple(x.hex() if v is None else id(v) for v, x in found[len(found) // 2 : -1])


def repeats(graph: Graph, by_layer: bool, keep: Value | None = None) -> dict[Value, set[Value]]:
    """For each sum, the terms that only repeat another: the same operations and parameters.

    With `by_layer`, the neurons of a layer count as the same too. The term with `keep` stays.
    """
    shapes: dict[Hashable, int] = {}
    shape: dict[Value, int] = {}
    skipped, wanted = {}, set() if keep is None else {keep}
    for node, sources in graph.sources.items():
        name = name_of(node) if by_layer else None
        key: Hashable
        if name is not None and name.place.layer is not None:
            key = (name.place.layer, name.symbol)
        elif node.op is None:
            key = id(node) if node.requires_grad else None
        else:
            key = (node.op, *map(shape.__getitem__, sources))
        shape[node] = shapes.setdefault(key, len(shapes))
        if wanted and not wanted.isdisjoint(sources):
            wanted.add(node)
        if len(sources) > 1 and node.op in SUMS:
            terms = [v for v in sources if v.op is not None and v.requires_grad]
            if len(terms) > 1:
                # The first term of each shape stays, or else the first that has gone wrong.
                ranked = sorted(terms, key=lambda v: (v not in wanted, isfinite(v.data)))
                kept = {shape[v]: v for v in reversed(ranked)}
                if others := set(terms).difference(kept.values()):
                    skipped[node] = others
    return skipped


class Outline:
    """`graph` without its `skipped` terms, at a `level`. The neuron `opened` is not grouped."""

    def __init__(
        self,
        graph: Graph,
        level: str = "op",
        skipped: dict[Value, set[Value]] | None = None,
        opened: Place | None = None,
    ) -> None:
        self.graph, self.level, self.skipped = graph, level, skipped or {}
        self.nodes = self._reachable() if skipped else list(graph.sources)
        self.groups: dict[Value, Group] = {}
        self.units: list[Unit] = list(self.nodes)
        if level != "op":
            self._group(opened)
            self.units = self._used_units()

    def unit(self, node: Value) -> Unit:
        return self.groups.get(node, node)

    def inputs(self, unit: Unit) -> list[tuple[Value, Link]]:
        """The links that lead into `unit`, each with the node whose operand it is."""
        if isinstance(unit, Value):
            return [(unit, link) for link in self.graph.links(unit)]
        z, *others = unit.zs
        own, alike = set(unit.parameters), set(others)
        return [
            (node, link)
            for node in unit.members
            if node not in alike
            for link in self.graph.links(node)
            if link.source not in own
            and (node is z if link.source is None else self.unit(link.source) is not unit)
        ]

    def is_skipped(self, node: Value, link: Link) -> bool:
        return link.source in self.skipped.get(node, ())

    def _kept_sources(self, node: Value) -> list[Value]:
        sources, skipped = self.graph.sources[node], self.skipped.get(node)
        return [v for v in sources if v not in skipped] if skipped else sources

    def _reachable(self) -> list[Value]:
        found = {self.graph.root}
        for node in reversed(self.graph.sources):
            if node in found:
                found.update(self._kept_sources(node))
        return [node for node in self.graph.sources if node in found]

    def _used_units(self) -> list[Unit]:
        """Every unit, but for the parameters that only their own group uses."""
        own = {group: set(group.parameters) for group in set(self.groups.values())}
        used = {self.graph.root}
        for node in self.nodes:
            inside = own[self.groups[node]] if node in self.groups else ()
            used.update(v for v in self._kept_sources(node) if v not in inside)
        return list(dict.fromkeys(self.unit(node) for node in self.nodes if node in used))

    def _group(self, opened: Place | None) -> None:
        age = {node: i for i, node in enumerate(self.nodes)}
        latest: dict[Place, Group] = {}
        call, previous = None, 0
        for node in self.nodes:
            if (place := neuron_of(node)) is not None and place is not opened:
                is_layer = self.level == "layer" and place.layer is not None
                is_layer = is_layer and (opened is None or opened.layer is not place.layer)
                if not (
                    is_layer
                    and call is not None
                    and call.place.layer is place.layer
                    and previous < (place.index or 0)
                    and inputs_of(call.zs[0]) == inputs_of(node)
                ):
                    call = Group(place, is_layer)
                previous = place.index or 0
                latest[place] = self.groups[node] = call
                call.zs.append(node)
                call.parameters += weights_and_bias(node)
                call.members.append(node)
            elif node.op and (name := name_of(node)) and name.place in latest:
                group = latest[name.place]
                if group.is_layer or node.op is not functions.softmax_output:  # which mixes neurons
                    self._absorb(node, group, age)

    def _absorb(self, output: Value, group: Group, age: dict[Value, int]) -> None:
        """Put an activation into its group, with whatever was computed on the way from z."""
        group.outputs.append(output)
        waiting = [output]
        while waiting:
            node = waiting.pop()
            if node.op is not None and node not in self.groups and age[node] > age[group.zs[0]]:
                self.groups[node] = group
                group.members.append(node)
                waiting += self._kept_sources(node)
