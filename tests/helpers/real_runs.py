"""Runs on real data sets whose fault, or soundness, is known from how they are set up.

Each set-up yields (description, the right verdicts, the right cause, history). The rules of the
diagnosis were developed on `tuning`. `held_out` was written first: see docs/diagnosis.md.
Run as a script with SEEDS, it scores the latter. The data sets come with scikit-learn and mlxtend.
"""

import sys
import warnings
from collections import Counter

import numpy as np
from known_runs import curvature, train
from mlxtend.data import autompg_data
from sklearn import datasets

import nn

SOUND = ("converged", "falling")
TOO_HIGH = ("overshooting", "cycling", "diverged")
STUCK = ("plateau", "too slow")
ANY_CAUSE = None


def standard(X):
    return (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)


def classes(name, X, y, seed):
    Z, n_in, two = standard(X), X.shape[1], y.max() == 1
    n_out, output, loss = (
        (1, "sigmoid", nn.bce) if two else (y.max() + 1, "softmax", nn.cross_entropy)
    )

    def net(hidden, activation="relu", **options):
        return nn.MLP(n_in, [*hidden, n_out], activation, output, seed=seed, **options)

    def run(model, X, lr, epochs=40, kind=nn.SGD, y=y, **options):
        return train(
            model, X, y, lr, epochs, loss, kind, batch_size=16, engine="compiled", **options
        )

    yield f"{name}: sound, Adam", SOUND, "", run(net([12]), Z, 0.003, kind=nn.Adam)
    yield f"{name}: sound, SGD", SOUND, "", run(net([12], "tanh"), Z, 0.05)
    yield f"{name}: tiny rate", ["too slow"], "", run(net([12], "tanh"), Z, 1e-6)
    yield f"{name}: huge rate", TOO_HIGH, ANY_CAUSE, run(net([12]), Z, 10, kind=nn.Adam)
    yield f"{name}: zeros", STUCK, "equal neurons", run(net([12], init="zeros"), Z, 0.05)
    deep = net([6] * 8, "sigmoid")
    yield f"{name}: 8 sigmoid layers", STUCK, "vanishing gradients", run(deep, Z, 0.05)
    dead = net([12, 6])
    for neuron in dead.layers[1].neurons:
        neuron.b.data = -200
    yield f"{name}: ReLUs off", STUCK, "dead neurons", run(dead, Z, 0.05)
    for activation in ("relu", "tanh"):
        history = run(net([12], activation), 100 * X + 1000, 0.01)
        yield f"{name}: other units, {activation}", STUCK + TOO_HIGH, "unscaled inputs", history
    rng = np.random.default_rng(seed)
    rows, noise = rng.permutation(len(y)), rng.permutation(y)
    validation = Z[rows[40:140]], noise[40:140]
    history = run(net([32]), Z[rows[:40]], 0.02, 150, nn.Adam, noise[:40], validation=validation)
    yield f"{name}: shuffled labels", ["overfitting"], "", history


def numbers(name, X, y, seed):
    Z, t, n_in = standard(X), standard(y), X.shape[1]

    def run(model, X, lr, epochs, **options):
        return train(model, X, t, lr, epochs, engine="compiled", **options)

    def line():
        return nn.Neuron(n_in, "linear", seed=seed)

    def absolute(a, y):
        return abs(a - y)

    model, safe = line(), 1 / curvature(Z)
    yield f"{name}: line", ["converged"], "", run(model, Z, safe, 1500)
    yield f"{name}: line, resumed", ["converged"], "", run(model, Z, safe, 50)
    history = run(model, Z, 0.003, 40, batch_size=16)
    yield f"{name}: line, resumed in batches", ["converged"], "", history
    history = run(line(), Z, 0.01, 200, batch_size=16, loss=absolute)
    yield f"{name}: line, absolute error", ["converged"], "", history
    yield f"{name}: line, 8 epochs", ["falling"], "", run(line(), Z, 0.2 * safe, 8)
    yield f"{name}: line, tiny rate", ["too slow"], "", run(line(), Z, 1e-4 * safe, 50)
    yield f"{name}: line, unstable rate", ["diverged"], "", run(line(), Z, 2.5 * safe, 50)
    history = run(line(), X, 0.01, 50)
    yield f"{name}: raw inputs, usual rate", ["diverged"], "unscaled inputs", history
    history = run(nn.Neuron(n_in, "linear", init="zeros"), X, 1 / curvature(X), 300)
    yield f"{name}: raw inputs, stable rate", (*STUCK, "falling"), "unscaled inputs", history
    history = run(nn.MLP(n_in, [8, 1], init="zeros"), Z, 0.01, 40, batch_size=16, loss=absolute)
    yield f"{name}: zeros, absolute error", STUCK, "equal neurons", history


def tuning(seed):
    yield from classes("breast cancer", *datasets.load_breast_cancer(return_X_y=True), seed)
    yield from numbers("diabetes", *datasets.load_diabetes(return_X_y=True, scaled=False), seed)


def held_out(seed):
    for name in ("iris", "wine", "digits"):
        yield from classes(name, *getattr(datasets, f"load_{name}")(return_X_y=True), seed)
    cars, mpg = autompg_data()
    yield from numbers("Auto MPG", cars[:, :7], mpg, seed)
    wine = datasets.load_wine().data
    yield from numbers("wine's alcohol", wine[:, 1:], wine[:, 0], seed)


def misses(family, seeds):
    """The number of runs, and those whose verdict or cause is wrong."""
    with warnings.catch_warnings(action="ignore", category=nn.DivergenceWarning):
        runs = [(*run[:3], run[3].diagnose()) for seed in seeds for run in family(seed)]
    return len(runs), Counter(
        (description, found.verdict, found.cause)
        for description, verdicts, cause, found in runs
        if found.verdict not in verdicts or cause not in (ANY_CAUSE, found.cause)
    )


if __name__ == "__main__":
    count, wrong = misses(held_out, range(int(sys.argv[1])))
    print(f"held out: {count - wrong.total()} of {count} right")
    for (description, verdict, cause), times in wrong.items():
        print(f"  {times} × {description}: called {verdict!r}, with the cause {cause!r}")
