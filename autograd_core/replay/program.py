"""A recording, compiled to a list of instructions. `print(program)` shows it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from autograd_core.replay.ir import NUMBER, RESULT, Graph
from autograd_core.replay.jit.kernel import ARGUMENT_SLOT, SEED_SLOT
from autograd_core.replay.jit.native import NARROW, padded
from autograd_core.replay.passes.allocate import allocate
from autograd_core.replay.passes.canonicalize import canonicalize
from autograd_core.replay.passes.cse import eliminate_common_subexpressions
from autograd_core.replay.passes.differentiate import differentiate
from autograd_core.replay.passes.fuse import fuse
from autograd_core.replay.passes.lower import lower
from autograd_core.replay.passes.matmul import Product, find_products
from autograd_core.replay.passes.schedule import owners, schedule
from autograd_core.replay.passes.softmax import simplify_softmax
from autograd_core.replay.recording import Ints, Recording
from autograd_core.replay.watching import RecordError

MIN_REPEATS = 8  # of a formula that is worth fusing in a program that may run only once


class Instruction(NamedTuple):
    """One operation on several nodes. `operands` has a row of slots for each."""

    op: Any
    out: int  # the first slot of its results
    operands: Ints


class Program:
    """The instructions for a recording's outputs, and for the gradient of the first.

    `wrt` are the arguments whose slopes are further outputs, and `trained` are the captured Values
    whose gradient is added up over the rows. A slot holds one node's value for a block of rows.

    code       a row for each instruction: its `kind` in `ops`, `count` of nodes, `arity`, `out`,
               and `start` in `operands`
    numbers    the slots that hold plain numbers
    work       about how many times one row goes through the arithmetic unit
    """

    def __init__(self, recording: Recording, wrt: Any = (), trained: Any = None) -> None:
        wrt, learns = np.asarray(wrt, np.int64), trained is not None
        self.trained = np.asarray(trained if learns else (), np.int64)
        graph = Graph(recording)
        is_trained = np.zeros(graph.size, bool)
        is_trained[self.trained[self.trained >= 0]] = True
        try:
            canonicalize(graph)
            simplify_softmax(graph)
            eliminate_common_subexpressions(graph)
            self.matrices = find_products(graph)
            if len(wrt) or learns:
                slopes = differentiate(graph, wrt, np.pad(is_trained, (0, graph.size)))
                graph.outputs = np.concatenate([graph.outputs, slopes])
            lower(graph)
        except TypeError as error:
            raise RecordError(f"Cannot replay one of the operations. {error}") from error
        eliminate_common_subexpressions(graph)
        fuse(graph, 1 if learns else MIN_REPEATS)
        self._lay_out(graph, *schedule(graph))
        self.constant_weights = np.where(graph.has(NUMBER), graph.numbers, 0.0)
        self.is_constant = graph.has(NUMBER)

    def _lay_out(self, graph: Graph, nodes: Ints, counts: Ints) -> None:
        self.ops, self.n_arguments = graph.ops, len(graph.arguments)
        firsts = counts.cumsum() - counts
        kinds, arities = graph.kinds[nodes[firsts]], graph.counts[nodes[firsts]]
        instruction = np.full(graph.size, len(counts))
        instruction[nodes] = np.arange(len(counts)).repeat(counts)
        users, operands = graph.edges(nodes)
        owner = owners(graph)
        last_uses = np.arange(len(counts) + 1)
        np.maximum.at(last_uses, instruction[owner[operands]], instruction[users])
        last_uses[instruction[owner[graph.outputs]]] = len(counts)

        # A product's results follow each other node by node, and a loop's result by result.
        n_results = np.array([getattr(op, "n_results", 1) for op in self.ops])[kinds]
        is_product = np.array([isinstance(op, Product) for op in self.ops])[kinds]
        node_step = np.where(is_product, padded(n_results), 1)
        result_step = np.where(is_product, 1, result_stride(counts))
        sizes = np.where(is_product, counts * node_step, n_results * result_step)

        is_used = np.zeros(graph.size, bool)
        is_used[np.concatenate([operands, graph.outputs, [graph.zero]])] = True
        numbers = np.flatnonzero(is_used & graph.has(NUMBER))
        leaves = np.concatenate([graph.arguments, numbers])
        outs, self.n_slots = allocate(sizes, last_uses[:-1], padded(ARGUMENT_SLOT + len(leaves)))
        slots, own = np.zeros(graph.size, np.int64), instruction[nodes]
        slots[leaves], slots[graph.seed] = ARGUMENT_SLOT + np.arange(len(leaves)), SEED_SLOT
        slots[nodes] = outs[own] + (np.arange(len(nodes)) - firsts[own]) * node_step[own]
        results = np.flatnonzero(is_used & graph.has(RESULT))
        offsets = graph.numbers[results] * result_step[instruction[owner[results]]]
        slots[results] = slots[owner[results]] + offsets

        starts = (counts * arities).cumsum() - counts * arities
        names = "kind, count, arity, out, start"
        self.code = np.rec.fromarrays([kinds, counts, arities, outs, starts], names=names)
        self.operands, self.outputs, self.zero = (
            slots[operands],
            slots[graph.outputs],
            slots[graph.zero],
        )
        self.numbers = dict(
            zip(slots[numbers].tolist(), graph.numbers[numbers].tolist(), strict=True)
        )
        products = [
            (op.matrix.n_out * op.matrix.n_in) * isinstance(op, Product)
            if isinstance(op, Product)
            else 0
            for op in self.ops
        ]
        self.multiplications = int(np.array(products)[kinds] @ counts)
        self.work = (
            self.multiplications + 4 * int((arities + 2 * n_results) @ (counts * ~is_product)) + 40
        )

    def instruction(self, i: int) -> Instruction:
        kind, count, arity, out, start = self.code[i].item()
        operands = self.operands[start : start + count * arity].reshape(count, arity)
        return Instruction(self.ops[kind], out, operands)

    def __iter__(self) -> Iterator[Instruction]:
        return map(self.instruction, range(len(self.code)))

    def __str__(self) -> str:
        from_data = ARGUMENT_SLOT + np.arange(self.n_arguments)
        lines = [f"{m.name} = weights {m.n_out}×{m.n_in}" for m in self.matrices]
        lines.append(f"{self._show(from_data)} = arguments")
        for op, out, operands in self:
            count, n = len(operands), getattr(op, "n_results", 1)
            if isinstance(op, Product):
                shown = "; ".join(map(self._show, operands[:2])) + "; …" * (count > 2)
                results = self._show(
                    (out + np.arange(count)[:, None] * padded(n) + np.arange(n)).ravel()
                )
            else:
                shown = ", ".join(map(self._show, operands.T if count > 1 else operands))
                starts = out + np.arange(n) * result_stride(count)
                results = ", ".join(self._show(start + np.arange(count)) for start in starts)
            lines.append(
                f"{results or '∂' + op.matrix.name} {'=' if n else '+='} {op.name}({shown})"
            )
        return "\n".join([*lines, f"return {self._show(self.outputs)}"])

    def _show(self, slots: Ints) -> str:
        """Runs of slots as %5..8, and plain numbers as themselves."""
        slots = slots[:1] if len(slots) and (slots == slots[0]).all() else slots
        names = {SEED_SLOT: "seed"} | {slot: f"{x:g}" for slot, x in self.numbers.items()}
        is_named = np.isin(slots, list(names))
        breaks = np.flatnonzero((np.diff(slots) != 1) | is_named[1:] | is_named[:-1]) + 1
        runs = [run.tolist() for run in np.split(slots, breaks) if len(run)]
        shown = [names.get(r[0], f"%{r[0]}") + f"..{r[-1]}" * (len(r) > 1) for r in runs[:6]]
        return " ".join(shown) + " …" * (len(runs) > 6)


def result_stride(count: Any) -> Any:
    """Slots for one result of so many nodes. On one row, a vector spans `NARROW` nodes."""
    return np.where(count < NARROW - 1, count, padded(count))
