"""The eager engine beside micrograd: build a graph, run backward, and free it."""

import math
import os
import random
import subprocess
import sys
import tempfile
import threading
import tracemalloc
from functools import partial

import micrograd.engine
import micrograd.nn
from timing import duration, missed, race, seconds, verdict

import nn
from autograd_core import Value

HEADERS = ["Workload", "autograd-core", "micrograd", "Ratio", "Target"]


def expression(kind, operations):
    """Ten operations a round, of each kind that micrograd has."""
    x, w = kind(0.5), kind(0.9)
    y = x
    for _ in range(operations // 10):
        h = (y * w + x).relu()
        y = (h * y - x) / (h**2 + 1.0) * 0.5 + w
    y.backward()
    return y.data, x.grad


def chain(kind, operations):
    x, w = kind(0.5), kind(0.99)
    y = x
    for _ in range(operations // 2):
        y = y * w + x
    y.backward()
    return y.data, x.grad


def chain_with_numbers(kind, operations):
    x = y = kind(0.5)
    for _ in range(operations // 2):
        y = y * 0.99999 + 0.01
    y.backward()
    return y.data, x.grad


class Bare:
    """The least that a graph of Python objects can do: it has no gradients and no backward pass."""

    __slots__ = ("a", "b", "data")

    def __add__(self, other):
        node = Bare()
        node.data, node.a, node.b = self.data + other.data, self, other
        return node


def bare_chain(operations):
    x = y = Bare()
    x.data = 0.5
    for _ in range(operations // 2):
        y = y + x + x


def network_step(model, data):
    cost = sum((model(x) - y) ** 2 for x, y in data) / len(data)
    model.zero_grad()
    cost.backward()
    for p in model.parameters():
        p.data -= 1e-6 * p.grad
    return cost.data, model.parameters()[0].grad


def bytes_per_node(kind, n=20_000):
    x = y = kind(0.5)
    tracemalloc.start()
    for _ in range(n):
        y = y + x
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return size / n


def import_time():
    code = (
        "import time; t = time.perf_counter(); import autograd_core; print(time.perf_counter() - t)"
    )
    with tempfile.TemporaryDirectory() as cache:  # with its bytecode written, as pip installs it
        env = os.environ | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        runs = [subprocess.check_output([sys.executable, "-c", code], env=env) for _ in range(4)]
    return min(map(float, runs))


def _rows(options):
    small, large, examples = (round(n * options.scale) for n in (1000, 100_000, 100))
    rng = random.Random(0)
    data = [([rng.gauss(0, 1), rng.gauss(0, 1)], rng.random()) for _ in range(examples)]
    ours, theirs = nn.MLP(2, [16, 16, 1], seed=0), micrograd.nn.MLP(2, [16, 16, 1])
    for p, q in zip(ours.parameters(), theirs.parameters(), strict=True):
        q.data = p.data
    kinds = Value, micrograd.engine.Value
    for name, work, sides, size, repeats, target in [
        (f"an expression of {small:,} operations", expression, kinds, small, 100, 6),
        (f"a chain of {large:,} operations on Values", chain, kinds, large, 1, 15),
        (
            "that chain, with a plain number in each operation",
            chain_with_numbers,
            kinds,
            large,
            1,
            15,
        ),
        (f"a step of 2-16-16-1 on {examples} examples", network_step, (ours, theirs), data, 1, 30),
    ]:
        answers = zip(*(work(side, size) for side in sides), strict=True)
        assert all(math.isclose(a, b, rel_tol=1e-9) for a, b in answers), name
        timers = {
            side: partial(seconds, partial(work, side, size), repeats, cycles=True)
            for side in sides
        }
        if work is chain:
            timers[Bare] = partial(seconds, partial(bare_chain, size), cycles=True)
        a, b, *floor = race(timers, options.rounds).values()
        yield [name, duration(a), duration(b), *verdict(b / a, target)]
        for c in floor:
            bound = "for scale: only its nodes, as bare objects"
            yield [bound, f"({duration(c)})", duration(b), f"({b / c:.0f}×)", ""]
    a, b = map(bytes_per_node, kinds)
    yield ["memory for each node", f"{a:.0f} bytes", f"{b:.0f} bytes", *verdict(b / a, 4)]
    best = import_time()
    yield ["`import autograd_core`", duration(best), "", "", "30 ms" + missed(best > 0.03)]


def rows(options):
    """micrograd sorts by recursion, so this runs on a thread with a deep stack."""
    found = []
    sys.setrecursionlimit(10**7)
    threading.stack_size(2**29)
    thread = threading.Thread(target=lambda: found.extend(_rows(options)))
    thread.start()
    thread.join()
    threading.stack_size(0)
    return found
