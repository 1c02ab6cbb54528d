"""A program with its memory and its compiled loops, ready to run on blocks of rows."""

from __future__ import annotations

import functools
import math
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from autograd_core.replay.jit import kernel, products
from autograd_core.replay.jit.native import LANES, MAX_ROWS
from autograd_core.replay.program import Program
from autograd_core.replay.recording import Floats, Ints

WIDEST = MAX_ROWS // 2  # rows in a block, unless BLAS does the work
CACHE = 2**17  # numbers that a block should fit into: a core's own cache
PAUSE = 100_000_000  # units of `Program.work` between returns to Python, which then sees Ctrl-C
THREADED = 400_000  # units from which a second core repays its start


def aligned(*shape: int) -> Floats:
    """Zeros that start on a cache line."""
    raw = np.zeros(math.prod(shape) + LANES)
    return raw[-raw.ctypes.data // 8 % LANES :][: math.prod(shape)].reshape(shape)


def width_for(program: Program, rows: int) -> int:
    """How many rows to replay at a time: few enough for the cache, and an even share of `rows`."""
    if rows == 1:
        return 1
    in_products = int(program.blocks[:, :2].prod(axis=1).sum())
    most = (CACHE + 16 * in_products) // (2 * program.slots)  # a large matrix wants many rows
    widest = MAX_ROWS if in_products * WIDEST >= kernel.LARGE else WIDEST
    blocks = math.ceil(rows / max(2 * LANES, min(widest, most // LANES * LANES)))
    return math.ceil(rows / blocks / LANES) * LANES


@functools.cache
def _dgemm() -> int:
    return int(get_cython_function_address("scipy.linalg.cython_blas", "dgemm"))


class Machine:
    """One thread's means to run a program, `width` rows at a time."""

    def __init__(self, program: Program, width: int) -> None:
        assert width <= MAX_ROWS, "the loops have no room for more"
        self.width = width
        self.blocks_per_pause = 1 + PAUSE // ((program.work + 20) * max(width, 8))
        memory = aligned(program.planes * program.slots, width)
        memory[list(program.numbers)] = np.array(list(program.numbers.values()))[:, None]
        calls = np.zeros(kernel.LOOPS + len(program.loops), np.int64)
        for i in np.flatnonzero(np.bincount(program.code[:, 0] + 2)[2:]).tolist():
            calls[kernel.LOOPS + i] = program.loops[i].address(min(width, LANES))
        if width > 1:
            calls[kernel.TRANSPOSE] = products.transpose()
        if len(program.blocks):
            single, shares, trains = width == 1, program.blocks[:, 6], program.blocks[:, 7].any()
            calls[kernel.COMBINE] = products.combine(False, single)
            if single or trains:
                calls[kernel.INNER] = products.inner(single)
            if (single and trains) or (shares == kernel.FURTHER_SHARE).any():
                calls[kernel.ACCUMULATE] = products.combine(True, single)
            if program.blocks[:, :2].prod(axis=1).max() * width >= kernel.LARGE:
                calls[kernel.DGEMM] = _dgemm()
        output = program.outputs[0] if len(program.outputs) else 0
        sizes = [width, program.slots, program.forward_end, program.n_arguments, output]
        self.parts = (
            np.array([*sizes, program.zero, program.one], np.int64),
            program.code,
            program.blocks,
            calls,
            memory.reshape(-1),
            np.zeros(LANES, np.int64),
        )


class Machines:
    """Replays a program over any number of rows, on several cores where that wins."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._idle: dict[int, list[Machine]] = {}

    def evaluate(self, weights: Floats, data: Floats, wanted: Ints, slopes: bool) -> Floats:
        """A row for each row of data: what is in the `wanted` slots, then 1 if it is in doubt."""
        n, found = len(data), np.empty((len(data), len(wanted) + 1))
        data = np.require(data, np.float64, ["C", "W"])  # the one type that the kernel takes
        width = width_for(self.program, max(n, 1))

        def work(start: int, stop: int) -> None:
            machine = self.take(width)
            kernel.evaluate(machine.parts, weights, data, wanted, slopes, found, start, stop)
            self.give_back(machine)

        products_are_large = (
            self.program.blocks[:, :2].prod(axis=1).max(initial=0) * width >= kernel.LARGE
        )
        cores = min(_cores(), math.ceil(n / width), self.program.work * n // THREADED)
        cores = 1 if products_are_large else max(cores, 1)  # BLAS has threads of its own
        share = math.ceil(min(n / cores, PAUSE / (self.program.work + 20)) / width) * width or 1
        for start in range(0, n, share * cores):
            parts = [
                (a, min(a + share, n)) for a in range(start, min(start + share * cores, n), share)
            ]
            others = [_threads(os.getpid()).submit(work, *part) for part in parts[1:]]
            work(*parts[0])
            for other in others:
                other.result()
        return found

    def take(self, width: int) -> Machine:
        try:
            return self._idle[width].pop()
        except (KeyError, IndexError):
            return Machine(self.program, width)

    def give_back(self, machine: Machine) -> None:
        if machine.width not in self._idle and len(self._idle) > 1:
            self._idle = {}  # keep no memory for every size that was ever asked for
        self._idle.setdefault(machine.width, []).append(machine)


def _cores() -> int:
    affinity: Any = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


@functools.cache
def _threads(process: int) -> ThreadPoolExecutor:
    """One pool for each process: a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(_cores(), thread_name_prefix="replay")
