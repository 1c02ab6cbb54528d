"""The base class of every model."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Self

from autograd_core import Value
from autograd_core.replay.purity import reachable
from autograd_core.support.validation import check_bool
from nn.data import in_column_order
from nn.labels import LayerPlace, number_layers
from nn.structure import KeyChain, Part, dotted, leaves_in, walk
from nn.summary import Summary, summarise

_SWITCHES = ("train", "eval", "requires_grad_")


class Module(Part):
    """A model, or a part of one. Keep Values and Modules in attributes, and write `forward`.

    >>> class Line(Module):
    ...     def __init__(self):
    ...         self.slope, self.offset = Value(2.0), Value(1.0)
    ...     def forward(self, x):
    ...         return self.slope * x[0] + self.offset
    >>> Line()([3.0]).data, len(Line().parameters())
    (7.0, 2)
    """

    _training = True

    def forward(self, x: Any) -> Any:
        """The output for one example."""
        raise NotImplementedError(f"{type(self).__name__} needs a method forward(self, x).")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if args and type(args[0]) is not list:
            args = (in_column_order(self, args[0]), *args[1:])
        output = self.forward(*args, **kwargs)
        if (log := _calls.get()) is not None:
            log.append(ModuleCall(self, args, kwargs, output))
        return output

    def parameters(self) -> list[Value]:
        """Each leaf Value, frozen or not, once, in the order of the attributes."""
        self._number_layers()  # a list of layers may have grown
        leaves, others = leaves_in(self)
        if others:
            _refuse_sets(others, set(leaves))
            _warn_of_lost_leaves([x for x in others if isinstance(x[1], Value)], set(leaves))
        return leaves

    def modules(self) -> list[Module]:
        """This module, and each one inside it."""
        return [self, *(module for _, module in walk(self, Module))]

    def zero_grad(self) -> None:
        """Forget the last gradient. Without this, `backward` would add the next one to it."""
        for p in self.parameters():
            p.grad = 0.0

    def summary(self) -> Summary:
        """A table of the numbers of weights and biases, and their total, layer by layer."""
        self._number_layers()
        return summarise(self)

    @property
    def training(self) -> bool:
        """True in training mode, where Dropout drops. Setting it sets every module inside too."""
        return (_modes.get() or {}).get(id(self), self._training)

    @training.setter
    def training(self, mode: bool) -> None:
        mode = check_bool("training", mode)
        modes = _modes.get() or {}
        for module in Module.modules(self):
            if id(module) in modes:
                modes[id(module)] = mode
            else:
                _set_mode(module, mode)

    def train(self, mode: bool = True) -> Self:
        """Switch to training mode, in which a new model starts. To learn from data, see `fit`."""
        self.training = check_bool("train(mode) only switches the mode (nn.fit trains): mode", mode)
        return self

    def eval(self) -> Self:
        """Switch to evaluation mode."""
        return self.train(False)

    @property
    def requires_grad(self) -> bool:
        """Whether any parameter learns. Setting it freezes or unfreezes them all."""
        return any(p.requires_grad for p in self.parameters())

    @requires_grad.setter
    def requires_grad(self, learns: bool) -> None:
        learns = check_bool("requires_grad", learns)
        for p in self.parameters():
            p.requires_grad = learns

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """PyTorch's way to set `requires_grad`."""
        self.requires_grad = requires_grad
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _SWITCHES and isinstance(value, bool):
            raise AttributeError(f"{name} is a method. Call it, as in model.{name}().")
        super().__setattr__(name, value)
        first = value[:1] if isinstance(value, (list, tuple)) else [value]
        if any(isinstance(part, Module) for part in first):
            self._number_layers()

    def _number_layers(self) -> None:
        places = (module._layer_place() for module in Module.modules(self))
        number_layers([place for place in places if place][bool(self._layer_place()) :])

    def _layer_place(self) -> LayerPlace | None:
        """What gives a built-in layer's Values their labels."""
        return None


def _refuse_sets(found: list[tuple[KeyChain, Any]], leaves: set[Value]) -> None:
    """Parameters need an order, to be saved. A set may still name some that are held elsewhere."""
    for path, items in found:
        inside = () if isinstance(items, Value) else walk(list(items), Value)
        if any(p.op is None and p.requires_grad and p not in leaves for _, p in inside):
            raise TypeError(
                f"{dotted(path)} is a set, which has no order, so the parameters in it would not "
                "be trained or saved. Keep them in a list or a dict."
            )


def _warn_of_lost_leaves(found: list[tuple[KeyChain, Value]], leaves: set[Value]) -> None:
    """`self.w = Value(0.5) * 0.1` keeps the product, and loses the leaf that could be trained."""
    for path, v in found:
        operands = [p for p in v.parents if p is not None]
        if v.op and v.requires_grad and all(p.op is None and p not in leaves for p in operands):
            warnings.warn(
                f"{dotted(path)} is the result of {v.op}, so it is no parameter and will not be "
                "trained. Do the arithmetic on numbers: Value(0.5 * 0.1), not Value(0.5) * 0.1.",
                stacklevel=3,
            )
            return


# The modes of the modules under evaluation, by id. Each thread has its own.
_modes: ContextVar[dict[int, bool] | None] = ContextVar("modes", default=None)


@contextmanager
def in_mode(model: Any, training: bool) -> Iterator[None]:
    """Put a Module, or those that a function uses, in one mode. Each gets its own back after.

    Evaluation does not touch the modules, so several threads can predict with one model.
    """
    modules = Module.modules(model) if isinstance(model, Module) else []
    if not (modules and training):  # only a Module's own parts train, not a teacher that it reads
        modules += reachable(model, Module)
    modes = (_modes.get() or {}) | dict.fromkeys(map(id, modules), False)
    before = [(module, module._training) for module in modules if training]
    token = _modes.set(modes)
    try:
        for module, _ in before:
            modes.pop(id(module), None)
            _set_mode(module, True)
        yield
    finally:
        _modes.reset(token)
        for module, mode in before:
            _set_mode(module, mode)


def _set_mode(module: Module, training: bool) -> None:
    if training:
        vars(module).pop("_training", None)  # so that a switch there and back leaves no trace
    else:
        vars(module)["_training"] = False


class ModuleCall(NamedTuple):
    """One use of a module: `output = module(*args, **kwargs)`."""

    module: Module
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    output: Any


_calls: ContextVar[list[ModuleCall] | None] = ContextVar("calls", default=None)


@contextmanager
def calls() -> Iterator[list[ModuleCall]]:
    """A list that gains each call of a module as it returns, so that layers need keep nothing.

    >>> import nn
    >>> with calls() as log:
    ...     _ = nn.MLP(2, [3, 2])([1, 2])
    >>> [len(call.output) for call in log if isinstance(call.module, nn.Layer)]
    [3, 2]
    """
    log: list[ModuleCall] = []
    token = _calls.set(log)
    try:
        yield log
    finally:
        _calls.reset(token)
