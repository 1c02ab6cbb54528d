"""`autograd_core`: the engine, derivatives, the checks and replay."""

import math
import pickle

import numpy as np

import autograd_core as ac
import nn
from autograd_core import Value
from workloads.jobs import Workload, chain, job, network, points, shown

FUNCTIONS = (
    *(ac.tan, ac.sinh, ac.cosh, ac.asin, ac.acos, ac.atan),
    *(ac.log2, ac.log10, ac.log1p, ac.expm1, ac.leaky_relu, ac.gelu),
)
swish = ac.define_op(
    "swish", lambda x: x * ac.sigmoid(x), lambda x, out: out + ac.sigmoid(x) * (1 - out)
)


def every_function(x):
    return ac.total(f(x) for f in FUNCTIONS)


def shares(n):
    return np.linspace(0.1, 0.9, n)


def third_derivative(n):
    y, x = chain(n)
    for _ in range(3):
        [y] = ac.grad(y, [x], create_graph=True)


def wide_softmax(n):
    nn.cross_entropy(ac.softmax(Value(math.sin(i)) for i in range(n)), 3).backward()


def matrix_layer(n):
    W, x = ac.as_values(points(n, 100)[0], "W"), ac.as_values(shares(100), "x")
    ac.grad(np.tanh(W @ x).sum(), W)


def first_derivatives(n):
    x = ac.as_values(shares(n))
    return job(ac.jacobian, np.tanh(points(n, n)[0] @ x), x)


def second_derivatives(n):
    xs = ac.as_values(shares(n))
    return job(ac.hessian, ac.logsumexp(xs), xs)


def checked(width, examples, activation="tanh"):
    model = nn.MLP(2, [width, 8, 1], activation, "sigmoid", seed=0)
    X, y = (part.tolist() for part in points(examples))

    def f():
        return ac.mean(nn.bce(model(row), label) for row, label in zip(X, y, strict=True))

    return shown(ac.gradcheck, f, params=model.parameters())


def marked(n):
    nodes = [Value(0.3, label="h0")]
    for i in range(1, n):
        nodes.append((nodes[-1] + 0.1 * nodes[-1].sin()).named(f"h{i}"))
    slopes = ac.grad(nodes[-1], nodes)
    return shown(ac.check_by_hand, nodes[-1], {f"h{i}": s for i, s in enumerate(slopes)})


def backprop_check(width, slip=False):
    X, W = points(20, width)[0] / width**0.5, points(width, 3)[0]
    gradient = X.T @ (1 - np.tanh(X @ W) ** 2 * (not slip))

    def check():
        try:
            return ac.check_backprop(lambda p: np.tanh(X @ p["W"]).sum(), {"W": W}, {"W": gradient})
        except ac.GradientError as error:
            return error.report

    return shown(check)


def orbit(steps, f=ac.sin):
    def last(x):
        for _ in range(steps):
            x = x + 0.01 * f(x)
        return x

    return last


def mean_gradient(rows):
    model, (X, y) = network(), points(rows)
    return job(ac.record(lambda a, b, y: nn.bce(model([a, b]), y), 0, 0, 1).backward, *X.T, y)


# One line for each row of the table.
# ruff: noqa: E501
# fmt: off
WORKLOADS = [
    Workload("build and `backward`, {} operations", 10_000, lambda n: lambda: chain(n)[0].backward()),
    Workload("`tan`, `gelu` and ten more, on {} Values", 300, lambda n: lambda: ac.total(map(every_function, ac.as_values(shares(n)))).backward()),
    Workload("`np.std` of {} Values", 1000, lambda n: lambda: np.std(ac.as_values(shares(n))).backward()),
    Workload("`as_values`, `W @ x` and `grad` of W, {} × 100", 30, lambda n: job(matrix_layer, n)),
    Workload("`softmax` and `cross_entropy`, {} classes", 1000, lambda n: job(wide_softmax, n)),
    Workload("`grad`, {} operations", 10_000, lambda n: job(ac.grad, (g := chain(n))[0], g[1:])),
    Workload("a third derivative, {} operations", 100, lambda n: job(third_derivative, n)),
    Workload("`jacobian`, {0} × {0}", 20, first_derivatives, power=2),
    Workload("`hessian`, {} inputs", 10, second_derivatives, power=2),
    Workload("`jvp`, {} operations", 10_000, lambda n: job(ac.jvp, (g := chain(n))[0], g[1:], [1.0])),
    Workload("pickle a graph and read it back, {} operations", 3000, lambda n: job(lambda g: pickle.loads(pickle.dumps(g)), chain(n))),
    Workload("`gradcheck`, 2-8-8-1 on {} examples", 10, lambda n: checked(8, n)),
    Workload("`gradcheck`, 2-8-8-1 with ReLU on {} examples", 10, lambda n: checked(8, n, "relu")),
    Workload("`gradcheck`, 2-{}-8-1 on 4 examples", 8, lambda n: checked(n, 4), power=2),
    Workload("`check_by_hand`, {} answers", 20, marked),
    Workload("`check_engine`, {} class(es)", 1, lambda n: lambda: [ac.check_engine(Value) for _ in range(n)]),
    Workload("`check_backprop`, a matrix of {} × 3", 30, backprop_check),
    Workload("`check_backprop` names a missing slope, {} × 3", 30, lambda n: backprop_check(n, slip=True)),
    Workload("`record` and a first replay, {} steps", 1000, lambda n: lambda: ac.record(orbit(n), 1).value_and_grad(2)),
    Workload("the same with a `define_op`, {} steps", 1000, lambda n: lambda: ac.record(orbit(n, swish), -1).value_and_grad(-2)),
    Workload("a tape of 100 steps at {} points", 10_000, lambda n: job(ac.record(orbit(100), 1).value_and_grad, shares(n))),
    Workload("a tape of `tan`, `gelu` and ten more at {} points", 10_000, lambda n: job(ac.record(every_function, 0.5).value_and_grad, shares(n))),
    Workload("`tape.backward`, {} rows", 1000, mean_gradient),
    Workload("`tape.listing`, {} steps", 100, lambda n: job(ac.record(orbit(n), 1).listing, slopes=True)),
]
# fmt: on
