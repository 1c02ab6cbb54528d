"""Small matrix products, a tile of registers at a time. Large ones go to BLAS instead.

At a lecture's sizes a call of BLAS costs more than its arithmetic, and it cannot add a bias.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from autograd_core.replay.native import LANES, Function, processor


def _tile() -> int:
    """A tile is 4 × this many vectors. Only AVX-512 has the registers for 16."""
    return 4 if "+avx512f" in processor()[1] else 1


def _in_tiles(f: Function, count: Any, size: int, tile: Callable[[Any, int], None]) -> None:
    """`tile(i, size)` for as long as whole tiles fit, then `tile(i, 1)`."""
    whole = f.whole_multiple(count, size)
    f.loop(0, whole, size, lambda i: tile(i, size))
    if size > 1:
        f.loop(whole, count, 1, lambda i: tile(i, 1))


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

    def columns(breadth: int, masked: bool) -> Callable[[Any], None]:
        def body(r: Any) -> None:
            mask = f.first_lanes(f.b.sub(n, r)) if masked else None
            _in_tiles(f, m, 4, lambda i, height: tile(i, height, r, breadth, mask))

        return body

    broad, whole = f.whole_multiple(n, _tile() * LANES), f.whole_multiple(n, LANES)
    f.loop(0, broad, _tile() * LANES, columns(_tile(), masked=False))
    f.loop(broad, whole, LANES, columns(1, masked=False))
    if ragged:
        f.loop(whole, n, LANES, columns(1, masked=True))
    return f.compiled()


@functools.cache
def inner(ragged: bool) -> int:
    """C[i, j] += A[i, :n] · B[j, :n]. It takes C, A and B, each with its row length; m, k, n."""
    f = Function(9)
    C, ldc, A, lda, B, ldb, m, k, n = f.arguments
    C, A, B = map(f.pointer, (C, A, B))
    whole = f.whole_multiple(n, LANES)

    def tile(i: Any, height: int, j: Any, breadth: int) -> None:
        left = [f.at(A, (i, lda), (u, lda)) for u in range(height)]
        right = [f.at(B, (j, ldb), (v, ldb)) for v in range(breadth)]

        def add(r: Any, *sums: Any, mask: Any = None) -> list[Any]:
            xs, ys = ([f.load(f.at(row, r), mask) for row in rows] for rows in (left, right))
            pairs = zip([(x, y) for x in xs for y in ys], sums, strict=True)
            return [f.call("fmuladd", f.vector, x, y, s) for (x, y), s in pairs]

        def add_the_rest(r: Any, *sums: Any) -> list[Any]:
            return add(r, *sums, mask=f.first_lanes(f.b.sub(n, r)))

        sums = f.loop(0, whole, LANES, add, [f.number(0.0)] * (height * breadth))
        if ragged:
            sums = f.loop(whole, n, LANES, add_the_rest, sums)
        found = _add_lanes(f, sums)
        for u in range(height):
            picks = [(u * breadth + v) % LANES for v in range(breadth)]
            vector = found[u * breadth // LANES]
            row = f.shuffle(vector, vector, picks)
            target = f.b.bitcast(f.at(C, (i, ldc), (u, ldc), j), row.type.as_pointer())
            f.store(f.b.fadd(f.b.load(target, align=8), row), target)

    def rows(i: Any, height: int) -> None:
        _in_tiles(f, k, 4, lambda j, breadth: tile(i, height, j, breadth))

    _in_tiles(f, m, 1 if ragged else _tile(), rows)
    return f.compiled()


def _add_lanes(f: Function, vectors: list[Any]) -> list[Any]:
    """Vectors whose lanes are the sums of the lanes of the given ones, in order."""
    for _ in range(LANES.bit_length() - 1):
        pairs = zip(vectors[::2], vectors[1::2] or vectors, strict=True)
        vectors = [
            f.b.fadd(*(f.shuffle(a, b, range(first, 2 * LANES, 2)) for first in (0, 1)))
            for a, b in pairs
        ]
    return vectors


@functools.cache
def transpose() -> int:
    """Turn eight rows of data into columns. The arguments: target, its row length, n, the rows."""
    f = Function(3 + LANES)
    target, length, n, *rows = f.arguments

    def tile(k: Any) -> None:
        vectors = [f.load(f.at(f.pointer(row), k)) for row in rows]
        for _ in range(LANES.bit_length() - 1):
            pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
            vectors = [f.shuffle(a, b, range(s, 2 * LANES, 2)) for s in (0, 1) for a, b in pairs]
        for u, vector in enumerate(vectors):
            f.store(vector, f.at(f.pointer(target), (k, length), (u, length)))

    def column(k: Any) -> None:
        for r, row in enumerate(rows):
            f.store(f.b.load(f.at(f.pointer(row), k)), f.at(f.pointer(target), (k, length), r))

    whole = f.whole_multiple(n, LANES)
    f.loop(0, whole, LANES, tile)
    f.loop(whole, n, 1, column)
    return f.compiled()
