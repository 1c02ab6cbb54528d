"""The markers for notebooks 1 to 4. They ask the engine, so no solution is written here."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

import nn
from autograd_core import Value, dot, grad, relu, sigmoid
from visualize.exercises.marking import Wrong, agrees, exercise, filled, require

CORNERS = list(product([0, 1], repeat=2))


@exercise("1.1")
def _slope(slope: Any) -> None:
    for x in map(Value, [1.0, 0.4, 2.5]):
        (expected,) = grad(x**3 * x.log() + (2 * x).exp(), [x])
        hint = "A product has two paths, and exp(2x) is a chain of two operations."
        require(agrees(slope(x.data), expected), f"It is wrong at x = {x.data:g}. {hint}")


@exercise("1.2")
def _fork(root: Value, gradients: dict[str, float]) -> None:
    _worksheet(root, gradients, ["n", "m", "v", "u"])


@exercise("3.1")
def _neuron(root: Value, gradients: dict[str, float]) -> None:
    _worksheet(root, gradients, ["a", "z", "w1", "w2", "b"])


def _worksheet(root: Value, gradients: dict[str, float], labels: list[str]) -> None:
    from autograd_core import GradientError, check_by_hand

    require(set(gradients) >= set(labels), f"Give a gradient for each of {', '.join(labels)}.")
    try:
        check_by_hand(root, gradients)
    except GradientError as error:
        wrong = [label for label, mark in error.report.marks.items() if mark == "wrong"]
        raise Wrong(
            f"Look again at {', '.join(wrong)}. A gradient is upstream × local slope, added up "
            "over the arrows that leave the node."
        ) from None


@exercise("1.3")
def _engine(value_class: Any) -> None:
    formulas: dict[str, Callable[[Any, Any], Any]] = {
        "a + b": lambda a, b: a + b,
        "a * b": lambda a, b: a * b,
        "a**3 + b**-2": lambda a, b: a**3 + b**-2,
        "a.exp() + b": lambda a, b: a.exp() + b,
        "a * a + b": lambda a, b: a * a + b,
        "h * h.exp() + h, with h = a * b": lambda a, b: (h := a * b) * h.exp() + h,
    }
    for text, formula in formulas.items():
        theirs, ours = [value_class(0.7), value_class(-1.3)], [Value(0.7), Value(-1.3)]
        result, expected = filled(formula(*theirs)), formula(*ours)
        require(agrees(result.data, expected.data), f"The value of {text} differs from ours.")
        result.backward()
        same = agrees([leaf.grad for leaf in theirs], grad(expected, ours))
        require(same, f"The value of {text} is right, but its gradients differ from ours.")


@exercise("2.1")
def _descent(descend: Any) -> None:
    for lr, steps in [(0.1, 1), (0.05, 7), (0.3, 0)]:
        (expected,) = nn.minimize(lambda t: t**4 + t, [1.2], lr=lr, steps=steps).path[-1]
        found = descend(lambda t: 4 * t**3 + 1, 1.2, lr, steps)
        hint = "Each step takes the slope afresh, and moves against it."
        require(agrees(found, expected), f"It is wrong after {steps} step(s). {hint}")


@exercise("2.2")
def _rates(one_step: float, for_ever: float) -> None:
    def factor(lr: float) -> float:
        return nn.minimize(lambda t: 4 * (t - 2) ** 2, [3], lr=lr, steps=1).path[1][0] - 2

    for lr, wanted, aim in [(one_step, 0, "arrive at once"), (for_ever, -1, "hop for ever")]:
        hint = f"At α = {lr:g} the error does not {'flip exactly' if wanted else 'vanish'}"
        require(agrees(factor(lr), wanted), f"{hint}, so θ will not {aim}. Write out one update.")


@exercise("2.3")
def _update(update: Any) -> None:
    for point, lr in [((2.0, 3.0), 0.01), ((-0.5, 1.5), 0.2)]:
        expected = nn.minimize(lambda u, v: (u * v - 1) ** 2, point, lr=lr, steps=1).path[1]
        found = filled(update(*point, lr))
        require(np.shape(found) == (2,), "Return a pair: the new u and the new v.")
        require(agrees(found[0], expected[0]), "The new u is wrong. Use the chain rule on uv − 1.")
        require(agrees(found, expected), "u is right, and v is not. Did its slope use the new u?")


@exercise("3.2")
def _squared_error(slope: Any) -> None:
    for z, y in product(map(Value, [-2.0, 0.7]), [0, 1]):
        a = sigmoid(z)
        right = agrees(slope(a.data, y), grad(nn.mse(a, y), [z])[0])
        require(right, "There are two links, from L to a and from a to z. Nothing cancels here.")


@exercise("3.3")
def _nand(w1: float, w2: float, b: float) -> None:
    for x1, x2 in CORNERS:
        a = sigmoid(w1 * x1 + w2 * x2 + b)
        share = 1 - a if x1 and x2 else a
        require(share >= 0.9, f"For ({x1}, {x2}) it gives the right answer only {share:.1%}.")


@exercise("4.1")
def _count(count: Any) -> None:
    for sizes in [[3, 1], [2, 4, 4, 1], [5, 7, 2, 6, 3]]:
        expected = len(nn.MLP(sizes[0], sizes[1:], seed=0).parameters())
        hint = "Each neuron has a bias, but an input is no neuron."
        require(agrees(count(list(sizes)), expected), f"It is wrong for {sizes}. {hint}")


@exercise("4.2")
def _deltas(deltas: Any) -> None:
    rng = np.random.default_rng(0)
    for n_next in [4, 3]:
        z, weights = np.array([0.5, -1.0, 2.0, -0.2]), rng.normal(size=(n_next, 4))
        after, zs = rng.normal(size=n_next), [Value(x) for x in z]
        cost = dot(after, [dot(row, [relu(v) for v in zs]) for row in weights])
        hint = "Send the δs back along the weights, and then through the slope of each ReLU."
        require(agrees(deltas(z, weights, after), grad(cost, zs)), hint)


@exercise("4.3")
def _xor(c1: float, c2: float, v1: float, v2: float) -> None:
    for x1, x2 in CORNERS:
        out = v1 * relu(x1 + x2 + c1) + v2 * relu(x1 + x2 + c2)
        require(abs(out - (x1 != x2)) < 0.01, f"For ({x1}, {x2}) it gives {out:g}, unlike XOR.")
