"""`check_backprop`: gradients that were written with arrays, against the loss's own slopes."""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from autograd_core.checks.reports import GradientError, listed
from autograd_core.checks.student_code.backprop import slips
from autograd_core.checks.student_code.backprop.measuring import Floats, Loss, Params, Slopes
from autograd_core.checks.student_code.backprop.on_values import guesses_on_values
from autograd_core.checks.student_code.backprop.tracing import TracedLoss
from autograd_core.support.display import Shown, Table, plural
from autograd_core.support.validation import check_call, is_number
from autograd_core.value import Value


@dataclass(repr=False)
class BackpropReport(Shown):
    """The result of `check_backprop`. Each dict is keyed by the names of the parameters.

    marks     "right" or "wrong"
    slips     for each wrong array, the kind of slip, and `hints` a sentence about it
    kinks     the arrays at which the loss has a kink, where a range of slopes is right
    unclear   the arrays whose slopes could not be measured well enough to tell
    """

    marks: dict[str, str] = field(default_factory=dict)
    slips: dict[str, str] = field(default_factory=dict)
    hints: dict[str, str] = field(default_factory=dict)
    kinks: list[str] = field(default_factory=list)
    unclear: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.slips

    def warning(self) -> str:
        names = listed(self.unclear, 6)
        return (
            names and f"Unable to tell for {names}: rounding hides the slopes. Try another point."
        )

    def table(self) -> Table:
        verdict, total = "right" if self.passed else "wrong", len(self.marks)
        count = len(self.slips) or total - len(self.unclear)
        title = f"The gradient is {verdict} for {count} of {plural(total, 'array')}."
        alike = defaultdict(list)
        for name, hint in self.hints.items():
            alike[hint.removeprefix(f"d{name} ")].append(f"d{name}")
        notes = []
        for says, names in alike.items():
            subject = "Every gradient" if len(names) == total > 1 else listed(names, 8)
            several = 1 < len(names) < total
            notes.append(f"Each of {subject} {says}" if several else f"{subject} {says}")
        if "unknown" in self.slips.values() and len(self.slips) > 1:
            notes.append("A slip spreads backwards: begin with the wrong array nearest the loss.")
        if self.kinks:
            notes.append(f"The loss has a kink at {listed(self.kinks, 6)}: no one slope is right.")
        rows = [
            [name, "unclear" if name in self.unclear else mark, self.slips.get(name, "")]
            for name, mark in self.marks.items()
        ]
        note = "\n".join(filter(None, [*notes, self.warning()]))
        return Table(["gradient of", "mark", "slip"], rows, title, note)


def check_backprop(
    loss: Callable[[dict[str, Any]], Any], params: Mapping[str, Any], grads: Mapping[str, Any]
) -> BackpropReport:
    """Test backpropagation that was written in NumPy. `loss(params)` gives a number.

    `params` and `grads` map names to arrays; the gradient of "W" may also be called "dW". A wrong
    one raises `GradientError`, which names the slip. The arrays are left as they are.

    >>> w = np.array([1.0, -2.0])
    >>> check_backprop(lambda p: np.sum(p["w"] ** 2), {"w": w}, {"w": 2 * w}).marks
    {'w': 'right'}
    """
    __tracebackhide__ = True  # pytest then shows the user's line, and not this one
    if not callable(loss):
        raise TypeError(f"check_backprop(loss, …) needs a function first, not {loss!r:.60}.")
    check_call("loss", loss, 1, "the dict of parameters")
    point, given = _arrays("params", params), _arrays("grads", grads)
    given = _by_parameter(point, given)
    for name, array in point.items():
        if not np.isfinite(array).all():
            raise ValueError(f"check_backprop needs finite parameters, but {name} is not finite.")
    kinds = [np.asarray(x).dtype for x in (*params.values(), *grads.values())]
    with np.errstate(all="ignore"):
        report = _check(loss, point, given, np.dtype(np.float32) in kinds)
    if not report.passed:
        raise GradientError(report)
    if report.unclear:
        warnings.warn(report.warning(), RuntimeWarning, stacklevel=2)
    return report


