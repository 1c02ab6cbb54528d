"""The Numba kernel: it runs a program's instructions over blocks of rows, and the steps of descent.

It holds no formula, and calls the loops by their addresses, so one compiled copy serves every graph
and is cached on disk. Numba notices a change to this file only: keep what it compiles in here.

A `machine` is a tuple (sizes, code, blocks, calls, memory, scratch). Memory is stored slot by slot,
each slot `width` rows long, in planes: the values, their gradients, then the stored slopes.
"""

# mypy: disable-error-code="no-untyped-call, no-untyped-def, untyped-decorator, attr-defined"

import sys
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import event, types
from numba.extending import intrinsic

WIDTH, SLOTS, FORWARD_END, N_ARGUMENTS, OUTPUT, ZERO, ONE = range(7)  # the places in `sizes`
COMBINE, ACCUMULATE, INNER, TRANSPOSE, DGEMM, LOOPS = range(6)  # in `calls`; the loops follow
PRODUCT, PRODUCT_BACK = -1, -2  # the instructions that are not loops; their operand is a block
NO_SHARE, FIRST_SHARE, FURTHER_SHARE = range(3)  # what a block hands back to its inputs
STEP, DONE, BAD_ROW = range(3)  # the places in `progress`
PAUSED, DOUBTFUL, NOT_FINITE = range(3)  # why `descend` returned
SHARE, SCALE, CLIP_NORM, FACTORS = range(4)  # in an update's `numbers`
LARGE = 2_000_000  # multiplications from which BLAS, with its threads, is the faster


_INTS, _FLOATS, _TABLE = types.int64[::1], types.float64[::1], types.float64[:, ::1]
_INT, _ROWS, _CODE = types.int64, types.int64[:, ::1], types.int32[:, ::1]
_MACHINE = types.Tuple((_INTS, _CODE, _ROWS, _INTS, _FLOATS, _INTS))


def _compiled(*arguments: Any) -> Any:
    """Compile, or load from the cache, as this file is imported, which `import_safely` shields."""

    def decorate(function: Any) -> Any:
        options = {"nogil": True, "error_model": "numpy", "_nrt": False}
        try:
            return numba.njit(arguments, cache=True, **options)(function)
        except Exception:  # the cache cannot be written, or is damaged; any other error recurs
            return numba.njit(arguments, **options)(function)

    return decorate


_inside = numba.njit(nogil=True, error_model="numpy", _nrt=False, no_cpython_wrapper=True)


class _Announcer(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, started):
        if not self.said and started.data["dispatcher"].py_func.__module__ == __name__:
            self.said = True
            print("Compiling the replay kernel: a few seconds, once per install.", file=sys.stderr)

    def on_end(self, ended):
        pass


event.register("numba:compile", _Announcer())


@intrinsic
def call(_, address, arguments):
    """Call the native function at `address` with a tuple of integers."""

    def write(context, builder, signature, given):
        integer = ir.IntType(64)
        values = [builder.extract_value(given[1], i) for i in range(len(arguments))]
        kind = ir.FunctionType(ir.VoidType(), [integer] * len(values))
        builder.call(builder.inttoptr(given[0], kind.as_pointer()), values)
        return context.get_dummy_value()

    return types.void(address, types.UniTuple(types.int64, len(arguments))), write


@_inside
def at(array, index):
    return np.int64(array.ctypes.data) + 8 * np.int64(index)


@_inside
def dgemm(machine, turn_a, turn_b, m, n, k, A, lda, B, ldb, keep, C):
    """C (m × n) = A·B, plus C if `keep`, by rows. BLAS counts by columns, so it gets Bᵀ·Aᵀ."""
    sizes, _, _, calls, memory, s = machine
    s[0], s[1], s[2], s[3], s[4] = 84 if turn_b else 78, 84 if turn_a else 78, n, m, k  # T or N
    s[5], s[6], p = ldb, lda, at(s, 0)
    one, zero = at(memory, sizes[ONE] * sizes[WIDTH]), at(memory, sizes[ZERO] * sizes[WIDTH])
    shape = (p, p + 8, p + 16, p + 24, p + 32)
    call(calls[DGEMM], shape + (one, B, p + 40, A, p + 48, one if keep else zero, C, p + 16))  # noqa: RUF005


