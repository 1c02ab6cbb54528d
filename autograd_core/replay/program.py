"""Schedule a lowered graph: give each node a slot, and write the instructions of both passes.

Nodes are sorted by depth, then by operation, so that a layer's activations lie side by side and
become one instruction. The backward pass is a list of edges, merged into runs in the same way.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_core import operations as ops
from autograd_core import primitives
from autograd_core.replay.jit import kernel
from autograd_core.replay.jit.elementary import SMALL_POWERS
from autograd_core.replay.jit.loops import COPY, HANDING, Loop, forward_loop
from autograd_core.replay.lowering import ROW, Block, Lowered
from autograd_core.replay.recording import CAPTURED, NUMBER, Ints, Recording
from autograd_core.replay.weights import Weights

_WHOLE_POWERS = [b for b in SMALL_POWERS if b.is_integer()]


class Program:
    """The instructions for a recording's outputs, and for the slopes of its one output.

    `wrt` are the arguments whose slopes are wanted, and `trained` the held leaves whose are.
    """

    def __init__(self, recording: Recording, wrt: Any = (), trained: Any = ()) -> None:
        self._graph = graph = Lowered(recording)
        wrt, trained = np.asarray(wrt, np.int64), np.asarray(trained, np.int64)
        self.weights = Weights(len(graph.kinds), trained)
        self.loops: list[Loop] = list(HANDING)
        self._analyse(recording.outputs, np.concatenate([wrt, trained[trained >= 0]]))
        self._choose_loops()
        self._give_slots(recording)
        self.n_arguments = len(recording.arguments)
        self.outputs = self._slot[recording.outputs]
        self.zero, self.one = self._slot[graph.zero], self._slot[graph.one]
        self.blocks = np.zeros((len(self._blocks), 8), np.int64)
        forward, backward = _merged(self._forward_rows()), _merged(self._backward_rows())
        self.code, self.forward_end = np.concatenate([forward, backward]), len(forward)
        self.weights.finish(graph.kinds, graph.numbers)
        self.work = (
            len(self._order) + len(self._edges[0]) + self.blocks[:, :2].prod(axis=1).sum() // 4
        )
        for name in [name for name in vars(self) if name.startswith("_")]:
            delattr(self, name)

    def _analyse(self, outputs: Ints, wanted: Ints) -> None:
        """Find each node's depth, the edges that carry a gradient, and the nodes to compute."""
        graph = self._graph
        kinds, n = graph.kinds, len(graph.kinds)
        has_slopes = np.array([op.slopes is not None for op in graph.ops] + [True] * -ROW)[kinds]
        has_slopes[graph.listed] = False
        user, place = np.nonzero(graph.operands >= 0)
        given = np.array(graph.given, np.int64).reshape(-1, 3)
        # Columns: user, operand, its place among the operands, a node that is its slope, or −1
        edges = [
            _columns(user, graph.operands[user, place], place, -1),
            _columns(given[:, 0], given[:, 1], 0, given[:, 2]),
            *(_columns(block.node, block.inputs, 0, -1) for block in graph.blocks),
        ]
        joined = np.concatenate(edges, axis=1)
        user, operand, place, slope = joined.take(
            np.argsort(graph.turn[joined[0]], kind="stable"), 1
        )
        self._depth = np.zeros(n, np.int64)
        kernel.spread(self._depth, operand, user, 1)

        carries = has_slopes[user] | (slope >= 0)
        moves = np.zeros(n, np.int64)
        moves[wanted] = 1
        for block in graph.blocks:
            moves[block.rows] = moves[np.array(block.weights)].any(axis=1) | moves[block.biases]
        kernel.spread(moves, operand[carries], user[carries], 0)
        carries &= moves[operand] > 0
        self._reached = np.zeros(n, np.int64)
        self._reached[outputs] = moves[outputs]
        _spread_back(self._reached, user[carries], operand[carries])
        carries &= self._reached[user] > 0

        live = self._reached.copy()
        live[np.concatenate([outputs, graph.needed, slope[carries & (slope >= 0)]])] = 1
        _spread_back(live, user, operand)
        self._live = live > 0
        carries &= kinds[user] >= 0  # a block hands its gradients back by itself
        self._edges = user[carries], operand[carries], place[carries], slope[carries]

    def _choose_loops(self) -> None:
        """A node's loop depends on its operation, the slopes it needs, and a small exponent."""
        graph = self._graph
        user, _, place, slope = self._edges
        wants = np.bincount(user[slope < 0], 1 << place[slope < 0], len(graph.kinds)).astype(int)
        power = np.zeros(len(graph.kinds), np.int64)
        for op, last in ((ops.power, 1), (primitives.scaled_power, 2)):
            if op in graph.ops:
                nodes = np.flatnonzero(graph.kinds == graph.ops.index(op))
                found = map(graph.numbers.get, graph.operands[nodes, last].tolist())
                power[nodes] = [
                    _WHOLE_POWERS.index(b) + 1 if b in _WHOLE_POWERS else 0 for b in found
                ]
        computed = self._live & (graph.kinds >= 0)
        variant = ((graph.kinds * 8 + power) * 8 + wants)[computed]
        loop_of = np.zeros(64 * len(graph.ops), np.int64)
        self.planes = 2
        for code in np.flatnonzero(np.bincount(variant)).tolist():
            op, exponent = graph.ops[code // 64], [None, *_WHOLE_POWERS][code // 8 % 8]
            loop = forward_loop(
                op, tuple(bool(code >> i & 1) for i in range(op.arity or 0)), exponent
            )
            loop_of[code] = len(self.loops)
            self.loops.append(loop)
            self.planes = max(self.planes, loop.planes)
        self._loop = np.zeros(len(graph.kinds), np.int64)
        self._loop[computed] = loop_of[variant]
        for i, block in enumerate(graph.blocks):
            self._loop[block.rows] = len(self.loops) + i

    def _give_slots(self, recording: Recording) -> None:
        """In order: the flags, arguments, numbers, held Values, results, and copies of inputs."""
        graph, live = self._graph, self._live
        live[[graph.zero, graph.one]] = True
        numbers = np.flatnonzero(live & (graph.kinds == NUMBER))
        held = np.flatnonzero(live & (graph.kinds == CAPTURED))
        order = np.flatnonzero(live & ((graph.kinds >= 0) | (graph.kinds == ROW)))
        keys = self._depth[order] * (len(self.loops) + len(graph.blocks)) + self._loop[order]
        self._order = order = order[np.argsort(keys, kind="stable")]
        self._slot = np.zeros(len(graph.kinds) + 1, np.int64)
        nodes = np.concatenate([recording.arguments, numbers, held, order])
        self._slot[nodes] = np.arange(1, len(nodes) + 1)
        self.slots = len(nodes) + 1
        self.numbers = {int(self._slot[node]): graph.numbers[node] for node in numbers.tolist()}
        for loop in self.loops[len(HANDING) :]:
            for where, x in loop.slopes:  # type: ignore[attr-defined]
                if where == "number":
                    self._slot_of_number(x)
        # Spreading the held Values over the rows is a block too: biases, and no inputs.
        nothing = np.zeros(0, np.int64)
        spread = Block(-1, nothing, held.tolist(), [nothing] * len(held), held.tolist())
        self._blocks = [block for block in [spread, *graph.blocks] if block.rows]
        self._inputs = []
        for block in self._blocks:
            slots = self._slot[block.inputs]
            in_a_row = len(slots) and (slots == slots[0] + np.arange(len(slots))).all()
            self._inputs.append(int(slots[0]) if in_a_row else self.slots)
            self.slots += 0 if in_a_row else len(slots)
        self.slots |= 1  # planes whose distance is a power of two would share cache lines

    def _slot_of_number(self, x: float) -> int:
        for slot, known in self.numbers.items():
            if known == x:
                return slot
        self.numbers[self.slots] = x
        self.slots += 1
        return self.slots - 1

    def _forward_rows(self) -> Ints:
        graph, slot = self._graph, self._slot
        nodes = self._order[graph.kinds[self._order] >= 0]
        operands = slot[graph.operands[nodes]].T
        rows = [_columns(self._depth[nodes], self._loop[nodes], slot[nodes], *operands)]
        for i, (block, x) in enumerate(zip(self._blocks, self._inputs, strict=True)):
            by_slot = np.argsort(slot[block.rows])
            W, b = np.array(block.weights)[by_slot], np.array(block.biases)[by_slot]
            places = self.weights.place(W.ravel()), self.weights.place(b)
            trains = self.weights.trains(W) or self.weights.trains(b)
            self.blocks[i] = *W.shape, slot[block.rows].min(), x, *places, 0, trains
            depth, inputs = self._depth[block.rows[0]], slot[block.inputs]
            if len(inputs) and inputs[0] != x:
                rows.append(_columns(depth, COPY, x + np.arange(len(inputs)), inputs, 0, 0))
            rows.append(_columns(depth, kernel.PRODUCT, [i], 0, 0, 0))
        joined = np.concatenate(rows, axis=1)
        return joined[1:, np.argsort(joined[0], kind="stable")]

    def _slope_slots(self) -> Ints:
        user, _, place, slope = self._edges
        found: Ints = self._slot[slope]
        loops = np.where(slope < 0, self._loop[user] * 3 + place, 0)
        for code in np.flatnonzero(np.bincount(loops[slope < 0])).tolist():
            where, what = self.loops[code // 3].slopes[code % 3]  # type: ignore[attr-defined]
            these = loops == code
            if where == "number":
                found[these] = self._slot_of_number(what)
            elif where == "operand":
                found[these] = self._slot[self._graph.operands[user[these], what]]
            else:
                found[these] = self._slot[user[these]] + what * self.slots
        return found

    def _backward_rows(self) -> Ints:
        """Rows (what, to, from, slope, the shares so far). The first share overwrites."""
        slot, gradient = self._slot, self.slots
        user, operand, place, given = self._edges
        slope = self._slope_slots()
        is_one = np.isin(slope, [s for s, x in self.numbers.items() if x == 1])
        turn = np.where(given < 0, self._loop[user] * 3 + place, 0)
        turn = turn - self._depth[user] * 3 * len(self.loops)
        # Columns: turn, what, to, from, slope, the block that this row only stands in for
        rows = [_columns(turn, is_one * COPY, slot[operand], gradient + slot[user], slope, -1)]
        for i, (block, x) in enumerate(zip(self._blocks, self._inputs, strict=True)):
            if not self._reached[block.rows].any():
                continue
            turn, inputs = -self._depth[block.rows[0]] * 3 * len(self.loops), slot[block.inputs]
            product = _columns(turn, kernel.PRODUCT_BACK, [i], 0, 0, -1)
            if block.node < 0 or not self._reached[block.node]:
                rows.append(product)
            elif inputs[0] == x:
                rows += [_columns(turn, COPY, inputs, self.zero, self.one, i), product]
            else:
                self.blocks[i, 6] = kernel.FIRST_SHARE
                copies = gradient + x + np.arange(len(inputs))
                rows += [product, _columns(turn, COPY, inputs, copies, self.one, -1)]
        joined = np.concatenate(rows, axis=1)
        _, what, to, source, slope, block_of = joined[:, np.argsort(joined[0], kind="stable")]
        hands = np.flatnonzero(what >= 0)
        earliest = np.zeros(self.slots, np.int64)
        earliest[to[hands][::-1]] = hands[::-1]
        further = np.zeros(len(what), bool)
        further[hands] = earliest[to[hands]] != hands
        # A block writes all of its inputs' gradients, or adds to all. Then some need a zero first.
        stand_ins = block_of >= 0
        blocks = block_of[stand_ins]
        adds = np.bincount(blocks, further[stand_ins], len(self.blocks)) > 0
        self.blocks[blocks, 6] = np.where(adds[blocks], kernel.FURTHER_SHARE, kernel.FIRST_SHARE)
        keep = ~stand_ins
        keep[stand_ins] = adds[blocks] & ~further[stand_ins]
        table = _columns(what + further, to + gradient * (what >= 0), source, slope, gradient + to)
        movable = np.zeros(self.slots, bool)
        movable[slot[self._order[self._graph.kinds[self._order] >= 0]]] = True
        return _without_copies(table, hands, stand_ins, keep, movable)


def _without_copies(rows: Ints, hands: Ints, fixed: Any, keep: Any, movable: Any) -> Ints:
    """A first share with a slope of 1 is only a copy, so let what reads it read the original.

    That is the next share to the same slot or, if there is none, the edges of a `movable` slot.
    """
    what, to, source, _, so_far = rows
    by_slot = hands[np.argsort(to[hands], kind="stable")]
    following = np.roll(by_slot, -1)
    is_copy = (what[by_slot] == COPY) & ~fixed[by_slot]
    is_last = np.diff(to[by_slot], append=-1) != 0
    added_to = is_copy & ~is_last & ~fixed[following]
    so_far[following[added_to]] = source[by_slot[added_to]]
    alone = by_slot[is_copy & is_last & movable[to[by_slot] - len(movable)]]
    home = np.arange(2 * len(movable))
    home[to[alone]] = source[alone]
    while (home[home] != home).any():
        home = home[home]
    source[:], so_far[:] = home[source], home[so_far] * ((what == 1) | (what == COPY + 1))
    keep[by_slot[added_to]] = keep[alone] = False
    return rows[:, keep]


def _columns(*columns: Any) -> Ints:
    """One row of the result for each column given; a single number stands for a whole column."""
    found = np.empty((len(columns), np.broadcast(*columns).size), np.int64)
    for i, column in enumerate(columns):
        found[i] = column
    return found


def _spread_back(values: Ints, users: Ints, operands: Ints) -> None:
    kernel.spread(values, users[::-1].copy(), operands[::-1].copy(), 0)


def _merged(columns: Ints) -> Any:
    code = np.zeros((columns.shape[1], 10), np.int32)
    return code[: kernel.merge(np.ascontiguousarray(columns.T), code)]
