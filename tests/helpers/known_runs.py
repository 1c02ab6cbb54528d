"""Runs whose cause is known from how they are set up, for judging `diagnose`.

Each function yields (verdict, description, history). The thresholds of the diagnosis were chosen
on TUNING, and HELD_OUT was written after that. Run as a script with SEEDS, this scores both.
"""

import sys
import warnings
from collections import Counter

import numpy as np

import nn
from autograd_core import exp, sigmoid

XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
TOO_HIGH = "too high"  # the set-up shows that the rate is, but not which way the run will go wrong


def agree(known, verdict):
    return verdict in (("overshooting", "cycling", "diverged") if known == TOO_HIGH else [known])


def train(model, X, y, lr, epochs, loss=nn.mse, kind=nn.SGD, momentum=0, **options):
    optimizer = kind(model.parameters(), lr, **({"momentum": momentum} if momentum else {}))
    return nn.fit(
        model,
        X,
        y,
        loss=loss,
        optimizer=optimizer,
        epochs=epochs,
        seed=0,
        progress=False,
        **options,
    )


def rates(rng):
    """(verdict, rate × the largest curvature, steps). Plain descent is stable below 2."""
    yield "too slow", rng.uniform(1e-4, 1e-3), 50
    yield "falling", rng.uniform(0.04, 0.1), 15
    yield "converged", rng.uniform(0.4, 0.9), 120
    yield "overshooting", rng.uniform(1.8, 1.95), 40
    yield "cycling", 2.0, 80
    yield "diverged", rng.uniform(2.1, 3), 40


def curvature(X, weights=2.0):
    """The largest curvature of a linear model's cost. `weights` is each loss's, along its z."""
    inputs = np.column_stack([X, np.ones(len(X))])
    return np.linalg.eigvalsh((inputs.T * weights) @ inputs / len(X))[-1]


def parabolas(rng):
    k, floor = 10 ** rng.uniform(-2, 2), rng.choice([0, 5, -100])
    for verdict, rate, steps in rates(rng):
        history = nn.minimize(
            lambda t: k * (t - 1) ** 2 + floor, [3.8], lr=rate / 2 / k, steps=steps
        )
        yield verdict, "parabola", history


def lines(rng):
    X = rng.normal(size=(16, 2))
    y = X @ [2, -1] + 1 + rng.normal(size=16) * rng.choice([0.1, 1])
    for verdict, rate, epochs in rates(rng):
        line = nn.Neuron(2, "linear", seed=0)
        yield verdict, "line", train(line, X, y, rate / curvature(X), epochs)
    for verdict, lr, epochs in [
        ("too slow", 1e-4, 20),
        ("falling", 0.005, 15),
        ("converged", 0.03, 60),
        ("diverged", 2, 20),
    ]:
        line = nn.Neuron(2, "linear", seed=0)
        yield verdict, "line, in batches", train(line, X, y, lr, epochs, batch_size=4)
    for options in [{"kind": nn.Adam}, {"momentum": 0.9}]:
        line = nn.Neuron(2, "linear", seed=0)
        yield "converged", f"line, {options}", train(line, X, y, 0.1, 150, **options)


def logistic_neurons(rng):
    X = rng.normal(size=(10, 2))
    X, y = np.vstack([X, X[:4]]), np.concatenate([X[:, 0] > 0, X[:4, 0] <= 0])  # not separable
    for verdict, lr, epochs, batch_size in [
        ("too slow", 0.001, 40, None),
        ("converged", 2, 150, None),
        ("cycling", 100, 60, None),
        ("converged", 0.1, 80, 2),
        ("cycling", 30, 40, 2),
    ]:
        neuron = nn.Neuron(2, "sigmoid", init="zeros")
        history = train(neuron, X, y, lr, epochs, nn.bce, batch_size=batch_size)
        yield verdict, f"logistic, batches of {batch_size}", history


def networks(rng):
    seed = int(rng.integers(1000))
    yield "plateau", "zeros", train(nn.MLP(2, [4, 1], init="zeros"), *XOR, 0.1, 60)
    yield "plateau", "sigmoids", train(nn.MLP(2, [3, 3, 1], "sigmoid", seed=seed), *XOR, 0.1, 100)
    yield "too slow", "xor", train(nn.MLP(2, [4, 1], "tanh", seed=seed), *XOR, 1e-4, 50)
    yield "converged", "xor", train(nn.MLP(2, [8, 1], seed=seed), *XOR, 0.02, 200, kind=nn.Adam)
    X = rng.normal(size=(38, 8))
    y = X[:, 0] + 2 * rng.normal(size=38)
    line = nn.Neuron(8, "linear", init="zeros")
    history = train(line, X[:8], y[:8], 0.1, 80, validation=(X[8:], y[8:]))
    yield "overfitting", "9 parameters for 8 examples", history