@_inside
def product(machine, block, weights):
    """Z = W·X + b, for a block of dots that share their inputs."""
    sizes, _, blocks, calls, memory, _ = machine
    w, m, n = sizes[WIDTH], blocks[block, 0], blocks[block, 1]
    Z, X = at(memory, blocks[block, 2] * w), at(memory, blocks[block, 3] * w)
    W, b = at(weights, blocks[block, 4]), at(weights, blocks[block, 5])
    if w == 1:
        for j in range(m):
            memory[blocks[block, 2] + j] = weights[0, blocks[block, 5] + j]
        call(calls[INNER], (Z, 0, X, 0, W, n, 1, m, n))
    elif m * n * w < LARGE:
        call(calls[COMBINE], (Z, w, W, n, 1, X, w, m, n, w, b, 1))
    else:
        call(calls[COMBINE], (Z, w, W, n, 1, X, w, m, 0, w, b, 1))
        dgemm(machine, False, False, m, w, n, W, n, X, w, True, Z)


@_inside
def product_back(machine, block, weights):
    """∂X = Wᵀ·∂Z, and ∂W += ∂Z·Xᵀ, and ∂b += ∂Z."""
    sizes, _, blocks, calls, memory, _ = machine
    w, m, n = sizes[WIDTH], blocks[block, 0], blocks[block, 1]
    z, x, second_row = blocks[block, 2], blocks[block, 3], weights.shape[1]
    dZ, dX = at(memory, (sizes[SLOTS] + z) * w), at(memory, (sizes[SLOTS] + x) * w)
    X, W = at(memory, x * w), at(weights, blocks[block, 4])
    dW, db = W + 8 * second_row, at(weights, blocks[block, 5] + second_row)
    zero, one = at(memory, sizes[ZERO] * w), at(memory, sizes[ONE] * w)
    share, large = blocks[block, 6], m * n * w >= LARGE
    if share != NO_SHARE:
        combine = calls[COMBINE if share == FIRST_SHARE else ACCUMULATE]
        if w == 1:
            call(combine, (dX, 0, dZ, 0, 1, W, n, 1, m, n, zero, 0))
        elif large:
            dgemm(machine, True, False, n, w, m, W, n, dZ, w, share == FURTHER_SHARE, dX)
        else:
            call(combine, (dX, w, W, 1, n, dZ, w, n, m, w, zero, 0))
    if not blocks[block, 7]:  # no weight of the block is trained
        return
    if w == 1:
        call(calls[ACCUMULATE], (dW, n, dZ, 1, 0, X, 0, m, 1, n, zero, 0))
        call(calls[ACCUMULATE], (db, 0, one, 0, 0, dZ, 0, 1, 1, m, zero, 0))
        return
    if large:
        dgemm(machine, False, True, m, n, w, dZ, w, X, w, True, dW)
    else:
        call(calls[INNER], (dW, n, dZ, w, X, w, m, n, w))
    call(calls[INNER], (db, 0, one, 0, dZ, w, 1, m, w))


@_inside
def run(machine, weights, start, stop):
    sizes, code, _, calls, memory, _ = machine
    first, base, width = at(code, 0), at(memory, 0), sizes[WIDTH]
    plane, row = sizes[SLOTS] * width, code.strides[0]
    for i in range(start, stop):
        what = code[i, 0]
        if what >= 0:
            call(calls[LOOPS + what], (first + i * row, base, width, plane))
        elif what == PRODUCT:
            product(machine, code[i, 1], weights)
        else:
            product_back(machine, code[i, 1], weights)


