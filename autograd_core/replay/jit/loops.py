"""The loops that apply one formula to many nodes and rows, or an update rule to many parameters."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from autograd_core import primitives
from autograd_core.op import Op
from autograd_core.replay.jit.elementary import Step, Trace
from autograd_core.replay.jit.native import INT, INT32, LANES, MAX_ROWS, Function
from autograd_core.replay.symbols import Symbol, needed_slopes
from autograd_core.replay.watching import RecordError

FLAGS = 3  # the input of a trace after its three operands: which rows are in doubt so far


class Loop:
    """A formula of up to three operands, run down the nodes and along the rows of an instruction.

    An instruction is (loop, out, a, b, c, count, and a stride for each of out, a, b and c), in
    slots. The first result goes to the slot `out`, and each further one to a later plane of memory.
    """

    def __init__(self, trace: Trace, results: Sequence[Any]) -> None:
        self.results = [trace.symbol(result).index for result in results]
        if trace.doubts:
            doubt = functools.reduce(lambda a, b: trace.do("or", a, b), trace.doubts)
            self.results.append(trace.do("select", doubt, 1.0, trace.input(FLAGS)).index)
        self.steps, self.doubtful = list(trace.steps), bool(trace.doubts)
        self.stages = list(trace.stages)
        self._addresses: dict[int, int] = {}

    def address(self, lanes: int) -> int:
        if lanes not in self._addresses:
            self._addresses[lanes] = self._compile(Function(4, lanes))
        return self._addresses[lanes]

    def _compile(self, f: Function) -> int:
        b = f.b
        instruction, memory = f.pointer(f.arguments[0], INT32), f.pointer(f.arguments[1])
        width, plane = INT(1) if f.lanes == 1 else f.arguments[2], f.arguments[3]

        def field(i: int) -> Any:
            return b.sext(b.load(f.at(instruction, i)), INT)

        stages = self.stages if f.lanes > 1 else []
        scratch = [[f.scratch(MAX_ROWS) for _ in stage] for stage in stages]

        def node(*slots: Any) -> None:
            out, *operands = (f.at(memory, (slot, width)) for slot in slots)
            steps, sources = list(self.steps), [*operands, memory]  # slot 0 flags rows in doubt

            def fill(targets: list[Any], results: Sequence[int]) -> None:
                def rows(r: Any) -> None:
                    found = f.evaluate(steps, results, lambda i: f.load(f.at(sources[i], r)))
                    for value, target in zip(found, targets, strict=False):
                        f.store(value, f.at(target, r))

                if f.lanes == 1:
                    rows(0)
                else:
                    f.loop(0, width, LANES, rows)

            for targets, stage in zip(scratch, stages, strict=True):
                fill(targets, stage)
                for target, step in zip(targets, stage, strict=True):
                    steps[step] = ("input", len(sources))
                    sources.append(target)
            planes = range(2, len(self.results) - self.doubtful + 1)
            fill([out, *(f.at(out, (plane, i)) for i in planes), memory], self.results)

        starts = [field(i) for i in range(1, 5)]

        def strided(_: Any, *slots: Any) -> list[Any]:
            node(*slots)
            return [b.add(slot, field(6 + i)) for i, slot in enumerate(slots)]

        f.loop(0, field(5), 1, strided, starts)
        return f.compiled()


class Forward(Loop):
    """An operation's value, and the slopes that are `wanted`, which so share the work.

    `slopes` says where the backward pass finds each: ("number", x), ("operand", i), ("plane", p).
    """

    def __init__(self, op: Op, wanted: tuple[bool, ...], exponent: float | None) -> None:
        t = Trace()
        xs: list[Any] = [t.input(i) for i in range(len(wanted))]
        if exponent is not None:
            xs[-1] = exponent
        try:
            results = [t.symbol(t.apply(op, xs))]
            for check in op.domain:
                if exponent is None or exponent < 0:  # a whole power from 0 up always has an answer
                    t.doubt(check.fails(*xs))
            slopes = needed_slopes(op, xs, results[0], wanted)
        except TypeError as error:
            raise RecordError(
                f"Cannot replay {op}: its formulas are not from the table's."
            ) from error
        self.slopes: list[tuple[str, Any]] = []
        for slope in slopes:
            if not isinstance(slope, Symbol):
                self.slopes.append(("number", float(slope)))
            elif slope.index < len(wanted):
                self.slopes.append(("operand", slope.index))
            elif slope.index == results[0].index:
                self.slopes.append(("plane", 0))
            else:
                results.append(slope)
                self.slopes.append(("plane", len(results)))  # plane 1 holds the gradients
        self.planes = len(results) + 1
        super().__init__(t, results)


forward_loop = functools.cache(Forward)


def _loop(formula: Callable[..., Any]) -> Loop:
    t = Trace()
    return Loop(t, [formula(t.input(0), t.input(1), t.input(2))])


# The backward pass: hand `upstream × slope` to an operand, as its first share or a further one.
HANDING = (
    _loop(lambda upstream, slope, so_far: primitives.chain(upstream, slope)),
    _loop(lambda upstream, slope, so_far: so_far + primitives.chain(upstream, slope)),
    _loop(lambda upstream, slope, so_far: upstream),  # where the slope is 1
    _loop(lambda upstream, slope, so_far: so_far + upstream),
)
COPY = 2


class Update:
    """An optimiser's rule, run along the rows of a table: p, g, the epoch's g, its last, the state.

    The rule's plain numbers are passed in as `numbers`, so a new learning rate needs no compiling.
    """

    def __init__(
        self, rule: Callable[..., Any], n_state: int, n_factors: int, clip_norm: float | None = None
    ) -> None:
        t, n_rows = Trace(), 4 + n_state
        p, g, epoch_g, _, *state = (t.input(row) for row in range(n_rows))
        share, scale, _limit, *factors = (t.input(n_rows + i) for i in range(3 + n_factors))
        new_p, *new_state = rule(p, g if clip_norm is None else g * scale, state, factors)
        rows = [new_p, 0.0, t.do("fmuladd", g, share, epoch_g), _, *new_state]
        results = tuple(t.symbol(row).index for row in rows)
        self.numbers = [0.0, 1.0, math.inf if clip_norm is None else clip_norm] + [0.0] * n_factors
        steps = list(t.steps)
        for i, (name, *operands) in enumerate(steps):
            if name == "number":
                steps[i] = ("input", n_rows + len(self.numbers))
                self.numbers.append(float.fromhex(operands[0]))
        self.address = _update_loop(tuple(steps), results, len(self.numbers))


@functools.cache
def _update_loop(steps: tuple[Step, ...], results: tuple[int, ...], n_numbers: int) -> int:
    """(table, its row length, count, numbers, check): `check` gets NaN unless all is finite."""
    f = Function(5)
    table, length, count, numbers, check = f.arguments
    rows = [f.at(f.pointer(table), (length, row)) for row in range(len(results))]
    scalars = [f.spread(f.b.load(f.at(f.pointer(numbers), i))) for i in range(n_numbers)]
    changed = [row for row, result in enumerate(results) if result != row]

    def body(i: Any, zero: Any) -> list[Any]:
        def leaf(k: int) -> Any:
            return f.load(f.at(rows[k], i)) if k < len(rows) else scalars[k - len(rows)]

        found = f.evaluate(steps, [results[row] for row in changed], leaf)
        watched = [x for row, x in zip(changed, found, strict=True) if row == 0 or row > 3]
        for row, x in zip(changed, found, strict=True):
            f.store(x, f.at(rows[row], i))
        return [f.b.fadd(zero, functools.reduce(f.b.fadd, [f.b.fsub(x, x) for x in watched]))]

    [zero] = f.loop(0, count, LANES, body, [f.number(0.0)])
    f.store(zero, f.pointer(check))
    return f.compiled()
