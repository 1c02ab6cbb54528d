"""One run of a function, kept as arrays: each node's operation, and its operands."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import compress, filterfalse
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograd_core import operations as ops
from autograd_core.backward import topological_order
from autograd_core.floats import is_number, number
from autograd_core.graph import operands
from autograd_core.op import Op, as_list
from autograd_core.replay.randomness import Generators
from autograd_core.replay.watching import RecordError, Watch
from autograd_core.value import CONSTANT, Value, _node

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

# The kinds of node that are not operations. A kind from 0 up is a place in `Recording.ops`.
ARGUMENT = -1  # differs from row to row
HELD = -2  # a Value that the function closes over: the same for every row, and read at each replay
NUMBER = -3  # a plain number


class Recording:
    """The graph of `f`. Nodes are numbered in topological order, and the plain numbers follow.

    kinds      for each node
    operands   three for each node, or −1; `lists` has them for a node that takes any number
    numbers    of the nodes of kind NUMBER
    varied     leaves that `f` closes over, but which are to be further arguments of the replay
    """

    def __init__(
        self,
        f: Callable[..., Any],
        example: Sequence[float],
        requires_grad: bool = True,
        varied: Sequence[Value] = (),
    ) -> None:
        watch, generators = Watch(), Generators(f)
        given = [Value(x, requires_grad=requires_grad) for x in example]
        try:
            result = watch.run(f, given)
        except Exception:
            generators.rewind()
            raise
        generators.refuse_draws(lambda: f(*given))
        self.one_output = isinstance(result, Value) or is_number(result)
        if not self.one_output and not isinstance(result, Iterable):
            raise TypeError(
                f"The function must return a Value or a list of them, not {result!r:.60}."
            )
        results = [result] if self.one_output else as_list(result, "A recorded function's result")
        self.results = [
            v if isinstance(v, Value) else Value(number(v, "A recorded function's result"))
            for v in results
        ]
        self.given = [*given, *varied]
        self.began = watch.began
        everything = _node(ops.total, (*self.results, *self.given), None, (), None, 0.0, False)
        self.nodes = topological_order(everything)[:-1]
        self._born = _column("_born", self.nodes)
        self.arguments, self.outputs = self.find(self.given), self.find(self.results)
        self._read_operations()
        self._refuse_cut_gradients(given, requires_grad)

    def _refuse_cut_gradients(self, given: list[Value], requires_grad: bool) -> None:
        cut = any(v.requires_grad != requires_grad for v in given)
        for v in filterfalse(attrgetter("requires_grad"), self.nodes):
            if v._born > self.began and v.op is not None and v.op.slopes is not None:
                cut = cut or any(operand.requires_grad for operand, _ in v._operands())
        if cut:
            raise RecordError(
                "Cannot record the function: it sets requires_grad on an argument or a result, "
                "and a replay takes the gradient along every path."
            )

    def find(self, values: Sequence[Value]) -> Ints:
        """The number of each Value's node, or −1 for one that is not in the graph."""
        return self._born_at(_column("_born", values))

    def _born_at(self, born: Floats) -> Ints:
        places = np.searchsorted(self._born, born).clip(max=len(self._born) - 1)
        return np.where(self._born[places] == born, places, -1)

    def _read_operations(self) -> None:
        n, first = len(self.nodes), int(np.searchsorted(self._born, self.began))
        own = self.nodes[first:]  # older nodes are held, whatever they were computed from
        used = list(map(attrgetter("op"), own))
        self.ops: list[Op] = [op for op in dict.fromkeys(used) if op is not None]
        kind_of: dict[Op | None, int] = {None: HELD, **{op: i for i, op in enumerate(self.ops)}}
        kinds = np.full(n, HELD)
        kinds[first:] = np.fromiter(map(kind_of.__getitem__, used), np.int64, len(used))
        kinds[self.arguments] = ARGUMENT
        arity = np.array([*(op.arity or 4 for op in self.ops), 0, 0])[kinds]
        table = np.full((n, 3), -1)
        self._numbers: list[Floats] = []
        self._count = n
        for column, (node, seen) in enumerate([("_a._born", "_x"), ("_b._born", "_y")]):
            chosen = (arity > column) & (arity <= 2)
            nodes = list(compress(own, chosen[first:].tolist()))
            found = self._born_at(_column(node, nodes))
            plain = found < 0
            found[plain] = self._add_numbers(_column(seen, list(compress(nodes, plain.tolist()))))
            table[chosen, column] = found
        self.lists: dict[int, Ints] = {}
        wide = np.flatnonzero(arity > 2).tolist()
        place = {**dict(zip(self.nodes, range(n), strict=True)), CONSTANT: -1} if wide else {}
        for i in wide:
            v = self.nodes[i]
            found = np.fromiter(map(place.__getitem__, v._a), np.int64, len(v._a))
            if len(found) and found.min() < 0:
                found[found < 0] = self._add_numbers(np.array(v._x)[found < 0])
            self.lists[i] = found
        # Equal numbers become one node. Comparing their bits keeps 0 and -0 apart.
        bits, which = np.unique(np.concatenate(self._numbers).view(np.int64), return_inverse=True)
        self.numbers: Floats = bits.view(np.float64)
        merged = np.concatenate([np.arange(n), n + which, [-1]])
        for i in wide:
            self.lists[i] = merged[self.lists[i]]
        table = merged[table]
        for i in np.flatnonzero(arity == 3).tolist():
            table[i] = self.lists.pop(i)
        self.kinds = np.concatenate([kinds, np.full(len(bits), NUMBER)])
        self.operands = np.concatenate([table, np.full((len(bits), 3), -1)])

    def _add_numbers(self, numbers: Floats) -> Ints:
        self._numbers.append(numbers)
        self._count += len(numbers)
        return np.arange(self._count - len(numbers), self._count)

    def has_the_shape_of(self, other: Recording) -> bool:
        """Whether one program serves both recordings."""
        pairs = [
            (self.kinds, other.kinds),
            (self.operands, other.operands),
            (self.numbers, other.numbers),
            (self.outputs, other.outputs),
            *zip(self.lists.values(), other.lists.values(), strict=False),
        ]
        return self.ops == other.ops and all(a.tobytes() == b.tobytes() for a, b in pairs)

    def rebuild(self, row: Sequence[float]) -> tuple[list[Value], list[Value]]:
        """The same graph, built by the eager engine at another row: its arguments and results."""
        arguments = [Value(x, old.label) for x, old in zip(row, self.given, strict=True)]
        new = dict(zip(self.given, arguments, strict=True))
        for node in self.nodes:
            if node.op is not None and node._born > self.began:
                inputs = [x if v is None else new.get(v, v) for v, x in operands(node)]
                new[node] = node._apply_op(node.op, inputs)
                new[node]._name = node._name
        return arguments, [new.get(v, v) for v in self.results]


def _column(attribute: str, values: Sequence[Value]) -> Floats:
    return np.fromiter(map(attrgetter(attribute), values), np.float64, len(values))
