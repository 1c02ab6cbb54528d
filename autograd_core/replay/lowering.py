"""Rewrite a recording so that every node is a small operation, or a row of a matrix product.

It looks only at the graph. A sum of weights times inputs is found whether it was written with `dot`
or with + and *, and sums that share their inputs become one block, Z = W·X + b.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autograd_core import functions
from autograd_core import operations as ops
from autograd_core.op import DomainCheck, Op
from autograd_core.replay.jit import kernel
from autograd_core.replay.recording import CAPTURED, NUMBER, Ints, Recording
from autograd_core.replay.symbols import Symbol

BLOCK = -4  # the kind of node that stands for a block's inputs
ROW = -5  # one of a block's sums; its operand is the block

_SAME = Op("same", lambda x: x, (lambda x, out: 1.0,))
_CHECK = Op("check", lambda x: x, None, domain=[DomainCheck(lambda x: x != 0, "")])


@dataclass
class Block:
    node: int
    inputs: Ints
    rows: list[int] = field(default_factory=list)
    weights: list[Ints] = field(default_factory=list)
    biases: list[int] = field(default_factory=list)


class Lowered:
    """The rewritten graph. It keeps the recording's node numbers, and adds nodes after them.

    turn     sorting by it puts the nodes in topological order
    needed   nodes that must be computed, even if no other uses them
    given    edges (node, operand, slope) of the nodes whose slopes are nodes themselves
    """

    def __init__(self, recording: Recording) -> None:
        self.ops = list(recording.ops)
        self.kinds, self.operands = recording.kinds.copy(), recording.operands.copy()
        first = len(recording.nodes)
        self.numbers = dict(enumerate(recording.numbers.tolist(), start=first))
        self._known: dict[Any, int] = {}
        self._added: list[tuple[int, ...]] = []  # kind, three operands, turn
        self._uniform = (self.kinds == CAPTURED) | (self.kinds == NUMBER)
        self._blocks: dict[bytes, Block] = {}
        self._checks: list[int] = []
        self._turn = 0
        self.given: list[tuple[int, int, int]] = []
        self.listed: list[int] = []
        self.zero, self.one = self.number(0.0), self.number(1.0)

        needed = self.kinds >= 0
        sums = self._sums_of_products(recording, needed)
        for i in sorted({*sums, *recording.lists}):
            self._turn = 2 * i
            if i in sums:
                self._weighted_sum(i, *sums[i])
            else:
                self._list_operation(i, recording.lists[i])

        added = np.array(self._added)
        turn = np.concatenate([2 * np.arange(len(self.kinds)) + 1, added[:, 4]])
        self.turn = turn * len(turn) + np.arange(len(turn))
        self.kinds = np.concatenate([self.kinds, added[:, 0]])
        self.operands = np.concatenate([self.operands, added[:, 1:4]])
        self.needed = np.concatenate([np.flatnonzero(needed), self._checks]).astype(np.int64)
        self.blocks = list(self._blocks.values())

    # ---- Adding nodes

    def _add(self, kind: int, *operands: int) -> int:
        self._added.append((kind, *(*operands, -1, -1, -1)[:3], self._turn))
        return len(self.kinds) + len(self._added) - 1

    def _kind(self, op: Op) -> int:
        if op not in self.ops:
            self.ops.append(op)
        return self.ops.index(op)

    def number(self, x: float) -> int:
        if x.hex() not in self._known:
            self._known[x.hex()] = node = self._add(NUMBER)
            self.numbers[node] = x
        return self._known[x.hex()]

    def _node(self, x: Any) -> int:
        return x.index if isinstance(x, Symbol) else self.number(float(x))

    def _symbols(self, nodes: Any) -> list[Any]:
        return [Symbol(self, int(node)) for node in nodes]

    def apply(self, op: Op, operands: Sequence[Any]) -> Any:
        """What a formula's operation on symbols adds to the graph."""
        if op is ops.weighted_sum:
            n = len(operands) // 2
            products = map(ops.mul, operands[:n], operands[n:-1])
            return ops.total([*products, operands[-1]])
        if op is functions.mean:
            return ops.total(list(operands)) / len(operands)
        if op in (ops.total, functions.largest):
            join, terms = ops.add if op is ops.total else functions.maximum, list(operands)
            while len(terms) > 1:
                terms = [*map(join, terms[::2], terms[1::2]), *terms[len(terms) // 2 * 2 :]]
            return terms[0]
        if op.arity is None:
            return op.forward(list(operands))
        key = (self._kind(op), *map(self._node, operands))
        if key not in self._known:
            self._known[key] = self._add(*key)
        return Symbol(self, self._known[key])

    def _replace(self, i: int, result: Any) -> None:
        """Make node i compute `result`."""
        node = self._node(result)
        added = self._added[node - len(self.kinds)] if node >= len(self.kinds) else None
        if added is None or added[0] < 0:
            added = (self._kind(_SAME), node, -1, -1)
        self.kinds[i], self.operands[i] = added[0], added[1:4]

    # ---- Operations on lists

    def _list_operation(self, i: int, operands: Ints) -> None:
        op, n = self.ops[self.kinds[i]], len(operands) // 2
        if op is ops.weighted_sum:
            ws, inputs = operands[:n], operands[n:-1]
            if (self._uniform[ws] | self._uniform[inputs]).any():
                return self._weighted_sum(i, ws, inputs, [int(operands[-1])])
        xs = self._symbols(operands)
        for check in op.domain:
            if isinstance(outside := check.fails(xs), Symbol):
                self._checks.append(self.apply(_CHECK, [outside]).index)
        out = self.apply(op, xs)
        slopes = op.slopes_at(xs, out)
        self.given += [(i, x.index, self._node(s)) for x, s in zip(xs, slopes, strict=True)]
        self.listed.append(i)
        return self._replace(i, out)

    def _weighted_sum(self, i: int, ws: Ints, xs: Ints, others: list[int]) -> None:
        """Node i is Σ w·x, plus the other terms. Weights are the same in every row."""
        rest = []
        if not self._uniform[ws].all():
            swap = ~self._uniform[ws] & self._uniform[xs]
            ws, xs = np.where(swap, xs, ws), np.where(swap, ws, xs)
            varies = ~self._uniform[ws]
            rest = list(map(ops.mul, self._symbols(ws[varies]), self._symbols(xs[varies])))
            ws = np.where(varies, self.zero, ws)
        others = [term for term in others if self.numbers.get(term) != 0]
        bias = next((term for term in others if self._uniform[term]), self.zero)
        if bias != self.zero:
            others.remove(bias)
        rest += self._symbols(others)
        if (key := xs.tobytes()) not in self._blocks:
            self._blocks[key] = Block(self._add(BLOCK), xs)
        block = self._blocks[key]
        if rest:
            row = self._add(ROW, block.node)
            self._replace(i, ops.total([Symbol(self, row), *rest]))
        else:
            row, self.kinds[i], self.operands[i] = i, ROW, (block.node, -1, -1)
        block.rows.append(row)
        block.weights.append(ws)
        block.biases.append(bias)

    def _sums_of_products(self, recording: Recording, needed: Any) -> dict[int, Any]:
        """The sums, written with + or total, that involve two or more held Values as weights."""
        kinds, operands = self.kinds, self.operands
        a, b = operands[:, 0], operands[:, 1]
        is_add, is_total = kinds == self._kind(ops.add), kinds == self._kind(ops.total)
        weighted = (kinds == self._kind(ops.mul)) & (
            (kinds[a] == CAPTURED) | (kinds[b] == CAPTURED)
        )
        if not weighted.any():
            return {}
        used = [operands[operands >= 0], recording.outputs, *recording.lists.values()]
        once = np.bincount(np.concatenate(used), minlength=len(kinds)) == 1
        is_sum, weighted = is_add | is_total, weighted & once
        terms = {i: recording.lists[i] for i in np.flatnonzero(is_total).tolist()}
        users = np.concatenate(
            [np.flatnonzero(is_add).repeat(2), *map(np.full, map(len, terms.values()), terms)]
        )
        parts = np.concatenate([operands[is_add, :2].ravel(), *terms.values()])
        inside = np.argsort(users, kind="stable")
        inside = inside[(is_sum & once | weighted)[parts[inside]]]
        holds_product = weighted.astype(np.int64)
        kernel.spread(holds_product, parts[inside], users[inside], 0)
        roots = is_sum & (holds_product > 0)
        roots[parts[inside]] = False

        sums, pairs = {}, operands[:, :2].tolist()
        opens, is_product = (is_sum & once).tolist(), weighted.tolist()
        for root in np.flatnonzero(roots).tolist():
            products: list[int] = []
            others: list[int] = []
            merged, stack = [], [root]
            while stack:
                term = stack.pop()
                if opens[term] or term == root:
                    merged.append(term)
                    stack += reversed(terms[term].tolist() if term in terms else pairs[term])
                else:
                    (products if is_product[term] else others).append(term)
            if len(products) + np.count_nonzero(kinds[others] == CAPTURED) >= 2:
                needed[merged[1:] + products] = False
                first_is_weight = kinds[a[products]] == CAPTURED
                ws = np.where(first_is_weight, a[products], b[products])
                sums[root] = ws, a[products] + b[products] - ws, others
        return sums
