"""An operation from `define_op` as replay needs it: formulas that run on symbols."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from autograd_core.backward import topological_order
from autograd_core.op import NO_ANSWER, ListOp, Op
from autograd_core.value import Value


class TracedOp(ListOp):
    """Runs the user's formulas once on Values, and then repeats the operations that they made."""

    def __init__(self, op: Op) -> None:
        super().__init__(op.name, self._forward, self._slopes)
        self._op = op
        self._graphs: dict[int, tuple[list[Value], Any, Sequence[Any]]] = {}

    def trace(self, numbers: Sequence[float]) -> list[Any]:
        """Learn the formulas for this many operands. Gives the value and the slopes there."""
        xs = [Value(x) for x in (*numbers, self._op.evaluate(numbers))]
        value, slopes = self._op.forward(*xs[:-1]), self._op.slopes_at(xs[:-1], xs[-1])
        self._graphs[len(numbers)] = xs, value, slopes
        return [value, *slopes]

    def _forward(self, operands: Sequence[Any]) -> Any:
        xs, value, _ = self._graphs[len(operands)]
        return _repeat([value], dict(zip(xs, operands, strict=False)))[0]

    def _slopes(self, operands: Sequence[Any], out: Any) -> list[Any]:
        xs, _, slopes = self._graphs[len(operands)]
        return _repeat(slopes, dict(zip(xs, [*operands, out], strict=True)))


def where_smooth(op: Op, numbers: Sequence[float]) -> Sequence[float]:
    """These operands or, if the operation has no slope there, as √x at 0, some that are near."""
    for step in 0.0, 1e-3, -1e-3:
        near = [x + step * i * max(1.0, abs(x)) if step else x for i, x in enumerate(numbers, 1)]
        with suppress(*NO_ANSWER):
            op.slopes_at(near, op.evaluate(near))
            return near
    return numbers


def _repeat(results: Sequence[Any], new: dict[Value, Any]) -> list[Any]:
    """The results, computed again from the `new` leaves."""
    for node in topological_order(*(v for v in results if isinstance(v, Value))):
        if node.op is not None:
            pairs = zip(node.parents, node.args, strict=True)
            new[node] = node.op.apply([x if v is None else new[v] for v, x in pairs])
        else:
            new.setdefault(node, node.out)
    return [new[v] if isinstance(v, Value) else v for v in results]
