"""All that a function can get at, found by reading its code and never by running it."""

from __future__ import annotations

import builtins
import gc
import io
import operator
import random
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from autograd_core.op import Op
from autograd_core.replay import state
from autograd_core.replay.bytecode import Line, names_in, names_of_class
from autograd_core.replay.origins import Origin, is_ours, origin
from autograd_core.replay.state import State
from autograd_core.replay.watching import DRAW
from autograd_core.value import Value

_ATOMS = {Value, float, int, bool, str, bytes, complex, range, type(None), np.float64, np.int64}
_IMPURE_BUILTINS = "breakpoint eval exec globals id input open __import__"
_NUMPY_FILES = "fromfile genfromtxt load loadtxt memmap"
_ANY_ATTRIBUTE = {"__dict__", "attrgetter", "getattr", "parameters", "vars"}
_CHANGES_VALUES = {"_data", "backward", "data", "grad", "requires_grad", "step", "zero_grad"}
# The methods that Python calls without their being named
_SPECIAL = "array bool call enter exit float get getattr getattribute int iter len missing next set"
_IMPLICIT = {f"__{name}__" for name in [*_SPECIAL.split(), "setattr"]}
_IMPLICIT |= {f"__{r}{name.strip('_')}__" for name in operator.__all__ for r in ("", "r")}


class Edge(NamedTuple):
    """How an object is reached: by a variable on a line, as an attribute, or inside its holder."""

    holder: Any = None
    name: str = ""
    line: Line | None = None


