"""Optimisers: how a gradient becomes a step. The formulas and option names are PyTorch's."""

from __future__ import annotations

import copy
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from autograd_core import Value, maximum, relu, sqrt
from autograd_core.bulk import read_data, write_data
from autograd_core.support.interrupts import uninterrupted
from autograd_core.support.validation import (
    check_bool,
    check_int,
    check_list,
    check_non_negative,
    check_number,
    check_pair,
    is_number,
    signature_of,
)


class Snapshot(NamedTuple):
    """All that a step changes."""

    numbers: list[float]  # the parameters'
    state: Any  # a list or an array, with a row for each parameter
    counts: list[int]
    steps: int


class Optimizer:
    """Moves each parameter once a step, by the rule in `update`, which a subclass writes.

    params   the Values that it moves
    lr       the learning rate, α; it may be changed between steps
    state    for each parameter, the numbers that the rule carries from one step to the next
    steps    how many steps it has taken
    counts   for each parameter, how many of them moved it: a frozen one skips steps
    """

    # With slots, a misspelt setting such as `optimizer.learning_rate = 0.1` is an error.
    __slots__ = ("__weakref__", "_lr", "_state", "counts", "params", "steps", "weight_decay")

    _state: Any
    remembers = 0  # how many numbers of state each parameter has; they start at 0

    def __init__(self, params: Iterable[Value], lr: float, weight_decay: float = 0.0) -> None:
        name = type(self).__name__
        if hasattr(params, "parameters"):
            raise TypeError(f"{name} takes the parameters: write {name}(model.parameters(), lr).")
        params = check_list(name, params)
        for p in params:
            if not isinstance(p, Value):
                raise TypeError(f"{name} moves Values, not the {type(p).__name__} {p!r:.60}.")
            if p.op is not None:
                raise ValueError(f"{name} moves leaves, but {p!r} is the result of {p.op}.")
        if not params:
            raise ValueError(f"{name} was given no parameters to move.")
        self.params = list(dict.fromkeys(params))
        self.lr = lr
        self.weight_decay = check_non_negative("weight_decay", weight_decay)
        self.state = [(0.0,) * self.remembers] * len(self.params)
        self.counts = [0] * len(self.params)
        self.steps = 0

    @property
    def lr(self) -> float:
        return self._lr

    @lr.setter
    def lr(self, lr: float) -> None:
        self._lr = check_non_negative("lr", lr)

    @property
    def state(self) -> list[Sequence[float]]:
        if hasattr(self._state, "tolist"):  # the compiled engine leaves an array
            self._state = list(map(tuple, self._state.tolist()))
        return self._state  # type: ignore[no-any-return]

    @state.setter
    def state(self, state: list[Sequence[float]]) -> None:
        self._state = state

    def schedule(self, t: Any) -> tuple[Any, ...]:
        """The factors that depend only on the number of a parameter's step, t = 1, 2…"""
        return ()

    def update(self, p: Any, g: Any, state: Any, factors: Any) -> tuple[Any, ...]:
        """(the new p, *the new state), from its gradient g. It runs on floats and on Values."""
        raise NotImplementedError

    def decayed_update(self, p: Any, g: Any, state: Any, factors: Any) -> tuple[Any, ...]:
        """`update`, after weight decay has added λp to the gradient."""
        if not is_number(self.weight_decay) or self.weight_decay:
            g = g + self.weight_decay * p
        return self.update(p, g, state, factors)

    def step(self) -> None:
        """Move all the parameters at once, from the gradient in their `.grad`."""
        counts = [n + bool(p.requires_grad) for p, n in zip(self.params, self.counts, strict=True)]
        factors = {t: self.schedule(t) for t in set(counts) if t}
        grads = [check_number(".grad", p.grad) for p in self.params]
        rows = [
            self.decayed_update(p.data, g, s, factors[t]) if p.requires_grad else (p.data, *s)
            for p, g, s, t in zip(self.params, grads, self.state, counts, strict=True)
        ]
        numbers = [check_number("A parameter's update", row[0]) for row in rows]
        self.restore(Snapshot(numbers, [row[1:] for row in rows], counts, self.steps + 1))

    def zero_grad(self) -> None:
        """Forget the last gradient. Without this, `backward` would add the next one to it."""
        for p in self.params:
            p.grad = 0.0

    def snapshot(self) -> Snapshot:
        return Snapshot(read_data(self.params), self._state, self.counts, self.steps)

    def restore(self, snapshot: Snapshot) -> None:
        """Take on these numbers: all of them, even if Ctrl-C comes half way."""

        def write() -> None:
            numbers, self.state, self.counts, self.steps = snapshot
            write_data(self.params, numbers)

        uninterrupted(write)

    def settings(self) -> dict[str, Any]:
        """Its options as they are now, by the names that the constructor takes."""
        names = _options_of(type(self))  # type: ignore[arg-type]
        return {name: getattr(self, name) for name in names if hasattr(self, name)}

    def check_settings(self) -> None:
        """Refuse a setting that has been assigned since, if the constructor would have."""
        kind = next(kind for kind in type(self).__mro__ if kind.__module__ == __name__)
        kind(self.params[:1], **{name: getattr(self, name) for name in _options_of(kind)})

    def with_settings(self, **settings: Any) -> Self:
        """A copy whose settings are not checked, so that its rule can be traced with symbols."""
        changed = copy.copy(self)
        for name, setting in settings.items():
            setattr(changed, "_lr" if name == "lr" else name, setting)
        return changed

    def state_dict(self) -> dict[str, Any]:
        """What it takes to carry on a run: plain numbers, in the order of `params`."""
        return {
            "kind": type(self).__name__,
            "settings": self.settings(),
            "state": [list(row) for row in self.state],
            "counts": list(self.counts),
            "steps": self.steps,
        }

    def load_state_dict(self, saved: Mapping[str, Any]) -> None:
        """Carry on from a `state_dict()`, with its settings. An error changes nothing."""
        name = type(self).__name__
        if saved["kind"] != name:
            raise ValueError(f"That is the state of {saved['kind']}, and this optimiser is {name}.")
        state = [tuple(map(float, row)) for row in saved["state"]]
        counts = [check_int("A count of steps", n, least=0) for n in saved["counts"]]
        if not len(state) == len(counts) == len(self.params):
            raise ValueError(
                f"That state is for {len(state):,} parameters, and {name} has {len(self.params):,}."
            )
        if any(len(row) != self.remembers for row in state):
            raise ValueError(f"{name} keeps {self.remembers} number(s) for each parameter.")
        steps = check_int("steps", saved["steps"], least=0)
        checked = type(self)(self.params[:1], **saved["settings"])
        for option, setting in checked.settings().items():
            setattr(self, option, setting)
        self.state, self.counts, self.steps = list(state), counts, steps

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.params)} parameters, lr={self.lr:g})"