@_inside
def row_address(data, order, start, i, count):
    """The address of a block's row i. Lanes past the last row repeat it."""
    i = start + min(i, count - 1)
    return at(data, (order[i] if len(order) else i) * data.shape[1])


@_inside
def load(machine, data, order, start, count):
    """Put rows of data into the arguments' slots, which follow the flags in slot 0."""
    sizes, _, _, calls, memory, s = machine
    width, n = sizes[WIDTH], data.shape[1]
    if width == 1:
        row = order[start] if len(order) else start
        for k in range(n):
            memory[1 + k] = data[row, k]
        return
    for r in range(0, width, 8):
        for i in range(8):
            s[i] = row_address(data, order, start, r + i, count)
        target = at(memory, width + r)
        call(calls[TRANSPOSE], (target, width, n, s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]))


@_inside
def forward(machine, weights):
    sizes, _, _, _, memory, _ = machine
    for r in range(sizes[WIDTH]):
        memory[r] = 0.0
    run(machine, weights, 0, sizes[FORWARD_END])


@_inside
def backward(machine, weights, count, upstream):
    sizes, code, _, _, memory, _ = machine
    seeds = memory[(sizes[SLOTS] + sizes[OUTPUT]) * sizes[WIDTH] :]
    for r in range(sizes[WIDTH]):
        seeds[r] = upstream if r < count else 0.0
    run(machine, weights, sizes[FORWARD_END], len(code))


@_compiled(_MACHINE, _TABLE, _TABLE, _INTS, types.boolean, _TABLE, _INT, _INT)
def evaluate(machine, weights, data, wanted, with_slopes, found, start, stop):
    """Fill rows of `found` from the `wanted` slots. Gives the number of rows that are in doubt.

    The last column is 1 for such a row: an operation has flagged it, or a result is not finite.
    """
    sizes, _, _, _, memory, s = machine
    width, doubts = sizes[WIDTH], 0
    for first in range(start, stop, width):
        count = min(width, stop - first)
        load(machine, data, s[:0], first, count)
        forward(machine, weights)
        if with_slopes:
            backward(machine, weights, count, 1.0)
        for r in range(count):
            flag = memory[r]
            for k in range(len(wanted)):
                x = memory[wanted[k] * width + r]
                found[first + r, k] = x
                flag += x - x
            found[first + r, len(wanted)] = flag != 0
            doubts += flag != 0
    return doubts


@numba.njit(fastmath={"reassoc"}, _nrt=False)
def sum_of_products(a, b, n):
    total = 0.0
    for i in range(n):
        total += a[i] * b[i]
    return total


