"""Matrix products that skip the inputs that are 0, such as the background of an image.

The matrix has a row for each input. An input that is not 0 adds a multiple of that row to its
example's outputs or, going backward, a multiple of its example's ∂z to that row's gradient.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from autograd_core.replay.jit.native import INT, NARROW
from autograd_core.replay.jit.routine import Routine, Space

MAX_WIDTH = 64  # a bit for each row


class Sparse(NamedTuple):
    xs: Any  # in the pool, the slots of the inputs
    n_in: Any
    n_out: Any  # padded
    matrix: Any
    scratch: Any  # in memory, a row for each example: its outputs, or their gradients


@functools.cache
def sparse_product(unroll: int, backward: bool) -> int:
    f = Routine(NARROW)
    b, p = f.b, f.parameters(Sparse)
    matrix = f.at(f.space(Space.GRADIENT if backward else Space.WEIGHTS), p.matrix)
    scratch = f.at(f.memory, p.scratch)

    def one_input(k: Any) -> None:
        xs, row = f.slot(f.pool, p.xs, k), f.at(matrix, (k, p.n_out))

        def find(r: Any, found: Any) -> list[Any]:
            here = f.bits(b.fcmp_unordered("!=", f.load(f.at(xs, r)), f.number(0.0)))
            return [b.or_(found, b.shl(b.zext(here, INT), r))]

        def add(_: Any, left: Any) -> list[Any]:
            r = b.cttz(left, f.true)
            x, example = f.broadcast(b.load(f.at(xs, r))), f.at(scratch, (r, p.n_out))
            source, target = (example, row) if backward else (row, example)

            def some(j: Any) -> None:
                for u in range(0, unroll * NARROW, NARROW):
                    at = f.at(target, j, u)
                    f.store(f.fma(x, f.load(f.at(source, j, u)), f.load(at)), at)

            f.repeat(0, p.n_out, unroll * NARROW, some)
            return [b.and_(left, b.sub(left, INT(1)))]

        [not_zero] = f.repeat(0, f.width, NARROW, find, [INT(0)])
        f.loop(0, b.ctpop(not_zero), 1, add, [not_zero])

    if not backward:
        size = b.mul(f.width, p.n_out)
        f.repeat(0, size, NARROW, lambda i: f.store(f.number(0.0), f.at(scratch, i)))
    f.repeat(0, p.n_in, 1, one_input)
    return f.compiled()