class Reach:
    """The objects that `f` can reach: by its closure, its globals, and the attributes it names.

    codes     the user's code among them
    lines     where that code mentions each name
    states    everything mutable
    hazards   what cannot be shown to be pure, nor be put back: each object, and what using it does
    seeds     whether the code can make a random generator, which is pure only with a seed
    """

    def __init__(self, f: Any) -> None:
        self.codes: list[CodeType] = []
        self.lines: dict[str, list[Line]] = {}
        self.states: list[State] = []
        self.hazards: list[tuple[Any, str]] = []
        self.seeds = False
        self.objects: list[Any] = []
        self._edges: dict[int, list[Edge]] = {}
        self._our_names: set[str] = set()  # those that this project's classes use
        self._unnamed: dict[str, list[tuple[Any, Any]]] = {}  # attributes that no code names so far
        self._holders_of_values: list[tuple[Any, tuple[Any, ...]]] = []
        self._classes: dict[type, dict[str, Any]] = {}  # with their slots
        self._add(f, Edge())
        for thing in self.objects:  # the list grows as it is walked
            self._visit(thing)
        if not _CHANGES_VALUES.isdisjoint(self.lines):
            self.states.append(state.of_values(self.of_kind(Value)))

    def of_kind(self, kind: type) -> list[Any]:
        things = self.objects
        if issubclass(Value, kind):
            things = [*things, *(v for _, items in self._holders_of_values for v in items)]
        return list({id(x): x for x in things if issubclass(type(x), kind)}.values())

    def name_of(self, thing: Any) -> str:
        """The variable or attribute that is or holds `thing`, or "" if it is not reached."""
        holders = (h for h, items in self._holders_of_values if any(v is thing for v in items))
        start = thing if id(thing) in self._edges else next(holders, None)
        return next((edge.name for edge in self.named_edges(start)), "")

    def named_edges(self, thing: Any) -> Iterator[Edge]:
        """The last named step on each way to `thing`. `f` itself has one with no name."""
        found, seen = [thing], {id(thing)}
        for inner in found:
            for edge in self._edges.get(id(inner), ()):
                if edge.name or edge.holder is None:
                    yield edge
                elif id(edge.holder) not in seen:
                    seen.add(id(edge.holder))
                    found.append(edge.holder)

    def uses(self, thing: Any) -> Iterator[Line | None]:
        """The lines that could use `thing`. None is a call by this project's own code."""
        for holder, name, line in self.named_edges(thing):
            if line is not None or not name:
                yield line
                continue
            for word in name, *(_ANY_ATTRIBUTE - {"parameters"}):
                yield from self.lines.get(word, ())
            kinds = (holder if isinstance(holder, type) else type(holder)).__mro__
            ours = any(is_ours(kind.__module__) for kind in kinds)
            if ours and name in self._our_names and callable(thing):
                yield None

    # ---- The walk

    def _add(self, thing: Any, edge: Edge) -> None:
        if type(thing) in _ATOMS and not (type(thing) is Value and edge.name):
            return
        if id(thing) not in self._edges:
            self.objects.append(thing)
        self._edges.setdefault(id(thing), []).append(edge)

    def _add_items(self, holder: Any, items: Iterable[Any]) -> None:
        items = tuple(items)
        kinds = set(map(type, items))
        if Value in kinds:
            self._holders_of_values.append((holder, items))
        if not kinds <= _ATOMS:
            for item in items:
                self._add(item, Edge(holder))

    def _add_attributes(self, holder: Any, attributes: Iterable[tuple[str, Any]]) -> None:
        every = not _ANY_ATTRIBUTE.isdisjoint(self.lines) and not isinstance(holder, _SHARED)
        for name, thing in attributes:
            if every or name in self.lines or name in self._our_names:
                self._add(thing, Edge(holder, name))
            else:
                self._unnamed.setdefault(name, []).append((holder, thing))

    def _learn(self, names: Iterable[str]) -> None:
        """Follow the attributes that these names, newly found in some code, could mean."""
        names = set(names)
        for name in list(self._unnamed if names & _ANY_ATTRIBUTE else names & set(self._unnamed)):
            for holder, thing in self._unnamed.pop(name):
                self._add_attributes(holder, [(name, thing)])

    def _visit(self, thing: Any) -> None:
        kind = type(thing)
        if (
            issubclass(kind, (Value, MemberDescriptorType))
            or thing is sys.stdout
            or thing is sys.stderr
        ):
            return
        if kind is FunctionType:
            self._visit_function(thing)
        elif issubclass(kind, ModuleType):
            self._visit_module(thing)
        elif issubclass(kind, type):
            self._visit_class(thing, constructed=True)
        elif kind is MethodType or kind.__name__ in _NATIVE_FUNCTIONS:
            self._visit_native(thing)
        elif issubclass(kind, Op):
            if not is_ours(thing.module) or thing.module == "autograd_core.custom":
                self._add_items(thing, [thing.forward, thing.slopes, thing.domain])
        elif not kind.__module__.startswith("autograd_core"):  # a tape is safe to call
            self._visit_instance(thing)

    def _visit_function(self, f: FunctionType) -> None:
        source, code = origin(f.__globals__.get("__name__")), f.__code__
        if source is Origin.UNKNOWN or _reads_files(f):
            self._hazard(f)
            return
        pairs = zip(code.co_freevars, f.__closure__ or (), strict=True)
        cells = state.of_fields(f, {name: (state.CELL_CONTENTS, cell) for name, cell in pairs})
        free = cells.read()
        defaults = [*(f.__defaults__ or ()), *(f.__kwdefaults__ or {}).values()]
        if source is not Origin.USER:
            self._add_items(f, [*defaults, *free[1::2]] if source is not Origin.OUTPUT else ())
            return
        for default in defaults:
            for number in {number for _, _, number in code.co_lines() if number}:
                self._add(default, Edge(f, "a default argument", (code, number)))
        names = names_in(code)
        if code not in self.codes:
            self.codes += names.codes
            for name, lines in names.lines.items():
                self.lines.setdefault(name, []).extend(lines)
            self._learn(names.lines)
        used = {use.names[0] for use in names.uses if use.kind == "global"}
        self.states += [cells, state.of_namespace(f, f.__globals__, used)]
        self._visit_attributes(f)
        closure = dict(zip(free[::2], free[1::2], strict=True))
        for use in names.uses:
            name, *attributes = use.names
            if use.kind == "import" and name not in sys.modules:
                self._add(builtins.__import__, Edge(f, name, use.line))
            space = {"global": f.__globals__, "free": closure, "import": sys.modules}[use.kind]
            thing = space.get(name, vars(builtins).get(name))
            while attributes and isinstance(thing, ModuleType):
                name = attributes.pop(0)
                thing = getattr(thing, name, None)
            if name == "__class__" and isinstance(thing, type):  # it is there for super()
                self._visit_class(thing)
            else:
                self._add(thing, Edge(f, name, use.line))

    def _visit_module(self, module: ModuleType) -> None:
        source = origin(module.__name__)
        if source is Origin.USER:
            self.states.append(state.of_namespace(module, vars(module)))
        if module is np:
            self._add_attributes(np, [("random", np.random)])
        elif source in (Origin.USER, Origin.UNKNOWN):
            self._add_attributes(module, list(vars(module).items()))

    def _visit_class(self, kind: type, constructed: bool = False) -> dict[str, Any]:
        """Gives the descriptors of its slots, by name."""
        source = origin(kind.__module__)
        if constructed and (issubclass(kind, _SEEDED) or kind is np.random.SeedSequence):
            self.seeds = True
        elif constructed and source is Origin.UNKNOWN:
            self._hazard(kind)
        elif constructed:
            own = [vars(base) for base in kind.__mro__ if origin(base.__module__) is Origin.USER]
            self._add_items(kind, [space.get(name) for space in own for name in _CONSTRUCTORS])
        if issubclass(kind, _SEEDED) and source is not Origin.USER:
            return {}
        if kind not in self._classes:
            slots = {n: x for n, x in vars(kind).items() if type(x) is MemberDescriptorType}
            self._classes[kind] = slots = slots if "__slots__" in vars(kind) else {}
            for base in kind.__bases__:
                slots |= self._visit_class(base)
            if source is Origin.OURS:
                self._our_names |= names_of_class(kind)
                self._learn(names_of_class(kind))
            elif source is Origin.USER:
                self.states.append(state.of_class(kind))
                self._add_items(kind, [x for name, x in vars(kind).items() if name in _IMPLICIT])
            if source in (Origin.USER, Origin.UNKNOWN):
                named = [(n, x) for n, x in vars(kind).items() if not n.startswith("__")]
                self._add_attributes(kind, [(n, x) for n, x in named if n not in slots])
        return self._classes[kind]

    def _visit_native(self, f: Any) -> None:
        """A method with its object, or a function that is not written in Python."""
        owner = getattr(f, "__self__", None)
        if owner is not None and not isinstance(owner, ModuleType):
            self._add(owner, Edge(f))
            if isinstance(owner, _SEEDED):
                return
        if type(f) is MethodType:
            self._add(f.__func__, Edge(f))
            return
        defined_in = getattr(f, "__objclass__", owner if isinstance(owner, type) else type(owner))
        module = getattr(f, "__module__", None) or (
            defined_in.__module__ if defined_in is not type(None) else None
        )
        if f is np.random.default_rng:
            self.seeds = True
        elif origin(module) not in (Origin.PURE, Origin.OUTPUT) or _reads_files(f):
            if not (f.__name__ in ("write", "flush") and isinstance(owner, io.IOBase)):
                self._hazard(f)
        elif module == "builtins" and f.__name__ in _IMPURE_BUILTINS.split():
            self._hazard(f)

    def _visit_instance(self, thing: Any) -> None:
        kind = type(thing)
        sources = {origin(base.__module__): base for base in reversed(kind.__mro__[:-1])}
        if thing is random._inst or thing is np.random.mtrand._rand or kind is random.SystemRandom:
            self.hazards.append((thing, DRAW))  # other threads may draw too, so it is not put back
            return
        if kind is np.random.Generator:
            self._add(thing.bit_generator, Edge(thing))
            return
        if contents := state.of_contents(thing):
            self.states.append(contents)
            if issubclass(kind, (list, dict, set, deque)) or getattr(thing, "dtype", 0) == "O":
                self._add_items(thing, contents.read())
        elif Origin.OUTPUT in sources or issubclass(kind, _LOCKS):
            return
        elif issubclass(kind, (tuple, frozenset)):
            self._add_items(thing, thing)
        elif _is_opaque(kind):
            self._hazard(thing)
            return
        elif Origin.PURE in sources and not sources.keys() & {Origin.USER, Origin.OURS}:
            wrapped = getattr(thing, "__wrapped__", None)  # a cache around a function is no state
            if _reads_files(thing):
                self._hazard(thing)
            parts = [getattr(thing, "__dict__", None), *gc.get_referents(thing)]
            self._add_items(thing, [wrapped] if wrapped else parts)
        if sources.keys() - {Origin.PURE}:
            if slots := self._visit_class(kind):
                fields = state.of_fields(thing, {name: (x, thing) for name, x in slots.items()})
                self.states.append(fields)
                self._add_attributes(thing, zip(*[iter(fields.read())] * 2, strict=True))
            self._visit_attributes(thing)

    def _visit_attributes(self, thing: Any) -> None:
        if type(thing).__dictoffset__:
            space = object.__getattribute__(thing, "__dict__")
            self.states.append(state.of_namespace(thing, space))
            self._add_attributes(thing, list(space.items()))

    def _hazard(self, thing: Any) -> None:
        named = thing if hasattr(thing, "__qualname__") else type(thing)
        module = str(getattr(named, "__module__", None) or "").removeprefix("builtins")
        if "random" in module.lstrip("_").split("."):
            what = DRAW
        elif hasattr(type(thing), "__next__"):
            what = "takes an item from an iterator, which a replay would keep. Pass it as data."
        else:
            name = f"{module}.{named.__name__}".lstrip("._")
            what = (
                f"uses {name}, which is not known to give the same result each time. Use it "
                "outside the function, and pass the result in. For a mask, use nn.Dropout."
            )
        self.hazards.append((thing, what))


