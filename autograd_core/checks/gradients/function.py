"""The function under test: running it, and taking its gradient, without leaving a trace."""

import inspect
import math
import random
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from autograd_core.checks.differences import Curve
from autograd_core.graph import topological_order
from autograd_core.support.validation import is_number, signature_of
from autograd_core.value import Value

REACH = 1e6  # the user's function is never called further off than this × max(1, |x|)


class Call(NamedTuple):
    """One call of f: the leaves that are being checked, and the result."""

    inputs: list[Value]
    root: Value


class FunctionAtPoint:
    """f at one point. Its inputs are counted from 0: first the arguments, then the `params`."""

    def __init__(self, f: Callable[..., Any], at: list[float], params: list[Value]) -> None:
        self.f, self.at, self.params = f, at, params
        self.point = [*at, *(p.data for p in params)]
        self.names = _argument_names(f, len(at))
        self.names += [p.label or f"params[{i}]" for i, p in enumerate(params)]
        self.random_state = random.getstate()
        self.inputs, self.root = self.run()
        self.order = topological_order(self.root)
        self.gradients = _backward(self.order)
        self.noise = self._noise()

    def run(self, moves: Mapping[int, float] | None = None) -> Call:
        """Call f, with some inputs moved to other numbers if that is asked for."""
        random.setstate(self.random_state)  # so Dropout draws the same masks in every call
        moves = moves or {}
        inputs = [Value(x, name) for x, name in zip(self.at, self.names, strict=False)]
        arguments = len(inputs)
        inputs += self.params
        try:
            for i, to in moves.items():
                inputs[i].data = to
            root = self.f(*inputs[:arguments])
        finally:
            for i in moves:
                inputs[i].data = self.point[i]
        if is_number(root):  # a graph that was cut at the very end
            root = Value(root, requires_grad=False)
        if not isinstance(root, Value):
            raise TypeError(
                f"gradcheck needs f to return one Value, not {root!r:.60}. "
                "For several outputs, check each of them, or a weighted sum."
            )
        # The result may be the moved parameter itself, which has just been put back.
        return Call(inputs, next((Value(to) for i, to in moves.items() if root is inputs[i]), root))

    def autodiff(self, i: int) -> float:
        return self.gradients.get(self.inputs[i], 0.0)

    def curve(self, i: int, moved: Callable[[int, float], float] | None = None) -> Curve:
        """f as a function of one input alone. `moved(i, x)` may stand in for running f."""
        f = partial(moved or self._moved, i)
        return Curve(f, self.point[i], self.root.data, self.noise.get(self.inputs[i], 0.0), REACH)

    def _moved(self, i: int, to: float) -> float:
        return self.run({i: to}).root.data

    def _noise(self) -> dict[Value, float]:
        """For each node, how far the roundings between it and the result can move the result.

        A node is rounded in its last digit, and its gradient says what that does to the result.
        """
        own = {v: abs(self.gradients[v]) * math.ulp(v.data) for v in self.order if v.op}
        own = {v: error for v, error in own.items() if math.isfinite(error)}
        overall = sum(own.values())
        noise = dict.fromkeys(self.order, 0.0)
        for node in reversed(self.order):
            noise[node] = min(overall, noise[node] + own.get(node, 0.0))
            for v in node.parents:
                if v is not None:
                    noise[v] += noise[node]
        return noise


def _backward(order: list[Value]) -> dict[Value, float]:
    """What `backward()` itself gives, since that is what users train with."""
    before = [node.grad for node in order]
    try:
        for node in order:
            node.grad = 0.0
        order[-1].backward()
        return {node: node.grad for node in order}
    finally:
        for node, grad in zip(order, before, strict=True):
            node.grad = grad


def _argument_names(f: Callable[..., Any], count: int) -> list[str]:
    """What f calls its arguments, or else x1, x2…"""
    signature = signature_of(inspect.unwrap(f))
    parameters = signature.parameters.values() if signature else []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return [names[i] if i < len(names) else f"x{i + 1}" for i in range(count)]
