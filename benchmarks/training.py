"""A training step inside `fit` beside JAX and PyTorch, and the time that it takes to start."""

import functools
import gc
import math
import random
import time
from typing import NamedTuple
from unittest.mock import patch

import networks
import numpy as np
import peers
from timing import duration, missed, verdict

import nn
from autograd_core.replay.jit import why_unavailable
from nn.training.loop import Loop

SPAN = 0.04  # seconds in a contestant's turn
BARE = 0.8  # the least speed of bare Values, as a share of the layers'


class Run(NamedTuple):
    start: float  # from the call of `fit` to its first step
    step: float
    batches: np.ndarray  # of the first epoch
    weights: list  # after it


def fit(job, bare=False, turns=6, between=lambda: None, **settings):
    """Train, and call `between` after each turn: some of the loop's plans, lasting `SPAN` or more.

    A step's time is that of the quickest turn, with its shuffling and its history.
    """
    params = [v for part in job.weights for v in part.flat]
    initial, marks, steps, first = [p.data for p in params], [time.perf_counter()], [], []
    turn = []
    make_plan, run_plan = Loop._plan, Loop._run

    def plan(loop):
        marks.append(time.perf_counter())
        if first:
            return make_plan(loop)
        with patch.object(loop.engine, "max_epochs", 1):
            return make_plan(loop)

    def run(loop, plan):
        run_plan(loop, plan)
        turn.append((time.perf_counter() - marks[-1], plan.epochs * loop.job.steps_per_epoch))
        if not first:
            order = np.arange(len(job.X)) if plan.orders is None else plan.orders[0]
            first.extend([order.reshape(-1, job.batch), loop.engine.parameters()()])
        spent, taken = map(sum, zip(*turn, strict=True))
        if spent > SPAN:
            steps.append(spent / taken)
            turn.clear()
            between()
        return "epochs" if len(steps) >= turns else None

    optimizer = getattr(nn, job.optimizer)(params, lr=job.lr)
    X = job.bare_X if bare and job.bare_X is not None else job.X
    settings |= {"batch_size": job.batch, "seed": 0, "engine": "compiled", "progress": False}
    with patch.object(Loop, "_plan", plan), patch.object(Loop, "_run", run):
        gc.collect()  # what earlier jobs have left
        marks[0] = time.perf_counter()
        model = job.bare if bare else job.layers
        nn.fit(model, X, job.y, loss=job.our_loss, optimizer=optimizer, epochs=10**9, **settings)
    for p, number in zip(params, initial, strict=True):
        p.data = number
    return Run(marks[1] - marks[0], min(steps), *first)


class Peer:
    """Keeps its best time for a step."""

    def __init__(self, make, job, dtype, run):
        gc.collect()
        began = time.perf_counter()
        self._train = make(job, dtype, run.batches, math.ceil(SPAN / run.step))
        self.start, self.step, self._steps = time.perf_counter() - began, math.inf, 4
        self.weights = np.concatenate([np.ravel(part) for part in self._train(len(run.batches))[0]])
        for _ in range(2):  # the first estimate is mostly the cost of the call
            self.take_a_turn()
            self._steps = math.ceil(SPAN / self.step)

    def take_a_turn(self):
        began = time.perf_counter()
        _, steps = self._train(self._steps)
        self.step = min(self.step, (time.perf_counter() - began) / steps)
        time.sleep(0.01)  # its threads spin for a while


class Result(NamedTuple):
    shape: str
    layers: Run
    bare: Run
    jax: list  # in float64, and in float32
    torch: list

    def ratio(self, precision=0):
        return min(self.jax[precision].step, self.torch[precision].step) / self.layers.step

    def bare_ratio(self):
        return self.layers.step / self.bare.step

    def start_share(self):
        return max(self.layers.start, self.bare.start) / self.jax[0].start


def measure(job, rounds):
    bare = fit(job, bare=True, turns=2 * rounds)
    jax = [Peer(peers.with_jax, job, dtype, bare) for dtype in (np.float64, np.float32)]
    turns = iter(jax * (rounds + 1))
    layers = fit(job, turns=2 * rounds, between=lambda: next(turns).take_a_turn())
    torch = [Peer(peers.with_torch, job, dtype, bare) for dtype in (np.float64, np.float32)]
    for peer in torch * 2:
        peer.take_a_turn()
    for other in (bare, jax[0], torch[0]):
        np.testing.assert_allclose(layers.weights, other.weights, 1e-6, 1e-7, err_msg=job.shape)
    time.sleep(0.2)  # PyTorch's threads spin for longer
    return Result(job.shape, layers, bare, jax, torch)


@functools.cache
def results(match, rounds, seed):
    """For each row: its name, its target, and its usual shape's result with two random ones'."""
    assert why_unavailable() is None
    rng, found = random.Random(seed), []

    def near(n):
        return max(2, round(n * 1.4 ** rng.uniform(-1, 1)))

    for name, target, make in networks.ROWS:
        if match in name:
            shapes = [measure(make(size), rounds) for size in (lambda n: n, near, near)]
            print(name, *(f"{r.shape}: {r.ratio():.2f}×" for r in shapes), sep="\n  ", flush=True)
            found.append((name, target, shapes))
    return found


HEADERS = ["Network", "Its worst shape", "Ours", "JAX", "PyTorch", "Ratio", "Target"]
HEADERS += ["Usual shape", "Against float32"]


def rows(options):
    for name, target, shapes in results(options.match, options.rounds, options.seed):
        worst = min(shapes, key=Result.ratio)
        times = [duration(side.step) for side in (worst.layers, worst.jax[0], worst.torch[0])]
        others = [shapes[0].ratio(), min(shape.ratio(1) for shape in shapes)]
        ratios = [*verdict(worst.ratio(), target), *(f"{ratio:.2f}×" for ratio in others)]
        yield [name, worst.shape, *times, *ratios]


BARE_HEADERS = ["Network", "Speed of bare Values", "Target"]
BARE_HEADERS += ["Start, layers", "Start, bare", "JAX compiles in", "Share (target 0.5)"]


def bare_rows(options):
    for name, _, shapes in results(options.match, options.rounds, options.seed):
        worst = max(shapes, key=Result.start_share)
        starts = [duration(side.start) for side in (worst.layers, worst.bare, worst.jax[0])]
        share = f"{worst.start_share():.2f}" + missed(worst.start_share() > 0.5)
        yield [name, *verdict(min(map(Result.bare_ratio, shapes)), BARE), *starts, share]