@_compiled(
    _MACHINE, _TABLE, _INTS, _FLOATS, _TABLE, _ROWS, _INTS, _ROWS, _INT, _TABLE, _FLOATS, _TABLE
)
def descend(
    machine, table, progress, cost, data, orders, plan, copies, update, factors, numbers, epochs
):
    """Take steps of descent until the last one is done, the budget is spent, or there is trouble.

    table      rows of weights: their numbers, gradient, the epoch's gradient, its last, the state
    progress   the step, and how many of its examples are done; `cost` holds the epoch's so far
    plan       the batch size, the last step, the blocks to do before a pause, the weights to train,
               and the first key, if the program's last argument is a key for each example
    copies     pairs (a copy of a weight that is used in several places, the weight)
    epochs     gets a row for each: its cost, g·g, and g·(the g of the epoch before)
    """
    sizes, _, _, _, memory, s = machine
    batch, last_step, budget, trained = plan[0], plan[1], plan[2], plan[3]
    n, width = len(data), sizes[WIDTH]
    steps_per_epoch = (n + batch - 1) // batch
    losses, ones = memory[sizes[OUTPUT] * width :], memory[sizes[ONE] * width :]
    loaded = False
    epoch, step_in_epoch = divmod(progress[STEP], steps_per_epoch)
    while progress[STEP] < last_step:
        order = orders[epoch] if len(orders) else s[:0]
        start = step_in_epoch * batch
        size = min(batch, n - start)
        for i in range(len(copies)):
            table[0, copies[i, 0]] = table[0, copies[i, 1]]
        while progress[DONE] < size:
            if budget <= 0:
                return PAUSED
            budget -= 1
            first, count = start + progress[DONE], min(width, size - progress[DONE])
            if not loaded:
                load(machine, data, order, first, count)
                loaded = count == n and not len(order)  # then every step has the same rows
            if sizes[N_ARGUMENTS] > data.shape[1]:
                for r in range(width):
                    i = first + min(r, count - 1)
                    key = plan[4] + epoch * n + (order[i] if len(order) else i)
                    memory[sizes[N_ARGUMENTS] * width + r] = key
            forward(machine, table)
            loss = sum_of_products(losses, ones, count)
            if sum_of_products(memory, ones, count) + (loss - loss) != 0:
                for r in range(count - 1, -1, -1):
                    if r == count - 1 or memory[r] + (losses[r] - losses[r]) != 0:
                        progress[BAD_ROW] = order[first + r] if len(order) else first + r
                return DOUBTFUL
            backward(machine, table, count, 1.0 / size)
            cost[1] += loss / n
            progress[DONE] += count
        for i in range(len(copies)):
            table[1, copies[i, 1]] += table[1, copies[i, 0]]
            table[1, copies[i, 0]] = 0.0
        numbers[SHARE] = size / n
        if numbers[CLIP_NORM] < np.inf:
            norm = np.sqrt(sum_of_products(table[1], table[1], trained))
            numbers[SCALE] = min(1.0, numbers[CLIP_NORM] / (norm + 1e-6))
        for i in range(factors.shape[1]):
            numbers[FACTORS + i] = factors[progress[STEP], i]
        call(update, (at(table, 0), table.shape[1], trained, at(numbers, 0), at(cost, 2)))
        if sum_of_products(cost[2:], cost[2:], 8) != 0:
            return NOT_FINITE
        cost[0], cost[1] = cost[0] + cost[1], 0.0
        progress[STEP], progress[DONE] = progress[STEP] + 1, 0
        step_in_epoch += 1
        if step_in_epoch == steps_per_epoch:
            g, before = table[2], table[3]
            epochs[epoch, 0], cost[0] = cost[0], 0.0
            epochs[epoch, 1] = sum_of_products(g, g, trained)
            epochs[epoch, 2] = sum_of_products(g, before, trained)
            for i in range(trained):
                before[i], g[i] = g[i], 0.0
            epoch, step_in_epoch = epoch + 1, 0
    return PAUSED


@_compiled(_INTS, _INTS, _INTS, _INT)
def spread(values, sources, targets, gain):
    """Along each edge in turn, raise the target's value to the source's plus `gain`."""
    for i in range(len(sources)):
        values[targets[i]] = max(values[targets[i]], values[sources[i]] + gain)


@_compiled(_ROWS, _CODE)
def merge(rows, code):
    """Write rows (what, out, a, b, c) as instructions, one for each run with even strides."""
    n = 0
    for i in range(len(rows)):
        joins = n > 0 and rows[i, 0] == code[n - 1, 0] and rows[i, 0] >= 0
        if joins and code[n - 1, 5] > 1:
            for k in range(1, 5):
                joins = joins and rows[i, k] - rows[i - 1, k] == code[n - 1, 5 + k]
        if joins:
            for k in range(1, 5):
                code[n - 1, 5 + k] = rows[i, k] - rows[i - 1, k]
            code[n - 1, 5] += 1
        else:
            for k in range(5):
                code[n, k] = rows[i, k]
            code[n, 5] = 1
            n += 1
    return n