_LOCKS = type(threading.Lock()), type(threading.RLock())
_SHARED = ModuleType, type
_SEEDED = *state.GENERATORS, np.random.Generator
_CONSTRUCTORS = "__new__", "__init__", "__post_init__"
_NATIVE_FUNCTIONS = {
    *("builtin_function_or_method", "cython_function_or_method", "fused_cython_function"),
    *("method-wrapper", "method_descriptor", "wrapper_descriptor", "getset_descriptor"),
}


def _is_opaque(kind: type) -> bool:
    """Whether merely using such an object can run native code that is not known to be pure."""
    for base in kind.__mro__[:-1]:
        source = origin(base.__module__)
        if source is Origin.PURE and "__next__" in vars(base):
            return True
        standard = base.__module__.partition(".")[0] in sys.stdlib_module_names
        special = _IMPLICIT.intersection(vars(base)) - {"__eq__", "__getattribute__"}
        if source is Origin.UNKNOWN and (special or (standard and not base.__dictoffset__)):
            return True
    return False


def _reads_files(f: Any) -> bool:
    module, name = str(getattr(f, "__module__", "")), str(getattr(f, "__name__", ""))
    return (module == "numpy" and name in _NUMPY_FILES.split()) or (
        module.startswith("pandas") and name.startswith("read_")
    )