class SGD(Optimizer):
    """Gradient descent: θ ← θ − αg. With momentum μ: v ← μv + g, and θ ← θ − αv.

    >>> theta = Value(3.0)
    >>> ((theta - 1) ** 2).backward()
    >>> SGD([theta], lr=0.25).step()
    >>> theta.data
    2.0
    """

    __slots__ = ("dampening", "momentum", "nesterov")
    remembers = 1

    def __init__(
        self,
        params: Iterable[Value],
        lr: float = 1e-3,
        momentum: float = 0.0,
        dampening: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
    ) -> None:
        self.momentum = check_non_negative("momentum", momentum)
        self.dampening = check_non_negative("dampening", dampening)
        self.nesterov = check_bool("nesterov", nesterov)
        if nesterov and (not momentum or dampening):
            raise ValueError("nesterov needs a momentum above 0, and no dampening.")
        super().__init__(params, lr, weight_decay)

    def schedule(self, t: Any) -> tuple[Any, ...]:
        return (1.0 - self.dampening * (t > 1),) if self.momentum else ()

    def update(self, p: Any, g: Any, state: Any, factors: Any) -> tuple[Any, ...]:
        (velocity,) = state
        if self.momentum:
            velocity = self.momentum * velocity + factors[0] * g
            g = g + self.momentum * velocity if self.nesterov else velocity
        return p - self.lr * g, velocity


