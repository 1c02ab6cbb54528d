"""The markers for notebooks 5 to 8."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import nn
from autograd_core import Value, define_op, grad, softmax
from visualize.exercises.marking import Wrong, agrees, exercise, filled, require


@exercise("5.1")
def _momentum(step: Any) -> None:
    for lr, beta in [(0.1, 0.9), (0.03, 0.5)]:
        path = nn.minimize(lambda t: t**2, [3], lr=lr, momentum=beta, steps=4).path
        theta, velocity = 3.0, 0.0
        for count, (expected,) in enumerate(path[1:], start=1):
            found = filled(step(theta, velocity, 2 * theta, lr, beta))
            require(np.shape(found) == (2,), "Return a pair: the new θ and the new velocity.")
            theta, velocity = found
            hint = "Update the velocity first, and move θ with the new one."
            require(agrees(theta, expected), f"It parts from nn.SGD at step {count}. {hint}")


@exercise("5.2")
def _updates(updates: Any) -> None:
    for n, size, epochs in [(64, 16, 3), (100, 32, 5), (7, 1, 2), (10, 50, 4)]:
        expected = sum(1 for _ in range(epochs) for _ in range(0, n, size))
        hint = f"It is wrong for {n} examples in batches of {size}, over {epochs} epochs."
        require(agrees(updates(n, size, epochs), expected), hint)


@exercise("5.3")
def _rosenbrock(settings: dict[str, Any]) -> None:
    def cost(u: Any, v: Any) -> Any:
        return (1 - u) ** 2 + 100 * (v - u**2) ** 2

    require("steps" not in settings, "The number of steps is fixed at 500.")
    with warnings.catch_warnings(action="ignore", category=nn.DivergenceWarning):
        run = nn.minimize(cost, [-1.2, 1], steps=500, **settings)
    require(run.stop_reason != "diverged", "It diverged. Try a smaller learning rate.")
    end = cost(*map(Value, run.path[-1])).data
    require(end < 0.001, f"The cost ends at {end:.3g}. What helps in a ravine?")


@exercise("6.1")
def _scale(scale: Any) -> None:
    training = np.array([[20.0, 1e4], [60.0, 9e4], [35.0, 3e4]])
    scaler = nn.MinMaxScaler((-1, 1)).fit(training)
    for new, hint in [
        (training, "Each column of the training data should run from −1 to 1."),
        (np.array([[70.0, 2e4], [30.0, 5e3]]), "Whose minimum and maximum did you use?"),
    ]:
        require(agrees(scale(training.copy(), new.copy()), scaler.transform(new)), hint)


@exercise("6.2")
def _decay(step: Any) -> None:
    for theta, gradient, lr, decay in [(2.0, 0.5, 0.1, 0.0), (-3.0, 0.7, 0.2, 0.05)]:
        p = Value(theta)
        p.grad = gradient
        nn.SGD([p], lr, weight_decay=decay).step()
        hint = "The decay joins the gradient before the step." if decay else "Start with no decay."
        require(agrees(step(theta, gradient, lr, decay), p.data), f"It parts from nn.SGD. {hint}")


@exercise("6.3")
def _early_stopping(keep: Any) -> None:
    for costs, patience, expected in [
        ([5, 4, 3, 2], 2, 3),
        ([5, 3, 4, 4, 1], 2, 1),
        ([5, 3, 4, 4, 1], 3, 4),
        ([5, 6, 4, 5, 3, 4, 5, 1], 2, 4),
        ([2, 5, 4, 3, 1], 3, 0),
    ]:
        hint = f"It is wrong for the costs {costs} with a patience of {patience}."
        require(agrees(keep(list(costs), patience), expected), hint)


@exercise("7.1")
def _softmax(theirs: Any) -> None:
    for z, hint in [
        ([2.0, -1.0, 0.5, 0.0], "The shares must be in proportion to exp(z), and add up to 1."),
        ([1000.0, 999.0, 998.0], "It fails on large logits. What may you do to all of them?"),
        ([-2000.0, -2001.0], "It fails on very negative logits, where each exp is 0."),
        ([9000.0, -9000.0, 8999.0], "It fails on logits that are far apart. Keep each exp small."),
    ]:
        require(agrees(theirs(np.array(z)), softmax(z)), hint)


@exercise("7.2")
def _confusion(confusion: Any) -> None:
    truth, answers = np.array([0, 0, 0, 1, 2, 2, 2]), np.array([0, 1, 1, 1, 0, 2, 2])
    expected = np.array([[1, 2, 0, 0], [0, 1, 0, 0], [1, 0, 2, 0], [0, 0, 0, 0]])
    found = confusion(truth, answers, 4)
    require(not agrees(found, expected.T), "Rows are for the truth, and columns for the answers.")
    require(agrees(found, expected), "Start from a square of zeros, and add 1 for each example.")


@exercise("7.3")
def _tiny(model: Any, X: Any, y: Any) -> None:
    require(isinstance(model, nn.Module), "Give the model itself, such as an nn.MLP.")
    size = len(model.parameters())
    require(size <= 600, f"It has {size:,} parameters. Notebook 4 shows how to count them.")
    outputs = nn.predict(model, X)
    require(outputs.shape[1:] == (10,), "It needs an output for each of the ten digits.")
    accuracy = np.mean(outputs.argmax(axis=1) == y)
    require(accuracy >= 0.93, f"It reads {accuracy:.1%}. Try more epochs, or another rate.")


def _passes(f: Any, *at: float) -> bool:
    from autograd_core import GradientError, gradcheck

    try:
        gradcheck(f, *at)
    except GradientError:
        return False
    return True


@exercise("8.1")
def _distance(distance: Any) -> None:
    for at in [(3.0, 4.0), (-0.5, 1.2), (2.0, -7.0)]:
        x, y = map(Value, at)
        out = distance(x, y)
        require(agrees(out.data, np.hypot(*at)), "Its value is not the distance.")
        filled(distance.slopes(*at, out.data))
        require(_passes(distance, *at), f"gradcheck fails at {at}. Chain the root and the square.")


@exercise("8.2")
def _tester(points: list[float]) -> None:
    def huber(e: float) -> float:
        return e**2 / 2 if abs(e) <= 1 else abs(e) - 0.5

    bugs: list[Callable[[float, float], float]] = [
        lambda e, _: min(e, 1),
        lambda e, _: max(e, -1),
        lambda e, _: abs(e) if abs(e) < 1 else np.sign(e),
        lambda e, _: e if -1 < e <= 0 else np.sign(e),
    ]
    require(len(points) <= 4, "Use at most four points.")
    versions = [define_op("huber", huber, bug) for bug in bugs]
    caught = sum(not all(_passes(version, e) for e in points) for version in versions)
    require(caught == 4, f"You catch {caught} of the 4. Visit each piece, and each sign.")


@exercise("8.3")
def _recordable(squash: Any) -> None:
    from autograd_core import RecordError, record

    filled(squash(Value(1.0)))
    try:
        tape = record(squash, 1.0)
    except RecordError as error:
        raise Wrong(f"It cannot be recorded. {error}") from None
    for z in map(Value, [2.0, 0.3, -0.5, -1.0, -4.0]):
        expected = (1 + z).log() if z > 0 else z
        try:
            value, slopes = tape.value_and_grad(z.data)
        except ValueError:
            raise Wrong(f"At z = {z.data:g} the unused branch fails. Guard its operand.") from None
        same = agrees([value, *slopes], [expected.data, *grad(expected, [z])])
        require(same, f"Its value or its slope differs at z = {z.data:g}.")
