"""Training a model on data, using it, and descending on a plain function."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from autograd_core import Value
from autograd_core.graph import topological_order
from autograd_core.support.imports import import_safely
from autograd_core.support.validation import (
    check_bool,
    check_call,
    check_choice,
    check_int,
    check_list,
    check_one_or_many,
    check_pair,
    is_number,
)
from nn.data import Examples, Floats, table
from nn.module import Module
from nn.optimizers import SGD, Optimizer
from nn.training.eager import EagerEngine, loss_of_row, number_of, on_row
from nn.training.history import EagerWarning, History
from nn.training.loop import Descent

ENGINES = ("auto", "eager", "compiled")
TINY_JOB = 1_000_000  # units of `_work`: the eager engine is done before the kernel could load
FEW_ROWS = 12  # recording afresh after a callback costs about as much as this many eager examples


def fit(
    model: Callable[[Any], Any],
    X: Any,
    y: Any,
    *,
    loss: Callable[[Any, Any], Any],
    optimizer: Optimizer,
    epochs: int,
    batch_size: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    validation: tuple[Any, Any] | None = None,
    tol: float | None = None,
    grad_tol: float | None = None,
    patience: int | None = None,
    callback: Callable[[History], object] | None = None,
    progress: bool | None = None,
    engine: str = "auto",
) -> History:
    """Train `model` in place, by descending on the mean of `loss(model(x), y)` over the data.

    batch_size   examples for each step; None is all of them. `shuffle` and `seed` set their order
    validation   (X, y), whose cost is taken after each epoch
    tol          stop once the cost changes by no more than this in an epoch
    grad_tol     stop once the gradient is no longer than this
    patience     stop after this many epochs with no better validation cost; keep the best model
    callback     `callback(history)` runs after each epoch, and may change the model or the rate.
                 While it runs, each parameter's `.grad` is its mean gradient over the epoch
    progress     True or False; by default, a bar appears on long runs only
    engine       "eager" builds each example's graph, "compiled" records one and replays it,
                 and "auto" chooses by the size of the job

    >>> import nn
    >>> line = nn.Neuron(1, "linear", seed=0)
    >>> history = fit(line, [0, 1, 2], [1, 3, 5], loss=nn.mse,
    ...               optimizer=SGD(line.parameters(), lr=0.2), epochs=100)
    >>> print(f"{line.w[0]:.3f} x + {line.b:.3f}")
    2.000 x + 1.000
    """
    _check_model(model)
    _check_function("loss", loss, ", such as nn.mse")
    check_call("loss", loss, 2, "the prediction and the target")
    if not isinstance(optimizer, Optimizer):
        raise TypeError(
            f"optimizer must be like nn.SGD(model.parameters(), lr=0.1), not {optimizer!r:.60}."
        )
    engine = check_choice("engine", engine, ENGINES)
    examples = _labelled(X, y, ("X", "y"))
    n = len(examples)
    batch_size = n if batch_size is None else min(n, check_int("batch_size", batch_size))
    seed = None if seed is None else check_int("seed", seed, least=0)
    descent = Descent(
        check_int("epochs", epochs, least=0),
        tol=tol,
        grad_tol=grad_tol,
        patience=patience,
        validation=_validation(validation, examples),
        callback=callback,
        progress=progress,
    )
    shuffler = None
    if check_bool("shuffle", shuffle) and batch_size < n:
        shuffler = np.random.default_rng(random.getrandbits(64) if seed is None else seed)

    f = loss_of_row(model, loss, examples)
    first = on_row(f, examples, 0)
    number_of(first, "The loss of one example")
    graph = topological_order(first) if isinstance(first, Value) else []
    _check_optimizer(optimizer, model, graph)
    runner = EagerEngine(f, examples, optimizer, batch_size)
    visits = descent.epochs * (n + len(descent.validation or ()))
    recording_is_dear = callback is not None and n < FEW_ROWS
    tiny = visits * _work(graph) < TINY_JOB or recording_is_dear
    history = descent.history

    def compiled() -> EagerEngine:
        from nn.training.compiled import CompiledEngine

        return CompiledEngine(runner, first, history, strict=engine == "compiled")

    chosen, history.engine_reason = replay_if_possible(compiled, engine, tiny)
    runner = chosen or runner
    history.engine = runner.name
    descent.spare(graph)
    return descent.run(runner, shuffler)


def predict(model: Callable[[Any], Any], X: Any, *, engine: str = "auto") -> Floats:
    """The model's outputs for each row of X: shape (n,) for one output, else (n, outputs).

    >>> predict(lambda x: x[0] * x[1], [[1, 2], [3, 4]])
    array([ 2., 12.])
    """
    _check_model(model)
    engine = check_choice("engine", engine, ENGINES)
    examples = Examples(X)

    def outputs(*row: Any) -> list[Any]:
        return check_one_or_many("predict, from the model,", model(list(row)))

    def numbers(results: list[Any]) -> list[float]:
        return [number_of(result, "Each output of the model") for result in results]

    def eagerly(i: int) -> list[float]:
        return numbers(on_row(outputs, examples, i))

    def replayed() -> Floats:
        from nn.training.recorded import predictions

        return predictions(outputs, examples, first, eagerly)

    first = on_row(outputs, examples, 0)
    work = max((_work(topological_order(v)) for v in first[:1] if isinstance(v, Value)), default=1)
    found, _ = replay_if_possible(replayed, engine, len(examples) * work < TINY_JOB / 4)
    if found is None:
        found = np.array([numbers(first), *map(eagerly, range(1, len(examples)))])
    result: Floats = found[:, 0] if found.shape[1] == 1 else found
    return result


def minimize(
    f: Callable[..., Any],
    start: Iterable[float] | float,
    *,
    optimizer: Callable[..., Optimizer] = SGD,
    steps: int = 100,
    tol: float | None = None,
    grad_tol: float | None = None,
    **options: Any,
) -> History:
    """Descend on `f`, which takes one Value for each number in `start`.

    `options`, such as `lr`, go to the optimiser. The history's `.path` begins with `start`.

    >>> minimize(lambda u, v: (u + v - 1) ** 2, [0, 0], lr=0.25, steps=1).path
    [(0.0, 0.0), (0.5, 0.5)]
    """
    _check_function("f", f)
    _check_function("optimizer", optimizer, " that makes one: write optimizer=nn.Adam, lr=0.1")
    numbers = table([[start] if is_number(start) else check_list("minimize", start)], "start")[0]  # type: ignore[arg-type]
    point = [Value(x) for x in numbers]
    check_call("f", f, len(point), "one for each number in start")

    def visit(history: History) -> None:
        history.path.append(tuple(p.data for p in point))

    def cost(_: float) -> Any:
        found = f(*point)
        if not isinstance(found, Value) and not descent.history.cost:
            raise TypeError(f"f must compute a Value from its arguments, but gave {found!r:.60}.")
        descent.spare(topological_order(found) if isinstance(found, Value) else [])
        return found

    descent = Descent(
        check_int("steps", steps, least=0), tol=tol, grad_tol=grad_tol, callback=visit
    )
    descent.history.engine_reason = "minimize always builds the graph afresh"
    visit(descent.history)
    no_data = Examples([0.0], names=("", ""))
    return descent.run(EagerEngine(cost, no_data, optimizer(point, **options), 1))


def replay_if_possible(replay: Callable[[], Any], engine: str, tiny: bool) -> tuple[Any, str]:
    """What `replay` gives, or None if the eager engine is to do the job; and the reason."""
    if engine == "eager":
        return None, "it was asked for"
    if engine == "auto" and tiny:
        return None, "the job is tiny"
    from autograd_core import RecordError

    import_safely("autograd_core.replay.jit.machine")
    try:
        return replay(), "it was asked for" if engine == "compiled" else "the job is large"
    except RecordError as error:
        if engine == "compiled":
            raise
        return None, EagerWarning.about(error, stacklevel=4)


def _work(graph: list[Value]) -> int:
    """A measure of the eager engine's time on one example, from its graph alone."""
    return 20 + sum(6 + (len(v.args) if len(v.args) > 2 else 0) for v in graph if v.op is not None)