class RMSprop(Optimizer):
    """Divides by the recent size of the gradient: s ← ρs + (1 − ρ)g², and θ ← θ − αg / (√s + ε).

    `alpha` is ρ, as in PyTorch.
    """

    __slots__ = ("alpha", "centered", "eps", "momentum")
    remembers = 3

    def __init__(
        self,
        params: Iterable[Value],
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        momentum: float = 0.0,
        centered: bool = False,
    ) -> None:
        self.alpha, self.eps = check_non_negative("alpha", alpha, below=1), _above_zero("eps", eps)
        self.momentum = check_non_negative("momentum", momentum)
        self.centered = check_bool("centered", centered)
        super().__init__(params, lr, weight_decay)

    def update(self, p: Any, g: Any, state: Any, factors: Any) -> tuple[Any, ...]:
        square, average, velocity = state
        size = square = self.alpha * square + (1 - self.alpha) * g * g
        if self.centered:
            average = self.alpha * average + (1 - self.alpha) * g
            size = relu(square - average * average)  # rounding can take it below 0
        g = g / (sqrt(size) + self.eps)
        if self.momentum:
            g = velocity = self.momentum * velocity + g
        return p - self.lr * g, square, average, velocity


class Adam(Optimizer):
    """Momentum and RMSprop together, each corrected for having started at 0.

    m ← β₁m + (1 − β₁)g, and s ← β₂s + (1 − β₂)g²
    θ ← θ − αm̂ / (√ŝ + ε), where m̂ = m / (1 − β₁ᵗ) and ŝ = s / (1 − β₂ᵗ)
    """

    __slots__ = ("amsgrad", "betas", "eps")
    remembers = 3

    def __init__(
        self,
        params: Iterable[Value],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        amsgrad: bool = False,
    ) -> None:
        betas = check_pair("betas", betas, "such as (0.9, 0.999)")
        self.betas = tuple(check_non_negative("Each of betas", beta, below=1) for beta in betas)
        self.eps, self.amsgrad = _above_zero("eps", eps), check_bool("amsgrad", amsgrad)
        super().__init__(params, lr, weight_decay)

    def schedule(self, t: Any) -> tuple[Any, ...]:
        beta1, beta2 = self.betas
        return 1 / (1 - beta1**t), 1 / (1 - beta2**t)

    def update(self, p: Any, g: Any, state: Any, factors: Any) -> tuple[Any, ...]:
        (beta1, beta2), (average, square, peak) = self.betas, state
        average = beta1 * average + (1 - beta1) * g
        size = square = beta2 * square + (1 - beta2) * g * g
        if self.amsgrad:
            size = peak = maximum(peak, square)
        step = average * factors[0] / (sqrt(size * factors[1]) + self.eps)
        return p - self.lr * step, average, square, peak


class AdamW(Adam):
    """Adam whose weight decay shrinks θ itself, and stays out of the averages.

    θ ← (1 − αλ)θ, and then Adam's step
    """

    __slots__ = ()

    def __init__(
        self,
        params: Iterable[Value],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay, amsgrad)

    def decayed_update(self, p: Any, g: Any, state: Any, factors: Any) -> tuple[Any, ...]:
        return self.update(p * (1 - self.lr * self.weight_decay), g, state, factors)


@functools.lru_cache(16)
def _options_of(kind: Any) -> list[str]:
    return [name for name in signature_of(kind).parameters if name != "params"]


def _above_zero(name: str, given: float) -> float:
    if check_non_negative(name, given) == 0:
        raise ValueError(f"{name} must be above 0: it keeps a zero gradient from giving 0 / 0.")
    return float(given)
