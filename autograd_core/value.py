"""A Value is a number that remembers how it was computed.

>>> x = Value(3.0, label="x")
>>> y = x * x + 1
>>> y.data, y.op
(10.0, add)
>>> y.backward()
>>> x.grad
6.0

Each operation makes a new Value, a node that points back to its operands. Together the nodes
are the computational graph. Values that you make yourself are its leaves.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NoReturn

from autograd_core import operations as ops
from autograd_core.arguments import flag
from autograd_core.backward import backward
from autograd_core.console import for_console
from autograd_core.floats import is_number, number
from autograd_core.op import NO_ANSWER, Op, declared_in

_clock = count()  # a node is always born after its operands, so birth order is topological
_blank = object.__new__
_requires_grad = attrgetter("requires_grad")


def _node(op: Op, a: Any, b: Any, x: Any, y: Any, out: float, requires_grad: bool) -> Value:
    """The node for out = op(a, b), where the operands a and b stood at the numbers x and y."""
    node: Value = _blank(Value)
    node._data = out
    node.grad = 0.0
    node.requires_grad = requires_grad
    node.op = op
    node._a = a
    node._b = b
    node._x = x
    node._y = y
    node._name = ""
    node._born = next(_clock)
    return node


def _unary(op: Op) -> Callable[[Value], Value]:
    """The method for an operation on one operand, such as `x.exp()` or `-x`."""
    forward, has_slope = op.float_forward, op.slopes is not None

    def method(a: Value) -> Value:
        x = a._data
        try:
            out = forward(x)
        except NO_ANSWER:
            op.refuse((x,), (a,))  # in the table's words, with the operand's label
            raise
        return _node(op, a, CONSTANT, x, None, out, has_slope and a.requires_grad)

    method.__name__, method.__doc__ = op.name, op.show(["x"])
    return method


def _binary(op: Op, reflected: bool = False) -> Callable[[Value, Value | float], Value]:
    """The method for an operator, such as `a * b`. Python calls the reflected one for `2 * a`."""
    forward, has_slope = op.float_forward, op.slopes is not None

    def method(a: Value, b: Any) -> Any:
        x = a._data
        if type(b) is float:
            b, y = CONSTANT, b
        elif isinstance(b, Value):
            y = b._data
        elif type(b) is int or is_number(b):
            b, y = CONSTANT, float(b)
        else:
            return NotImplemented
        if reflected:
            a, b, x, y = b, a, y, x
        try:
            out = forward(x, y)
        except NO_ANSWER:
            op.refuse((x, y), (a, b))
            raise
        return _node(op, a, b, x, y, out, has_slope and (a.requires_grad or b.requires_grad))

    return method


class Value:
    """A float64 in a computational graph.

    data            the number
    grad            after `root.backward()`, the slope of the root with respect to this Value
    label           its name in pictures and messages
    requires_grad   False for data, which gets no gradient
    op, inputs      the operation that made it and its operands; None and () for a leaf
    """

    __slots__ = ("_a", "_b", "_born", "_data", "_name", "_x", "_y", "grad", "op", "requires_grad")

    # _a and _b are the operands, and _x and _y the numbers that the forward pass saw in them.
    # With more than two operands, _a and _x hold them all, and _b is None.
    _a: Any
    _b: Any
    _x: Any
    _y: Any

    def __init__(self, data: float, label: str = "", requires_grad: bool = True) -> None:
        self._data = data if type(data) is float else number(data, "Value")
        self.grad = 0.0
        self.requires_grad = requires_grad is True or flag("requires_grad", requires_grad)
        self.op: Op | None = None
        self._a, self._b, self._x, self._y = (), None, (), None
        self._name: Any = label if type(label) is str else _text(label)
        self._born: float = next(_clock)

    def backward(self) -> None:
        """Add the slope of this Value with respect to each leaf into that leaf's `.grad`."""
        backward(self)

    __add__, __radd__ = _binary(ops.add), _binary(ops.add, reflected=True)
    __sub__, __rsub__ = _binary(ops.sub), _binary(ops.sub, reflected=True)
    __mul__, __rmul__ = _binary(ops.mul), _binary(ops.mul, reflected=True)
    __truediv__, __rtruediv__ = _binary(ops.div), _binary(ops.div, reflected=True)
    __pow__, __rpow__ = _binary(ops.power), _binary(ops.power, reflected=True)
    __neg__, __abs__ = _unary(ops.neg), _unary(ops.absolute)
    __lt__, __le__ = _binary(ops.less), _binary(ops.at_most)
    __gt__, __ge__ = _binary(ops.greater), _binary(ops.at_least)

    def _apply_op(self, op: Op, operands: Sequence[Any]) -> Value:
        """The node for any operation, on any mix of Values and numbers."""
        try:
            numbers = [v._data for v in operands]
        except AttributeError:  # some are plain numbers
            given, operands, numbers = operands, [], []
            for v in given:
                plain = type(v) is float or not isinstance(v, Value)
                operands.append(CONSTANT if plain else v)
                numbers.append(number(v, op.name) if plain else v._data)
        out = op.evaluate(numbers, operands)
        requires_grad = op.float_slopes is not None and any(map(_requires_grad, operands))
        if op.arity == 1:
            return _node(op, operands[0], CONSTANT, numbers[0], None, out, requires_grad)
        if op.arity == 2:
            return _node(op, operands[0], operands[1], numbers[0], numbers[1], out, requires_grad)
        return _node(op, tuple(operands), None, tuple(numbers), None, out, requires_grad)

    def _operands(self) -> list[tuple[Value, float]]:
        """Each operand, with the number that the forward pass saw in it."""
        if self._b is None:
            return list(zip(self._a, self._x, strict=True))
        return [(self._a, self._x), (self._b, self._y)][: 1 if self._y is None else 2]

    @property
    def inputs(self) -> tuple[Value, ...]:
        """The operands, in order. A plain number comes as a Value that needs no gradient."""
        operands = self._operands()
        return tuple(Value(x, requires_grad=False) if v is CONSTANT else v for v, x in operands)

    @property
    def data(self) -> float:
        return self._data

    @data.setter
    def data(self, data: float) -> None:
        data = data if type(data) is float else number(data, ".data")
        if self.op is not None and self.op is not ops.moved:
            # Slopes need the result that was computed, so a node just behind this one keeps it.
            kept = _node(
                self.op, self._a, self._b, self._x, self._y, self._data, self.requires_grad
            )
            kept._born = self._born - 0.5
            self.op, self._a, self._b, self._x = ops.moved, kept, CONSTANT, kept._data
        if self.op is not None:
            self._y = data
        self._data = data

    @property
    def label(self) -> str:
        return str(self._name)  # a neuron's names are put into words only when they are asked for

    @label.setter
    def label(self, label: str) -> None:
        self._name = _text(label)

    def named(self, label: str) -> Value:
        """Set the label, and return this same Value: `z = (w * x + b).named("z")`."""
        self.label = label
        return self

    def detach(self) -> Value:
        """A new leaf with the same number, through which no gradient flows."""
        return Value(self.data, self.label, requires_grad=False)

    # Two Values are equal only if they are the same node, so that sets and dicts can hold them.
    __hash__ = object.__hash__

    def __eq__(self, other: Any) -> Any:
        return ops.equal(self, other) if is_number(other) else NotImplemented

    def __ne__(self, other: Any) -> Any:
        return ops.unequal(self, other) if is_number(other) else NotImplemented

    def __pos__(self) -> Value:
        return self

    def __bool__(self) -> bool:
        return self.data != 0

    def __float__(self) -> NoReturn:
        v = self.label if self.label.isidentifier() else "v"
        raise TypeError(
            f"A Value is not turned into a float, which would lose its gradient. Write {v}.exp() "
            f"for math.exp({v}), and likewise for log, sqrt, sin..., or {v}.data for the number."
        )

    def __format__(self, spec: str) -> str:
        return format(self._data, spec) if spec else repr(self)

    def __repr__(self) -> str:
        label = f", label={for_console(self.label)!r}" if self.label else ""
        return f"Value(data={self._data!r}, grad={self.grad!r}{label})"

    def __reduce__(self) -> tuple[Any, ...]:
        from autograd_core.copying import recipe

        return recipe(self)

    if TYPE_CHECKING:  # the methods that are added below

        def __getattr__(self, name: str) -> Callable[[], Value]: ...


def _text(label: object) -> str:
    if not isinstance(label, str):
        raise TypeError(f"A label is text, not the {type(label).__name__} {label!r:.60}.")
    return label


CONSTANT = Value(0.0, requires_grad=False)  # stands in for every operand that is a plain number

# Each function of one operand in the table is a method too: x.exp(), x.tanh(), x.relu()...
for _op in declared_in(ops.__name__).values():
    if _op.arity == 1:
        _op.method = _unary(_op)
        setattr(Value, _op.name, _op.method)
    elif _op.arity == 2:  # no method, but maximum(a, b) makes its node as a * b does
        _op.method = _binary(_op)
