"""Matrix products that skip the inputs that are 0, such as the background of an image.

The matrix has a row for each input. An input that is not 0 adds a multiple of that row to its
example's outputs or, going backward, a multiple of its example's ∂z to that row's gradient.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from autograd_core.replay.jit.native import INT, LANES, NARROW
from autograd_core.replay.jit.products import transpose_tile
from autograd_core.replay.jit.routine import Routine, Space

MAX_WIDTH = 64  # a bit for each row


class Sparse(NamedTuple):
    xs: Any  # in the pool, the slots of the inputs
    n_in: Any
    zs: Any  # in the pool, the slots of the outputs or of their gradients
    n_out: Any  # padded
    matrix: Any
    scratch: Any  # in memory, room for a row of outputs for each example


@functools.cache
def sparse_product(unroll: int, backward: bool) -> int:
    f = Routine(NARROW)
    b, p = f.b, f.parameters(Sparse)
    matrix = f.at(f.space(Space.GRADIENT if backward else Space.WEIGHTS), p.matrix)
    scratch = f.at(f.memory, p.scratch)

    def transpose(j: Any) -> None:
        slots = [f.slot(f.pool, p.zs, j, u) for u in range(NARROW)]

        def tile(r: Any) -> None:
            by_node = [f.at(slot, r) for slot in slots]
            by_example = [f.at(scratch, (r, p.n_out), (u, p.n_out), j) for u in range(NARROW)]
            transpose_tile(f, *((by_node, by_example) if backward else (by_example, by_node)))

        f.repeat(0, f.width, NARROW, tile)

    def one_input(k: Any) -> None:
        xs, row = f.slot(f.pool, p.xs, k), f.at(matrix, (k, p.n_out))

        def find(r: Any, found: Any) -> list[Any]:
            for u in range(0, LANES, NARROW):
                here = f.bits(b.fcmp_unordered("!=", f.load(f.at(xs, r, u)), f.number(0.0)))
                found = b.or_(found, b.shl(b.zext(here, INT), b.add(r, INT(u))))
            return [found]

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

        [not_zero] = f.repeat(0, f.width, LANES, find, [INT(0)])
        f.loop(0, b.ctpop(not_zero), 1, add, [not_zero])

    if backward:
        f.repeat(0, p.n_out, NARROW, transpose)
    else:
        f.repeat(
            0, b.mul(f.width, p.n_out), NARROW, lambda i: f.store(f.number(0.0), f.at(scratch, i))
        )
    f.repeat(0, p.n_in, 1, one_input)
    if not backward:
        f.repeat(0, p.n_out, NARROW, transpose)
    return f.compiled()
