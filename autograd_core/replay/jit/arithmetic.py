"""Writing the steps of a trace as LLVM's instructions."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

from autograd_core.replay.jit.native import FLOAT, INT, INT32, Function


def evaluate(
    f: Function, steps: Sequence[tuple[Any, ...]], wanted: Sequence[int], leaf: Callable[..., Any]
) -> list[Any]:
    """Write out the steps of a trace that lead to the `wanted` ones. `leaf` gives inputs."""
    done: dict[int, Any] = {}

    def value(index: int) -> Any:
        if index not in done:
            name, *operands = steps[index]
            if name == "number":
                done[index] = f.number(float.fromhex(operands[0]))
            elif name == "input":
                done[index] = leaf(operands[0])
            else:
                done[index] = _operation(f, name, [value(i) for i in operands])
        return done[index]

    return [value(index) for index in wanted]


def _operation(f: Function, name: str, operands: list[Any]) -> Any:
    b = f.b
    if name in ("and", "or"):
        return getattr(b, name + "_")(*operands)
    if name == "select":
        return b.select(operands[0], *map(f.as_float, operands[1:]))
    x = [f.as_float(operand) for operand in operands]
    if name in ("add", "sub", "mul", "div", "neg"):
        return getattr(b, "f" + name)(*x)
    if name == "unequal":
        return b.fcmp_unordered("!=", *x)
    if name in _SIGNS:
        return b.fcmp_ordered(_SIGNS[name], *x)
    if name in ("two_to", "quadrant", "exponent", "mantissa"):
        return _on_bits(f, name, *x)
    if name.startswith("libm."):
        return _libm(f, name.removeprefix("libm."), *x)
    return f.call("fabs" if name == "abs" else name, f.vector, *x)


def _libm(f: Function, name: str, x: Any) -> Any:
    """A function of the C library, called for one lane at a time."""
    b, signature = f.b, ir.FunctionType(FLOAT, [FLOAT])
    function = f.module.globals.get(name) or ir.Function(f.module, signature, name)
    if f.lanes == 1:
        return b.call(function, [x])
    for lane in map(INT32, range(f.lanes)):
        x = b.insert_element(x, b.call(function, [b.extract_element(x, lane)]), lane)
    return x


def _on_bits(f: Function, name: str, x: Any, *others: Any) -> Any:
    b, integers = f.b, f.of(INT)

    def constant(n: int) -> Any:
        return f.number(n, INT)

    if name == "two_to":
        return b.bitcast(b.shl(b.bitcast(x, integers), constant(52)), f.vector)
    if name == "quadrant":
        low = b.bitcast(b.fadd(x, f.number(1.5 * 2**52)), integers)  # x is now in the lowest bits
        # sin(r + x·π/2) is sin r, cos r, −sin r or −cos r
        odd = b.icmp_signed("!=", b.and_(low, constant(1)), constant(0))
        sign = b.or_(b.shl(b.lshr(low, constant(1)), constant(63)), constant(_bits(1.0)))
        return b.fmul(b.select(odd, others[1], others[0]), b.bitcast(sign, f.vector))
    # x = 2^exponent · mantissa, with the mantissa between √½ and √2
    shifted = b.add(b.bitcast(x, integers), constant(_bits(1.0) - _bits(math.sqrt(0.5))))
    if name == "mantissa":
        fraction = b.and_(shifted, constant(2**52 - 1))
        return b.bitcast(b.add(fraction, constant(_bits(math.sqrt(0.5)))), f.vector)
    biased = b.or_(b.lshr(shifted, constant(52)), constant(_bits(2.0**52)))
    return b.fsub(b.bitcast(biased, f.vector), f.number(2.0**52 + 1023))


_SIGNS = {"less": "<", "at_most": "<=", "greater": ">", "at_least": ">=", "equal": "=="}


def _bits(x: float) -> int:
    return int(struct.unpack("q", struct.pack("d", x))[0])