def _check(f: Callable[[Any], Any], params: Params, grads: Params, single: bool) -> BackpropReport:
    loss = _on_copies(f)
    _require_repeatable(loss, params)
    report, moves = BackpropReport(), False
    trace = TracedLoss(loss, params)
    on_values = cache(lambda: list(guesses_on_values(f, params)))

    def guesses(side: float) -> Iterator[tuple[str, Loss]]:
        yield from trace.guesses(side)
        yield from on_values()

    precise = trace.in_float64()
    single = single or precise is not loss
    for name, given in grads.items():
        tries = _measure(precise, trace, name, given, single)
        moves = moves or tries[0].slopes.any()
        fitting = (slopes for slopes in tries.values() if slopes.accepts(given))
        slip = None
        if given.shape != params[name].shape:
            slip = slips.wrong_shape(tries[0], given, params[name].shape)
        elif (measured := next(fitting, None)) is None:
            found = [slips.wrong_numbers(m, given, guesses(k)) for k, m in tries.items()]
            slip = min(found, key=lambda slip: slip.kind == "unknown")
        elif not measured.is_clear(given):
            report.unclear.append(name)
        elif measured.kinked or len(tries) > 1:
            report.kinks.append(name)
        report.marks[name] = "wrong" if slip else "right"
        if slip:
            report.slips[name], report.hints[name] = slip.kind, f"d{name} {slip.says}"
    if not moves and loss({name: x + 0.5 for name, x in params.items()}) == loss(params):
        raise ValueError(
            "The loss is the same whatever the parameters are. "
            "It must take them from its argument, as in lambda p: f(p['W'], p['b'])."
        )
    return report


def _measure(
    loss: Loss, trace: TracedLoss, name: str, given: Floats, single: bool
) -> dict[float, Slopes]:
    """At a ReLU's kink, a range of slopes would hide slips. So each convention is measured."""
    measured = Slopes(loss, trace.params, name, given, single)
    if measured.kinked and (losses := trace.without_kinks()):
        with suppress(Exception):  # the changed loss need not run
            return {
                side: Slopes(f, trace.params, name, given, single) for side, f in losses.items()
            }
    return {0: measured}


def _on_copies(loss: Callable[[Any], Any]) -> Loss:
    """The loss as a float, given arrays of its own that it may write to."""

    def run(params: Params) -> float:
        result = loss({name: np.array(array, subok=True) for name, array in params.items()})
        if isinstance(result, np.ndarray) and result.size == 1:
            result = result.item()
        if not is_number(result) and not isinstance(result, Value):
            raise TypeError(f"loss(params) must return one number, not {result!r:.60}.")
        return result.data if isinstance(result, Value) else float(result)

    return run


def _require_repeatable(loss: Loss, params: Params) -> None:
    first = loss(params)
    if not math.isfinite(first):
        raise ValueError(
            f"The loss is {first} at these parameters, so it has no gradient to check."
        )
    for _ in range(3):
        if (again := loss(params)) != first:
            raise ValueError(
                f"The loss gave two answers for the same parameters, {first!r} and {again!r}. "
                "Draw any random batch or dropout mask once, outside it."
            )


def _arrays(role: str, given: Mapping[str, Any]) -> Params:
    if not isinstance(given, Mapping):
        raise TypeError(f"{role} is a dict of arrays, such as {{'W1': W1}}, not {given!r:.60}.")
    if not given:
        raise ValueError(f"{role} is empty. Give a dict of arrays, such as {{'W1': W1}}.")
    return {name: _array(f"{role}[{name!r}]", x) for name, x in given.items()}


def _array(name: str, given: Any) -> Floats:
    array = np.asarray(given)
    if array.dtype.kind not in "biuf" or not array.size:
        raise TypeError(f"{name} must be an array of real numbers, not {given!r:.60}.")
    return array.astype(float, order="C")


def _by_parameter(params: Params, grads: Params) -> Params:
    keys = {name: name if name in grads else f"d{name}" for name in params}
    if absent := [str(name) for name, key in keys.items() if key not in grads]:
        raise ValueError(
            f"grads has nothing for {listed(absent, 6)}: it has {listed([*map(str, grads)], 12)}. "
            "Give each parameter a gradient of the same name."
        )
    return {name: grads[key] for name, key in keys.items()}
