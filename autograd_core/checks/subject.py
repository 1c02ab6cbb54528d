"""The function under test: running it, and taking its gradient, without leaving a trace."""

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from autograd_core.checks.differences import Curve
from autograd_core.floats import is_number
from autograd_core.graph import operands, topological_order
from autograd_core.value import Value

REACH = 1e6  # the user's function is never called further off than this × max(1, |x|)


class Run(NamedTuple):
    """One call of f: the leaves that are being checked, and the result."""

    inputs: list[Value]
    root: Value


class Subject:
    """f at one point. Its inputs are counted from 0: first the arguments, then the `params`."""

    def __init__(self, f: Callable[..., Any], at: list[float], params: list[Value]) -> None:
        self.f, self.at, self.params = f, at, params
        self.point = [*at, *(p.data for p in params)]
        self.names = _argument_names(f, len(at))
        self.names += [p.label or f"params[{i}]" for i, p in enumerate(params)]
        self.inputs, self.root = self.run()
        self.order = topological_order(self.root)
        self.gradients = _backward(self.order)
        self.noise = self._noise()

    def run(self, moved: int | None = None, to: float = 0.0) -> Run:
        """Call f, with one input moved if that is asked for."""
        inputs = [Value(x, name) for x, name in zip(self.at, self.names, strict=False)]
        arguments = len(inputs)
        inputs += self.params
        try:
            if moved is not None:
                inputs[moved].data = to
            root = self.f(*inputs[:arguments])
        finally:
            if moved is not None:
                inputs[moved].data = self.point[moved]
        if is_number(root):  # a graph that was cut at the very end
            root = Value(root, requires_grad=False)
        if not isinstance(root, Value):
            raise TypeError(
                f"gradcheck needs f to return one Value, not {root!r:.60}. "
                "For several outputs, check each of them, or a weighted sum."
            )
        # The result may be the moved parameter itself, which has just been put back.
        if moved is not None and root is inputs[moved]:
            root = Value(to)
        return Run(inputs, root)

    def autodiff(self, i: int) -> float:
        return self.gradients.get(self.inputs[i], 0.0)

    def curve(self, i: int) -> Curve:
        """f as a function of one input alone."""
        noise = self.noise.get(self.inputs[i], 0.0)
        return Curve(
            lambda x: self.run(i, x).root.data, self.point[i], self.root.data, noise, REACH
        )

    def _noise(self) -> dict[Value, float]:
        """For each node, how far the roundings between it and the result can move the result.

        A node is rounded in its last digit, and its gradient says what that does to the result.
        """
        own = {v: abs(self.gradients[v]) * math.ulp(v.data) for v in self.order if v.op}
        own = {v: error for v, error in own.items() if math.isfinite(error)}
        whole = sum(own.values())
        noise = dict.fromkeys(self.order, 0.0)
        for node in reversed(self.order):
            noise[node] = min(whole, noise[node] + own.get(node, 0.0))
            for v, _ in operands(node):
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
    try:
        parameters: Sequence[inspect.Parameter] = list(inspect.signature(f).parameters.values())
    except ValueError:  # a built-in function need not say
        parameters = []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return [names[i] if i < len(names) else f"x{i + 1}" for i in range(count)]
