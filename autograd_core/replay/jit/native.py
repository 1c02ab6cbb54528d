"""Writing a function in LLVM's language, and compiling it for this processor.

Numba's own vectoriser gives up on loops whose operands may overlap, and needs seconds to compile.
These functions are written on whole vectors from the start, and compile in milliseconds. They are
made afresh in each process, so no cache can ever hold a stale formula.
"""

from __future__ import annotations

import functools
import math
import struct
import threading
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import binding, ir

LANES = 8
MAX_ROWS = 256  # in a block
FLOAT, INT, INT32 = ir.DoubleType(), ir.IntType(64), ir.IntType(32)

_lock = threading.Lock()
_engines: list[Any] = []  # each keeps its machine code alive


@functools.cache
def processor() -> tuple[str, str]:
    """The name and the features of this machine's processor."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()


class Function:
    """A function of some 64-bit integers (sizes and addresses), as it is being written."""

    def __init__(self, n_arguments: int, lanes: int = LANES) -> None:
        self.module = ir.Module()
        signature = ir.FunctionType(ir.VoidType(), [INT] * n_arguments)
        function = ir.Function(self.module, signature, "run")
        self.arguments = function.args
        self.b = ir.IRBuilder(function.append_basic_block())
        self.lanes = lanes
        self.vector = self.of(FLOAT)

    def of(self, scalar: Any) -> Any:
        return scalar if self.lanes == 1 else ir.VectorType(scalar, self.lanes)

    def compiled(self) -> int:
        """The address of the finished function."""
        self.b.ret_void()
        with _lock:
            cpu, features = processor()
            target = binding.Target.from_triple(binding.get_process_triple())
            machine = target.create_target_machine(cpu=cpu, features=features, opt=2, jit=True)
            engine = binding.create_mcjit_compiler(
                binding.parse_assembly(str(self.module)), machine
            )
            engine.finalize_object()
            _engines.append(engine)
            return int(engine.get_function_address("run"))

    # ---- Memory

    def pointer(self, address: Any, to: Any = FLOAT) -> Any:
        return self.b.inttoptr(address, to.as_pointer())

    def scratch(self, count: int) -> Any:
        """Room for some numbers, until the function returns."""
        room = self.b.alloca(FLOAT, count + LANES)  # rooms 4 kB apart would stall each other
        room.align = 8 * LANES
        return room

    def at(self, pointer: Any, *products: Any) -> Any:
        """`pointer`, moved on by a sum of terms. A term is an integer, or a pair to multiply."""
        for term in products:
            offset = self.b.mul(*map(_int, term)) if isinstance(term, tuple) else _int(term)
            pointer = self.b.gep(pointer, [offset])
        return pointer

    def load(self, pointer: Any, mask: Any = None) -> Any:
        pointer = self.b.bitcast(pointer, self.vector.as_pointer())
        if mask is None:
            return self.b.load(pointer, align=8)
        return self.call("masked.load", self.vector, pointer, INT32(8), mask, self.number(0.0))

    def store(self, value: Any, pointer: Any, mask: Any = None) -> None:
        pointer = self.b.bitcast(pointer, value.type.as_pointer())
        if mask is None:
            self.b.store(value, pointer, align=8)
        else:
            self.call("masked.store", ir.VoidType(), value, pointer, INT32(8), mask)

    def spread(self, scalar: Any) -> Any:
        """A vector with `scalar` in each lane."""
        if self.lanes == 1:
            return scalar
        first = self.b.insert_element(self.of(scalar.type)(ir.Undefined), scalar, INT32(0))
        return self.shuffle(first, first, [0] * self.lanes)

    def shuffle(self, a: Any, b: Any, picks: Sequence[int]) -> Any:
        return self.b.shuffle_vector(a, b, ir.VectorType(INT32, len(picks))(list(picks)))

    def first_lanes(self, count: Any) -> Any:
        """A mask for as many lanes as `count`."""
        return self.b.icmp_signed("<", self.of(INT)(list(range(self.lanes))), self.spread(count))

    def number(self, x: float, kind: Any = FLOAT) -> Any:
        return kind(x) if self.lanes == 1 else self.of(kind)([x] * self.lanes)

    def call(self, name: str, result: Any, *operands: Any) -> Any:
        name = f"llvm.{name}.{'f64' if self.lanes == 1 else f'v{self.lanes}f64'}"
        name += ".p0" if "masked" in name else ""
        signature = ir.FunctionType(result, [x.type for x in operands])
        function = self.module.globals.get(name) or ir.Function(self.module, signature, name)
        return self.b.call(function, operands)

    # ---- Control

    def loop(
        self,
        start: Any,
        stop: Any,
        step: int,
        body: Callable[..., Any],
        carried: Sequence[Any] = (),
    ) -> list[Any]:
        """for i in range(start, stop, step): carried = body(i, *carried). Gives the last."""
        b, before = self.b, self.b.block
        top, after = b.append_basic_block(), b.append_basic_block()
        b.cbranch(b.icmp_signed("<", _int(start), _int(stop)), top, after)
        b.position_at_end(top)
        firsts = [_int(start), *carried]
        currents = [b.phi(x.type) for x in firsts]
        results = body(*currents) or []
        nexts, bottom = [b.add(currents[0], INT(step)), *results], b.block
        b.cbranch(b.icmp_signed("<", nexts[0], _int(stop)), top, after)
        b.position_at_end(after)
        lasts = [b.phi(x.type) for x in firsts]
        for phis in (currents, lasts):
            for phi, first, following in zip(phis, firsts, nexts, strict=True):
                phi.add_incoming(first, before)
                phi.add_incoming(following, bottom)
        return lasts[1:]

    def whole_multiple(self, count: Any, size: int) -> Any:
        """`count`, rounded down to a multiple of `size`, which is a power of two."""
        return self.b.and_(count, INT(-size))

    # ---- Arithmetic

    def evaluate(
        self, steps: Sequence[tuple[Any, ...]], wanted: Sequence[int], leaf: Callable[..., Any]
    ) -> list[Any]:
        """Write out the steps of a trace that lead to the `wanted` ones. `leaf` gives inputs."""
        done: dict[int, Any] = {}

        def value(index: int) -> Any:
            if index not in done:
                name, *operands = steps[index]
                if name == "number":
                    done[index] = self.number(float.fromhex(operands[0]))
                elif name == "input":
                    done[index] = leaf(operands[0])
                else:
                    done[index] = self._operation(name, [value(i) for i in operands])
            return done[index]

        return [self.as_float(value(index)) for index in wanted]

    def as_float(self, x: Any) -> Any:
        return x if x.type == self.vector else self.b.select(x, self.number(1.0), self.number(0.0))

    def _operation(self, name: str, operands: list[Any]) -> Any:
        b = self.b
        if name in ("and", "or"):
            return getattr(b, name + "_")(*operands)
        if name == "select":
            return b.select(operands[0], *map(self.as_float, operands[1:]))
        x = [self.as_float(operand) for operand in operands]
        if name in ("add", "sub", "mul", "div", "neg"):
            return getattr(b, "f" + name)(*x)
        if name == "unequal":
            return b.fcmp_unordered("!=", *x)
        if name in _SIGNS:
            return b.fcmp_ordered(_SIGNS[name], *x)
        if name in ("two_to", "quadrant", "exponent", "mantissa"):
            return self._on_bits(name, *x)
        if name.startswith("libm."):
            return self._libm(name.removeprefix("libm."), *x)
        return self.call("fabs" if name == "abs" else name, self.vector, *x)

    def _libm(self, name: str, x: Any) -> Any:
        """A function of the C library, called for one lane at a time."""
        b, signature = self.b, ir.FunctionType(FLOAT, [FLOAT])
        function = self.module.globals.get(name) or ir.Function(self.module, signature, name)
        if self.lanes == 1:
            return b.call(function, [x])
        for lane in map(INT32, range(self.lanes)):
            x = b.insert_element(x, b.call(function, [b.extract_element(x, lane)]), lane)
        return x

    def _on_bits(self, name: str, x: Any, *others: Any) -> Any:
        b, integers = self.b, self.of(INT)

        def constant(n: int) -> Any:
            return self.number(n, INT)

        if name in ("two_to", "quadrant"):  # after this sum, x is in the lowest bits
            low = b.bitcast(
                b.fadd(x, self.number(1.5 * 2**52 + 1023 * (name == "two_to"))), integers
            )
            if name == "two_to":
                return b.bitcast(b.shl(low, constant(52)), self.vector)
            # sin(r + x·π/2) is sin r, cos r, −sin r or −cos r
            odd = b.icmp_signed("!=", b.and_(low, constant(1)), constant(0))
            sign = b.or_(b.shl(b.lshr(low, constant(1)), constant(63)), constant(_bits(1.0)))
            return b.fmul(b.select(odd, others[1], others[0]), b.bitcast(sign, self.vector))
        # x = 2^exponent · mantissa, with the mantissa between √½ and √2
        shifted = b.add(b.bitcast(x, integers), constant(_bits(1.0) - _bits(math.sqrt(0.5))))
        if name == "mantissa":
            fraction = b.and_(shifted, constant(2**52 - 1))
            return b.bitcast(b.add(fraction, constant(_bits(math.sqrt(0.5)))), self.vector)
        biased = b.or_(b.lshr(shifted, constant(52)), constant(_bits(2.0**52)))
        return b.fsub(b.bitcast(biased, self.vector), self.number(2.0**52 + 1023))


_SIGNS = {"less": "<", "at_most": "<=", "greater": ">", "at_least": ">=", "equal": "=="}


def _int(x: Any) -> Any:
    return INT(x) if isinstance(x, int) else x


def _bits(x: float) -> int:
    return int(struct.unpack("q", struct.pack("d", x))[0])
