"""Small matrix products, a tile of registers at a time. Large ones go to BLAS instead.

At a lecture's sizes a call of BLAS costs more than its arithmetic, and it cannot add a bias.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from autograd_core.replay.jit.native import LANES, Function, processor


def registers() -> tuple[int, int]:
    """The numbers in one vector register, and how many sums fit: half of the registers."""
    features = processor()[1].split(",")
    if "+avx512f" in features:
        return 8, 16
    return (4, 8) if "+avx" in features else (2, 16 if "+neon" in features else 8)


def _in_tiles(f: Function, count: Any, sizes: list[int], tile: Callable[[Any, int], None]) -> None:
    """`tile(i, size)` for as long as the largest size fits, then the next. All are powers of 2."""
    start = 0
    for size in sorted(set(sizes), reverse=True):
        stop = f.whole_multiple(count, size)
        f.loop(start, stop, size, functools.partial(lambda size, i: tile(i, size), size))
        start = stop


@functools.cache
def combine(accumulate: bool, ragged: bool) -> int:
    """C[i, :n] = start + Σₖ A[i, k] · B[k, :n], where start is C itself or the number bias[i].

    The arguments are C, its row length, A, its two strides, B, its row length, m, k, n, bias, and
    its stride. n is a multiple of the vector's length, unless `ragged`.
    """
    f = Function(12)
    C, ldc, A, a_row, a_column, B, ldb, m, depth, n, bias, bias_step = f.arguments
    C, A, B, bias = map(f.pointer, (C, A, B, bias))

    def tile(i: Any, height: int, r: Any, breadth: int, mask: Any) -> None:
        cells = [(u, v) for u in range(height) for v in range(breadth)]
        targets = [f.at(C, (i, ldc), (u, ldc), r, v * LANES) for u, v in cells]
        if accumulate:
            start = [f.load(target, mask) for target in targets]
        else:
            start = [
                f.spread(f.b.load(f.at(bias, (i, bias_step), (u, bias_step)))) for u, _ in cells
            ]
        weights = [f.at(A, (i, a_row), (u, a_row)) for u in range(height)]

        def add(k: Any, *sums: Any) -> list[Any]:
            xs = [f.load(f.at(B, r, (k, ldb), v * LANES), mask) for v in range(breadth)]
            ws = [f.spread(f.b.load(f.at(row, (k, a_column)))) for row in weights]
            pairs = zip(cells, sums, strict=True)
            return [f.call("fmuladd", f.vector, ws[u], xs[v], s) for (u, v), s in pairs]

        for found, target in zip(f.loop(0, depth, 1, add, start), targets, strict=True):
            f.store(found, target, mask)

    def rows(i: Any, height: int) -> None:
        broadest = min(4, max(1, math.prod(registers()) // (height * LANES)))
        sizes = [broadest * LANES, LANES]
        _in_tiles(f, n, sizes, lambda r, size: tile(i, height, r, size // LANES, None))
        if ragged:
            rest = f.whole_multiple(n, LANES)
            f.loop(rest, n, LANES, lambda r: tile(i, height, r, 1, f.first_lanes(f.b.sub(n, r))))

    _in_tiles(f, m, [4, 1], rows)
    return f.compiled()


@functools.cache
def inner(ragged: bool) -> int:
    """C[i, j] += A[i, :n] · B[j, :n]. It takes C, A and B, each with its row length; m, k, n."""
    lanes, most = registers()
    f = Function(9, lanes)
    C, ldc, A, lda, B, ldb, m, k, n = f.arguments
    C, A, B = map(f.pointer, (C, A, B))
    whole = f.whole_multiple(n, lanes)

    def tile(i: Any, height: int, j: Any, breadth: int) -> None:
        left = [f.at(A, (i, lda), (u, lda)) for u in range(height)]
        right = [f.at(B, (j, ldb), (v, ldb)) for v in range(breadth)]

        def add(r: Any, *sums: Any, mask: Any = None) -> list[Any]:
            xs, ys = ([f.load(f.at(row, r), mask) for row in rows] for rows in (left, right))
            pairs = zip([(x, y) for x in xs for y in ys], sums, strict=True)
            return [f.call("fmuladd", f.vector, x, y, s) for (x, y), s in pairs]

        def add_the_rest(r: Any, *sums: Any) -> list[Any]:
            return add(r, *sums, mask=f.first_lanes(f.b.sub(n, r)))

        sums = f.loop(0, whole, lanes, add, [f.number(0.0)] * (height * breadth))
        if ragged:
            sums = f.loop(whole, n, lanes, add_the_rest, sums)
        for u in range(height):
            row = _add_lanes(f, sums[u * breadth : (u + 1) * breadth])
            target = f.b.bitcast(f.at(C, (i, ldc), (u, ldc), j), row.type.as_pointer())
            f.store(f.b.fadd(f.b.load(target, align=8), row), target)

    def rows(i: Any, height: int) -> None:
        _in_tiles(f, k, [min(4, lanes), 2, 1], lambda j, breadth: tile(i, height, j, breadth))

    _in_tiles(f, m, [1 if ragged else most // min(4, lanes), 1], rows)
    return f.compiled()


def _add_lanes(f: Function, vectors: list[Any]) -> Any:
    """One vector, whose lanes are the sums of the lanes of the given ones, in order."""
    count, run = len(vectors), 1
    while len(vectors) > 1:
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors, run = [f.b.fadd(*_exchanged(f, a, b, run)) for a, b in pairs], 2 * run
    [vector] = vectors
    while (n := vector.type.count) > count:
        halves = range(n // 2), range(n // 2, n)
        vector = f.b.fadd(*(f.shuffle(vector, vector, half) for half in halves))
    return vector


def _exchanged(f: Function, a: Any, b: Any, run: int) -> list[Any]:
    """With runs of 1, a₀a₁a₂a₃ and b₀b₁b₂b₃ give a₀b₀a₂b₂ and a₁b₁a₃b₃: cheap for a processor."""
    picks = [i + f.lanes - run if i & run else i for i in range(f.lanes)]
    return [f.shuffle(a, b, [pick + shift for pick in picks]) for shift in (0, run)]


@functools.cache
def transpose() -> int:
    """Turn eight rows of data into columns. The arguments: target, its row length, n, the rows."""
    f = Function(3 + LANES, registers()[0])
    target, length, n, *rows = f.arguments

    def tile(k: Any) -> None:
        for r in range(0, LANES, f.lanes):
            vectors = [f.load(f.at(f.pointer(row), k)) for row in rows[r : r + f.lanes]]
            for run in (2**i for i in range(f.lanes.bit_length() - 1)):
                for i in (i for i in range(f.lanes) if not i & run):
                    vectors[i], vectors[i + run] = _exchanged(f, vectors[i], vectors[i + run], run)
            for u, vector in enumerate(vectors):
                f.store(vector, f.at(f.pointer(target), (k, length), (u, length), r))

    def column(k: Any) -> None:
        for r, row in enumerate(rows):
            f.store(f.b.load(f.at(f.pointer(row), k)), f.at(f.pointer(target), (k, length), r))

    whole = f.whole_multiple(n, f.lanes)
    f.loop(0, whole, f.lanes, tile)
    f.loop(whole, n, 1, column)
    return f.compiled()
