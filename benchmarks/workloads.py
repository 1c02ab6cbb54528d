"""A job for each feature. A function takes a size, sets the job up, and returns it ready to run."""

import copy
import io
import math
import pickle
from collections.abc import Callable
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np

import autograd_core as ac
import nn
import visualize
from autograd_core import Value


class Workload(NamedTuple):
    name: str  # with {} for the size
    size: int
    prepare: Callable
    power: int = 1  # the job itself grows as the size to this power


def points(n, columns=2, classes=2):
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, columns))
    return X, (np.sin(X @ rng.normal(size=(columns, classes)))).argmax(axis=1)


def network(width=16):
    return nn.MLP(2, [width, 16, 1], "tanh", "sigmoid", seed=0)


def reader(width):
    return nn.MLP(784, [width, 10], output="softmax", seed=0)


def chain(n):
    """A graph of about n operations, with its one leaf."""
    x = h = Value(0.3, label="x")
    for _ in range(n // 3):
        h = (h * x + 0.5).tanh()
    return h.named("L"), x


def cost(model, n):
    X, y = points(n)
    return ac.mean(nn.bce(model(row), label) for row, label in zip(X, y, strict=True))


def trained(model, X, y, epochs, loss=nn.bce, lr=0.01, **settings):
    optimizer = nn.Adam(model.parameters(), lr=lr)
    return nn.fit(
        model, X, y, loss=loss, optimizer=optimizer, epochs=epochs, progress=False, **settings
    )


def bowl(u, v):
    return (u - 1) ** 2 + 5 * (v + ac.sin(u)) ** 2


def descended(steps, lr=0.01):
    return nn.minimize(bowl, [2, 1], lr=lr, steps=steps)


def job(f, *arguments, **settings):
    return lambda: f(*arguments, **settings)


def shown(f, *arguments, **settings):
    """The call, and then what a notebook does to show its result."""

    def run():
        found = f(*arguments, **settings)
        if plt.get_fignums():
            plt.gcf().savefig(io.BytesIO(), format="png", bbox_inches="tight")
            plt.close("all")
        else:
            repr(found)
            getattr(found, "_repr_html_", str)()

    return run


def third_derivative(n):
    y, x = chain(n)
    for _ in range(3):
        [y] = ac.grad(y, [x], create_graph=True)


def wide_softmax(n):
    nn.cross_entropy(ac.softmax(Value(math.sin(i)) for i in range(n)), 3).backward()


def by_hand(steps):
    model = network()
    optimizer = nn.Adam(model.parameters())
    for _ in range(steps):
        optimizer.zero_grad()
        cost(model, 32).backward()
        optimizer.step()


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


def orbit(steps):
    def f(x):
        for _ in range(steps):
            x = x + 0.01 * ac.sin(x)
        return x

    return f


def saved(width):
    nn.save(reader(width), "model.safetensors")
    return job(nn.load, "model.safetensors")


def explained(examples):
    model = network()
    return shown(visualize.explain, cost(model, examples), model.parameters()[0])


def explained_reader(width):
    model = reader(width)
    loss = nn.cross_entropy(model(points(1, 784)[0][0]), 3)
    return shown(visualize.explain, loss, model.parameters()[0])


def landscape(n):
    model = network()
    return shown(
        visualize.plot_landscape, model, *points(n), loss=nn.bce, params=model.parameters()[:2]
    )


def swept(n):
    def train(lr):
        return trained(network(), *points(100), 200, lr=lr)

    return shown(nn.sweep, train, lr=np.geomspace(1e-3, 0.1, n))


def fitting(epochs, rows=100, **settings):
    return job(trained, network(), *points(rows), epochs, **settings)


def digits(rows):
    return np.random.default_rng(0).random((rows, 8, 8)), points(rows, 2, 10)[1]


def convolutional(channels=8):
    layers = nn.Conv2d(1, channels, 3, seed=0), nn.MaxPool2d(2), nn.Flatten(), nn.Dropout(0.1)
    return nn.Sequential(*layers, nn.Layer(9 * channels, 10, "softmax", seed=0))


def second_derivatives(n):
    xs = ac.as_values(np.linspace(0, 1, n))
    return job(ac.hessian, ac.logsumexp(xs), xs)


def engine_checks(n):
    return lambda: [ac.check_engine(Value) for _ in range(n)]


def backprop_check(width):
    X, W = points(20, width)[0], points(width, 3)[0]
    gradient = X.T @ (1 - np.tanh(X @ W) ** 2)
    return shown(ac.check_backprop, lambda p: np.tanh(X @ p["W"]).sum(), {"W": W}, {"W": gradient})


def homework(students):
    def make(rng):
        w, x = Value(rng.randint(1, 9) / 10, label="w"), Value(rng.randint(1, 9) / 5, label="x")
        return ((w * x).named("z").sigmoid().named("a") ** 2).named("L")

    def run():
        names = [f"student {i}" for i in range(students)]
        assignment = visualize.Assignment(make, names)
        assignment.save_sheets("sheets.pdf")
        assignment.mark({name: assignment.key(name) for name in names})

    return run


def mean_gradient(rows):
    model, (X, y) = network(), points(rows)
    return job(ac.record(lambda a, b, y: nn.bce(model([a, b]), y), 0, 0, 1).backward, *X.T, y)


def idle(history):
    """A callback that does nothing, so that only the price of having one is timed."""


# One line for each row of the table.
# ruff: noqa: E501
# fmt: off
WORKLOADS = [
    Workload("build and `backward`, {} operations", 10_000, lambda n: lambda: chain(n)[0].backward()),
    Workload("`grad`, {} operations", 10_000, lambda n: job(ac.grad, (g := chain(n))[0], g[1:])),
    Workload("a third derivative, {} operations", 100, lambda n: job(third_derivative, n)),
    Workload("`softmax` and `cross_entropy`, {} classes", 1000, lambda n: job(wide_softmax, n)),
    Workload("pickle a graph and read it back, {} operations", 3000, lambda n: job(lambda g: pickle.loads(pickle.dumps(g)), chain(n))),
    Workload("`gradcheck`, 2-8-8-1 on {} examples", 10, lambda n: checked(8, n)),
    Workload("`gradcheck`, 2-8-8-1 with ReLU on {} examples", 10, lambda n: checked(8, n, "relu")),
    Workload("`gradcheck`, 2-{}-8-1 on 4 examples", 8, lambda n: checked(n, 4), power=2),
    Workload("`check_by_hand`, {} answers", 20, marked),
    Workload("`record` and a first replay, {} steps", 1000, lambda n: lambda: ac.record(orbit(n), 1).value_and_grad(2)),
    Workload("a tape of 100 steps at {} points", 10_000, lambda n: job(ac.record(orbit(100), 1).value_and_grad, np.linspace(0, 1, n))),
    Workload("`tape.backward`, {} rows", 1000, mean_gradient),
    Workload("`hessian`, {} inputs", 10, second_derivatives, power=2),
    Workload("`jvp`, {} operations", 10_000, lambda n: job(ac.jvp, (g := chain(n))[0], g[1:], [1.0])),
    Workload("`check_engine`, {} class(es)", 1, engine_checks),
    Workload("`check_backprop`, a matrix of {} × 3", 30, backprop_check),
    Workload("`MLP`, 784-{}-10", 32, lambda n: job(reader, n)),
    Workload("`summary`, 784-{}-10", 32, lambda n: shown(reader(n).summary)),
    Workload("`save`, 784-{}-10", 32, lambda n: job(nn.save, reader(n), "model.safetensors")),
    Workload("`load`, 784-{}-10", 32, saved),
    Workload("pickle a model and read it back, 784-{}-10", 32, lambda n: job(lambda m: pickle.loads(pickle.dumps(m)), reader(n))),
    Workload("`deepcopy`, 784-{}-10", 32, lambda n: job(copy.deepcopy, reader(n))),
    Workload("a loop by hand, {} steps of 32 examples", 10, lambda n: job(by_hand, n)),
    Workload("`fit`, {} epochs", 1000, fitting),
    Workload("`fit` with validation, {} epochs", 1000, lambda n: fitting(n, validation=points(50))),
    Workload("`fit` with a callback, {} epochs", 200, lambda n: fitting(n, callback=idle)),
    Workload("`fit` with a callback on 4 rows, {} epochs", 200, lambda n: fitting(n, rows=4, callback=idle)),
    Workload("`fit`, 784-32-10, an epoch of {} rows", 2000, lambda n: job(trained, reader(32), *points(n, 784, 10), 1, nn.cross_entropy, batch_size=64)),
    Workload("`fit`, a convolutional network, 10 epochs of {} digits", 1000, lambda n: job(trained, convolutional(), *digits(n), 10, nn.cross_entropy, batch_size=32, metrics="accuracy")),
    Workload("`predict`, a convolutional network on {} digits", 1000, lambda n: job(nn.predict, convolutional(), digits(n)[0])),
    Workload("`predict`, {} rows", 10_000, lambda n: job(nn.predict, network(), points(n)[0])),
    Workload("`minimize`, {} steps", 1000, lambda n: job(descended, n)),
    Workload("`diagnose`, {} epochs", 1000, lambda n: shown(descended(n).diagnose)),
    Workload("`sweep`, {} runs of 200 epochs", 5, swept),
    Workload("`MinMaxScaler`, {} rows", 100_000, lambda n: job(nn.MinMaxScaler().fit_transform, points(n, 10)[0])),
    Workload("`StandardScaler`, {} rows", 100_000, lambda n: job(nn.StandardScaler().fit_transform, points(n, 10)[0])),
    Workload("`one_hot`, {} labels", 100_000, lambda n: job(nn.one_hot, points(n, 2, 10)[1])),
    Workload("`draw`, {} operations", 15, lambda n: shown(visualize.draw, chain(n)[0])),
    Workload("`draw`, a cost over {} examples", 10, lambda n: shown(visualize.draw, cost(network(), n))),
    Workload("a picture saved as PNG, {} operations", 15, lambda n: job(lambda g: visualize.draw(g).save("graph.png"), chain(n)[0])),
    Workload("`draw_network`, 2-{}-16-1 with an example", 8, lambda n: shown(visualize.draw_network, network(n), [1, 2], 1, nn.bce)),
    Workload("`steps`, {} operations", 15, lambda n: shown(visualize.steps, chain(n)[0])),
    Workload("`steps` saved as an animation, {} operations", 6, lambda n: job(lambda g: visualize.steps(g).save("steps.svg"), chain(n)[0]), power=2),
    Workload("`explain`, {} operations", 3000, lambda n: shown(visualize.explain, *chain(n))),
    Workload("`explain`, a cost over {} examples", 100, explained),
    Workload("`explain`, 784-{}-10", 32, explained_reader),
    Workload("`plot_history`, {} epochs", 1000, lambda n: shown(visualize.plot_history, descended(n))),
    Workload("`plot_descent`, {} steps", 10, lambda n: shown(visualize.plot_descent, lambda u: (u - 1) ** 2, 3, 0.1, n)),
    Workload("`plot_landscape`, a path of {} steps", 100, lambda n: shown(visualize.plot_landscape, bowl, paths=descended(n))),
    Workload("`plot_landscape`, a surface with a path of {} steps", 100, lambda n: shown(visualize.plot_landscape, bowl, paths=descended(n), kind="surface")),
    Workload("`plot_landscape`, a network's cost on {} rows", 300, landscape),
    Workload("`plot_boundary`, {} rows", 200, lambda n: shown(visualize.plot_boundary, network(), *points(n))),
    Workload("`plot_data`, {} rows", 200, lambda n: shown(visualize.plot_data, *points(n))),
    Workload("`plot_fit`, {} rows", 200, lambda n: shown(visualize.plot_fit, nn.MLP(1, [16, 1], seed=0), *points(n)[0].T)),
    Workload("`plot_activations`, {} function(s)", 1, lambda n: shown(visualize.plot_activations, [lambda x, k=k: ac.tanh(x + k) for k in range(n)])),
    Workload("`plot_gradient_flow`, {} layers", 5, lambda n: shown(visualize.plot_gradient_flow, nn.MLP(2, [8] * n + [1], seed=0), *points(200), loss=nn.mse)),
    Workload("`plot_gradient_flow`, 784-{}-10", 32, lambda n: shown(visualize.plot_gradient_flow, reader(n), *points(1000, 784, 10), loss=nn.cross_entropy)),
    Workload("`plot_gradient_flow`, 784-{0}-{0}-10", 51, lambda n: shown(visualize.plot_gradient_flow, nn.MLP(784, [n, n, 10], output="softmax", seed=0), *points(1000, 784, 10), loss=nn.cross_entropy)),
    Workload("`plot_saliency`, 784-{}-10", 32, lambda n: shown(visualize.plot_saliency, reader(n), points(1, 784)[0][0])),
    Workload("`plot_filters`, {} filters", 8, lambda n: shown(visualize.plot_filters, nn.Conv2d(1, n, 5, seed=0))),
    Workload("`plot_attention`, {} tokens", 8, lambda n: shown(visualize.plot_attention, nn.Attention(16, 4, seed=0), points(n, 16)[0]), power=2),
    Workload("`live`, {} operations", 15, lambda n: shown(visualize.live, chain(n)[0])),
    Workload("`playground`, {} rows", 250, lambda n: shown(visualize.playground, network(8), *points(n), loss=nn.bce)),
    Workload("`Assignment`, printed and marked for {} students", 3, homework),
    Workload("`plot_confusion`, {} labels", 1000, lambda n: shown(visualize.plot_confusion, points(n, 2, 10)[1], points(n, 3, 10)[1])),
    Workload("`plot_images`, 24 of {} images", 1000, lambda n: shown(visualize.plot_images, *points(n, 784, 10))),
]
# fmt: on
