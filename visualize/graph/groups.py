"""Finding the nodes that one box can stand for: a neuron, a layer, or a row of like operations."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from autograd_core import Value, functions
from autograd_core import operations as ops
from nn.labels import Entry, LayerPlace, Place, name_of
from visualize.walks import reachable

Sources = Callable[[Value], list[Value]]

MIN_BUNDLE = 3


@dataclass(eq=False)
class Group:
    """A call of a neuron or of a layer of neurons. `outputs` are the activations that it holds."""

    place: Place
    is_layer: bool
    zs: list[Value] = field(default_factory=list)
    members: list[Value] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)

    @property
    def is_bundle(self) -> bool:
        return not self.zs and self.place.layer is None

    @cached_property
    def parameters(self) -> list[Value]:
        found = (v for z in self.zs for v in (*z.parents[: len(z.parents) // 2], z.parents[-1]))
        return [v for v in dict.fromkeys(found) if v is not None]


class Block(Group):
    """A call of any other layer, such as a Conv2d; or, with no layer, a bundle of like operations.

    It has no z: its gradient is that of its `outputs`.
    """

    def __init__(self, layer: LayerPlace | None, members: list[Value]) -> None:
        outputs = [v for v in members if layer is None or layer_of(v) is layer]
        super().__init__(Place(), True, [], members, outputs)
        self.place.layer = layer

    @cached_property
    def parameters(self) -> list[Value]:
        found = (v for node in self.members for v in node.parents or [node] if v is not None)
        layer = self.place.layer
        return [v for v in dict.fromkeys(found) if layer and v.op is None and layer_of(v) is layer]


def neuron_of(node: Value) -> Place | None:
    """The neuron whose z this node is."""
    if node.op is not ops.weighted_sum:
        return None
    name = name_of(node)
    if name is None and (bias := node.parents[-1]) is not None:  # z has been relabelled
        name = name_of(bias)
    return name.place if name is not None and name.symbol in ("z", "b") else None


def layer_of(node: Value) -> LayerPlace | None:
    """The layer, not made of neurons, whose parameter or output this node is."""
    return node.tag.layer if isinstance(node.tag, Entry) else None


def _inputs(z: Value) -> slice:
    """Where a neuron's inputs are among the operands of its z: after the weights."""
    return slice(len(z.parents) // 2, -1)


def inputs_of(z: Value) -> tuple[Hashable, ...]:
    """What a neuron was given. The neurons of one call of a layer agree in this."""
    given = _inputs(z)
    return tuple(zip(map(id, z.parents[given]), map(float.hex, z.args[given]), strict=True))


def find_groups(
    nodes: Sequence[Value], sources: Sources, by_layer: bool, opened: Place | None
) -> dict[Value, Group]:
    """The group of each node that has one. The neuron `opened` stays as its operations."""
    groups = _blocks(nodes, sources) if by_layer else {}
    latest: dict[Place, Group] = {}
    calls: dict[Hashable, Group] = {}
    bundles: dict[Hashable, Block] = {}
    call = None
    key: Hashable
    for node in nodes:
        if node.op is None or node in groups:
            continue
        if (place := neuron_of(node)) is not None and place is not opened:
            is_layer = by_layer and place.layer is not None
            is_layer = is_layer and (opened is None or opened.layer is not place.layer)
            if not (is_layer and call and _goes_on(call, node, place)):
                # The calls for each step of a sequence take from the same groups, and share a box.
                given = {groups.get(v) for v in node.parents[_inputs(node)] if v is not None}
                shared = is_layer and given and None not in given
                key = (place.layer, frozenset(given)) if shared else node
                call = calls.setdefault(key, Group(place, is_layer))
            assert call is not None
            latest[place] = groups[node] = call
            call.zs.append(node)
            call.members.append(node)
        elif (name := name_of(node)) and name.place in latest:
            group = latest[name.place]
            if group.is_layer or node.op is not functions.softmax_output:  # which mixes neurons
                _absorb(node, group, groups, sources)
        elif by_layer and (key := _bundle_key(node, groups, sources)):
            groups[node] = bundle = bundles.setdefault(key, Block(None, []))
            bundle.members.append(node)
    for bundle in bundles.values():
        bundle.members[:] = bundle.outputs[:] = [v for v in bundle.members if groups[v] is bundle]
    return {v: g for v, g in groups.items() if not g.is_bundle or len(g.members) >= MIN_BUNDLE}


def _goes_on(call: Group, z: Value, place: Place) -> bool:
    """Whether z belongs to the next neuron in this call of a layer."""
    last = call.zs[-1]
    before = neuron_of(last)
    assert before is not None
    if before.layer is not place.layer or (before.index or 0) >= (place.index or 0):
        return False
    given = _inputs(z)
    same = last.args[given] == z.args[given]  # which is quick, but false for a NaN
    alike = same and list(map(id, last.parents[given])) == list(map(id, z.parents[given]))
    return alike or inputs_of(last) == inputs_of(z)


def _absorb(output: Value, group: Group, groups: dict[Value, Group], sources: Sources) -> None:
    """Put an activation into its group, with whatever was computed on the way from z."""
    group.outputs.append(output)
    waiting = [output]
    while waiting:
        node = waiting.pop()
        is_free = node not in groups or groups[node].is_bundle  # a bundle gives way
        if node.op is not None and is_free and node.serial > group.zs[0].serial:
            groups[node] = group
            group.members.append(node)
            waiting += sources(node)


def _bundle_key(node: Value, groups: dict[Value, Group], sources: Sources) -> Hashable:
    """Nodes with one operation on the same layers go together, as in pooling or dropout."""
    given = [groups.get(v) for v in sources(node) if v.requires_grad or v in groups]
    on_layers = given and all(group and group.is_layer for group in given)
    return (node.op, frozenset(given)) if on_layers else None


def _blocks(nodes: Sequence[Value], sources: Sources) -> dict[Value, Group]:
    """Each call of a layer that has no neurons: the nodes from its parameters to its outputs."""
    if not any(map(layer_of, nodes)):
        return {}
    after: dict[Value, LayerPlace] = {}  # what a layer's parameters lead to, short of its outputs
    for node in nodes:
        if layer := layer_of(node):
            if node.op is None:
                after[node] = layer
        elif layer := next((after[v] for v in sources(node) if v in after), None):
            after[node] = layer
    inside: dict[Value, LayerPlace] = {}
    for node in reversed(nodes):
        if node.op is not None and (layer := layer_of(node) or inside.get(node)):
            inside[node] = layer
            inside |= {v: layer for v in sources(node) if v.op and after.get(v) is layer}
            if layer.kind == "LayerNorm":
                inside |= dict.fromkeys(_normalising(node, sources), layer)
    calls: list[tuple[LayerPlace | None, list[Value]]] = [(None, [])]
    rows: dict[LayerPlace, list[Value]] = {}  # an Embedding's outputs are its own parameters
    for node in nodes:
        if node.op is not None:
            if calls[-1][0] is not inside.get(node):
                calls.append((inside.get(node), []))
            calls[-1][1].append(node)
        elif (layer := layer_of(node)) and layer.kind == "Embedding":
            rows.setdefault(layer, []).append(node)
    called = {layer for layer, _ in calls}
    calls += [(layer, entries) for layer, entries in rows.items() if layer not in called]
    blocks = [Block(layer, members) for layer, members in calls if layer]
    return {node: block for block in blocks for node in block.members}


def _normalising(node: Value, sources: Sources) -> list[Value]:
    """For a LayerNorm's γ · x̂, the nodes that made x̂: all that came since the mean was taken."""
    gamma, x_hat = node.parents if node.op is ops.mul else (None, None)
    if gamma is None or x_hat is None or x_hat.op is not ops.mul or gamma.op or not layer_of(gamma):
        return []
    start = x_hat.inputs[0].inputs[-1].serial
    return reachable([x_hat], lambda later: (v for v in sources(later) if v.serial >= start))