def valleys(rng):
    """Five dimensions, whose curvatures are up to 5 times apart, and a floor that is not 0."""
    ks, start = np.sort(rng.uniform(1, 5, 5)), rng.uniform(1, 3, 5)

    def f(*point):
        return 7 + sum(k / 2 * t * t for k, t in zip(ks, point, strict=True))

    for verdict, rate, steps in rates(rng):
        yield verdict, "valley", nn.minimize(f, start, lr=rate / ks[-1], steps=steps)
    for kind in (nn.Adam, nn.RMSprop):
        for verdict, lr in [("too slow", 1e-4), ("converged", 0.05)]:
            history = nn.minimize(f, start, optimizer=kind, lr=lr, steps=300)
            yield verdict, f"valley, {kind.__name__}", history


def curves(rng):
    start = rng.uniform(0.5, 1)
    for verdict, description, f, at, lr, steps in [
        ("converged", "cosh", lambda t: exp(t) + exp(-t), start, 0.1, 60),
        ("overshooting", "cosh", lambda t: exp(t) + exp(-t), start / 2, 0.9, 25),
        ("diverged", "cosh", lambda t: exp(t) + exp(-t), start, 1.5, 30),
        ("cycling", "abs", abs, start, 0.3, 50),
        ("cycling", "hyperbola", lambda t: (1 + t * t).sqrt(), start, 3, 70),
        ("converged", "double well", lambda t: (t * t - 1) ** 2 + t / 4, start, 0.05, 80),
        ("plateau", "far from a well", lambda t: -exp(-t * t), 3 + start, 0.5, 100),
        ("plateau", "saturated", lambda t: sigmoid(t) ** 2, 9 + start, 1, 100),
    ]:
        yield verdict, description, nn.minimize(f, [at], lr=lr, steps=steps)


def three_classes(rng):
    X = rng.normal(size=(24, 2))
    y = (X @ [[2, -1, -1], [0, 2, -2]] + rng.gumbel(size=(24, 3))).argmax(axis=1)
    X, y = np.vstack([X, X[:3]]), np.concatenate([y, (y[:3] + 1) % 3])
    for verdict, lr, epochs, batch_size in [
        ("too slow", 3e-4, 30, 9),
        ("falling", 0.1, 20, None),
        ("falling", 0.05, 10, 9),
        ("converged", 1.5, 100, None),
        ("converged", 0.4, 80, 9),
        ("cycling", 40, 40, 9),
    ]:
        layer = nn.Layer(2, 3, "softmax", init="zeros")
        history = train(layer, X, y, lr, epochs, nn.cross_entropy, batch_size=batch_size)
        yield verdict, f"softmax, batches of {batch_size}", history


def regressions(rng):
    seed, X = int(rng.integers(1000)), rng.uniform(-1, 1, (42, 4))
    y = X[:, 0] + rng.normal(size=42)
    model = nn.MLP(4, [8, 1], "tanh", seed=seed)
    history = train(model, X[:12], y[:12], 0.03, 100, kind=nn.Adam, validation=(X[12:], y[12:]))
    yield "overfitting", "49 parameters for 12 examples", history
    y = X @ [1, 2, -1, 0] + 3 + 0.2 * rng.normal(size=42)
    line = nn.Neuron(4, "linear", seed=seed)
    history = train(line, X[:30], y[:30], 0.02, 40, batch_size=1, validation=(X[30:], y[30:]))
    yield "converged", "one example a step, validated", history
    line = nn.Neuron(4, "linear", seed=seed)
    yield "diverged", "unscaled inputs", train(line, 1e4 * X, y, 0.01, 10)
    dead = nn.MLP(4, [3, 1], seed=seed)
    for neuron in dead.layers[0].neurons:
        neuron.b.data = -20
    yield "plateau", "dead ReLUs", train(dead, X[:12], y[:12] - 2, 0.1, 50)
    deep = nn.MLP(2, [2] * 5 + [1], "sigmoid", "sigmoid", seed=seed)
    yield "plateau", "vanishing gradients", train(deep, *XOR, 0.5, 100, nn.bce)