def _check_model(model: Any) -> None:
    _check_function("model", model)
    check_call("model", model, 1, "the list of one example's inputs")


def _check_function(name: str, given: Any, example: str = "") -> None:
    if not callable(given) or (isinstance(given, type) and issubclass(given, Module)):
        kind = "a Module or a function" if name == "model" else "a function"
        raise TypeError(f"{name} must be {kind}{example}, not {given!r:.60}.")


def _labelled(X: Any, y: Any, names: tuple[str, str]) -> Examples:
    if y is None:
        raise TypeError(f"{names[1]} is None, but a loss needs a target for each example.")
    return Examples(X, y, names)


def _validation(given: Any, training: Examples) -> Examples | None:
    if given is None:
        return None
    found = _labelled(
        *check_pair("validation", given, "(X, y)"), ("the validation X", "the validation y")
    )
    shapes = [(e.n_in, e.rows.shape[1] - e.n_in) for e in (found, training)]
    if shapes[0] != shapes[1]:
        raise ValueError(
            "The validation X and y have {} and {} column(s), but X and y have {} and {}.".format(
                *shapes[0], *shapes[1]
            )
        )
    return found


def _check_optimizer(optimizer: Optimizer, model: Any, graph: list[Value]) -> None:
    moved = {p for p in optimizer.params if p.requires_grad}
    if not moved.isdisjoint(graph):
        return
    if moved.isdisjoint(model.parameters() if isinstance(model, Module) else ()):
        raise ValueError(
            "The loss depends on none of the optimiser's parameters, so training would change "
            "nothing. Was the optimiser made for another model? Make it from model.parameters()."
        )