def landscapes(rng):
    u, v = rng.uniform(1, 2, 2)

    def ravine(u, v):
        return (u + v) ** 2 + 0.2 * (u - v - 1) ** 2  # the curvatures are 4 and 0.8

    for verdict, rate, steps in rates(rng):
        yield verdict, "ravine", nn.minimize(ravine, [u, v], lr=rate / 4, steps=steps)
    for verdict, description, f, start, options in [
        ("converged", "ravine, momentum", ravine, [u, v], {"lr": 0.05, "momentum": 0.8}),
        ("converged", "ravine, tol", ravine, [u, v], {"lr": 0.2, "tol": 1e-6}),
        ("converged", "quartic", lambda t: t**4, [u], {"lr": 0.02}),
        ("diverged", "quartic", lambda t: t**4, [u], {"lr": 0.6}),
        ("converged", "cosine", lambda t: t.cos(), [u], {"lr": 0.3}),
        ("too slow", "cosine", lambda t: t.cos(), [u], {"lr": 2e-4}),
        ("cycling", "cosine", lambda t: t.cos(), [u], {"lr": 2.6}),
        ("plateau", "shoulder of tanh", lambda t: t.tanh() ** 2, [3 + u], {"lr": 0.1}),
        ("plateau", "saddle", lambda u, v: u * u + (v * v - 1) ** 2 / 50, [u, 1e-3], {"lr": 0.1}),
    ]:
        yield verdict, description, nn.minimize(f, start, **options)


def classifiers(rng):
    seed, y = int(rng.integers(1000)), np.arange(48) % 2
    X = rng.normal(size=(48, 2)) * 0.4 + np.outer(2 * y - 1, [1, 1])
    for verdict, kind, lr, epochs, batch_size in [
        ("too slow", nn.Adam, 1e-5, 25, 4),
        ("too slow", nn.SGD, 2e-4, 40, None),
        ("falling", nn.SGD, 0.3, 12, None),
        ("falling", nn.Adam, 0.02, 8, 4),
        ("converged", nn.Adam, 0.1, 60, 4),
    ]:
        model = nn.MLP(2, [3, 1], "tanh", "sigmoid", seed=seed)
        history = train(model, X[:16], y[:16], lr, epochs, nn.bce, kind, batch_size=batch_size)
        yield verdict, f"blobs, {kind.__name__}, batches of {batch_size}", history
    saturated = nn.MLP(2, [3, 1], "sigmoid", "sigmoid", seed=seed)
    saturated.layers[1].neurons[0].b.data = 10
    yield "plateau", "saturated output", train(saturated, X[:16], y[:16], 0.5, 40)
    y = rng.integers(2, size=48)
    model = nn.MLP(2, [10, 1], output="sigmoid", seed=seed)
    history = train(model, X[:12], y[:12], 0.05, 60, nn.bce, nn.Adam, validation=(X[12:], y[12:]))
    yield "overfitting", "random labels", history


def first_epochs(rng):
    """Mini-batches that go far within one epoch: up, at an absurd rate, or down, on many rows."""
    seed, X = int(rng.integers(1000)), rng.uniform(-2, 2, (60, 3))
    classes = (X + rng.gumbel(size=(60, 3))).argmax(axis=1)
    for kind, lr, activation in [
        (nn.SGD, 20, "sigmoid"),
        (nn.RMSprop, 2, "tanh"),
        (nn.RMSprop, 2, "relu"),
        (nn.Adam, 5, "softplus"),
    ]:
        model = nn.MLP(3, [5, 3], activation, "softmax", seed=seed)
        history = train(model, X, classes, lr, 25, nn.cross_entropy, kind, batch_size=3)
        yield TOO_HIGH, f"three classes, {kind.__name__}, {activation}", history
    line, y = nn.Neuron(3, "linear", seed=seed), X[:, 0] + rng.normal(size=60)
    yield TOO_HIGH, "line, RMSprop", train(line, X, y, 3, 25, kind=nn.RMSprop, batch_size=6)
    X = rng.normal(size=(30_000, 2))
    line, y = nn.Neuron(2, "linear", seed=seed), X @ [3, -2] + 2 * rng.normal(size=30_000)
    yield "converged", "line, many rows", train(line, X, y, 0.02, 12, batch_size=10)
    neuron, y = nn.Neuron(2, "sigmoid", init="zeros"), X[:, 0] + rng.logistic(size=30_000) > 0
    yield "converged", "logistic, many rows", train(neuron, X, y, 0.1, 12, nn.bce, batch_size=10)


TUNING = [parabolas, lines, logistic_neurons, networks, valleys, curves, three_classes, regressions]
HELD_OUT = [landscapes, classifiers, first_epochs]


def judged(families, seeds):
    """(the known verdict, the description, the diagnosis) for each run."""
    with warnings.catch_warnings(action="ignore", category=nn.DivergenceWarning):
        return [
            (verdict, description, history.diagnose())
            for family in families
            for seed in seeds
            for verdict, description, history in family(np.random.default_rng(seed))
        ]


if __name__ == "__main__":
    for name, families in [("tuning", TUNING), ("held out", HELD_OUT)]:
        runs = judged(families, range(int(sys.argv[1])))
        wrong = Counter(
            (d, v, found.verdict) for v, d, found in runs if not agree(v, found.verdict)
        )
        print(f"{name}: {len(runs) - wrong.total()} of {len(runs)} right")
        for (description, verdict, found), count in wrong.items():
            print(f"  {count} × {description}: {verdict!r} was called {found!r}")
