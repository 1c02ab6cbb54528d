"""The table of operations: each one's value, with its local slopes beside it.

A local slope says how fast the result, `out`, moves when one operand moves and the others stay.
For out = a·b, the slope for a is b, and the slope for b is a:

>>> mul(3.0, 4.0), mul.all_slopes([3.0, 4.0], out=12.0)
(12.0, [4.0, 3.0])

The formulas use only arithmetic and each other, so they run on Values as well as on floats.
Run on Values, a slope is itself a graph, and can be differentiated again.
"""

# mypy: disable-error-code="has-type"

import math
import operator
from collections.abc import Iterable
from math import inf, nan
from typing import Any

from autograd_core import floats
from autograd_core.direct import copy_for_floats
from autograd_core.op import ListOp, Op, Refusal, as_list

# fmt: off

# ---- Arithmetic ---------------------------------------------------------------------------------

add = Op("add", operator.add, (lambda a, b, out: 1.0, lambda a, b, out: 1.0),
         shown="{0} + {1}", rules=("1", "1"))

sub = Op("sub", operator.sub, (lambda a, b, out: 1.0, lambda a, b, out: -1.0),
         shown="{0} − {1}", rules=("1", "−1"))

mul = Op("mul", operator.mul, (lambda a, b, out: b, lambda a, b, out: a),
         shown="{0} · {1}", rules=("{1}", "{0}"))

div = Op("div", operator.truediv,
         (lambda a, b, out: 1.0 / b, lambda a, b, out: scaled_power(-a, b, -2.0)),
         shown="{0} / {1}", rules=("1/{1}", "−{0}/{1}²"),
         refuses=[Refusal(lambda a, b: b == 0, "It is a division by zero.", ZeroDivisionError)])

power = Op("pow", floats.power,
           (lambda a, b, out: _power_rule(1.0, a, b),
            lambda a, b, out: scaled_power(_log_of_base(a), a, b)),
           shown="{0}^{1}", rules=("{1} · {0}^({1} − 1)", "{out} · log({0})"),
           refuses=[Refusal(lambda a, b: (a == 0) * (b < 0) * (b > -inf),  # * is "and"
                            "Zero to a negative power is a division by zero.", ZeroDivisionError),
                    Refusal(lambda a, b: (a < 0) * (a > -inf) * (floor(b) < b),
                            "A negative number has only whole powers.")])

neg = Op("neg", operator.neg, (lambda x, out: -1.0,), shown="−{0}", rules=("−1",))

absolute = Op("abs", abs, (lambda x, out: sign(x),), shown="|{0}|", rules=("sign({0})",))

# ---- Functions ----------------------------------------------------------------------------------

exp = Op("exp", floats.exp, (lambda x, out: out,), shown="exp({0})", rules=("{out}",))

log = Op("log", math.log, (lambda x, out: 1.0 / x,), shown="log({0})", rules=("1/{0}",),
         refuses=[Refusal(lambda x: x <= 0,
                          "It needs a number above 0. For a cross-entropy, use nn.bce(a, y).")])

sqrt = Op("sqrt", math.sqrt, (lambda x, out: scaled_power(0.5, x, -0.5),),  # inf at 0
          shown="sqrt({0})", rules=("1/(2 · {out})",),
          refuses=[Refusal(lambda x: x < 0, "It needs a number that is 0 or more.")])

_NO_ANGLE = [Refusal(lambda x: abs(x) == inf, "It needs a finite angle.")]

sin = Op("sin", math.sin, (lambda x, out: cos(x),),
         shown="sin({0})", rules=("cos({0})",), refuses=_NO_ANGLE)

cos = Op("cos", math.cos, (lambda x, out: -sin(x),),
         shown="cos({0})", rules=("−sin({0})",), refuses=_NO_ANGLE)

# ---- Activations --------------------------------------------------------------------------------
# The textbook's out·(1 − out) and 1 − out² round to 0 once `out` rounds to 1, so these slopes
# are computed from x. And exp(−|x|) cannot overflow, where the textbook's exp(−x) can.

sigmoid = Op("sigmoid", lambda x: where(x >= 0.0, 1.0, e := exp(-abs(x))) * (1.0 / (1.0 + e)),
             (lambda x, out: sigmoid_slope(x),),
             shown="σ({0})", rules=("{out}(1 − {out})",))

tanh = Op("tanh", math.tanh, (lambda x, out: 4.0 * sigmoid_slope(2.0 * x),),
          shown="tanh({0})", rules=("1 − {out}²",))

relu = Op("relu", lambda x: where(x <= 0.0, 0.0, x), (lambda x, out: sign(out),),  # 0 at the kink
          shown="relu({0})", rules=("[{0} > 0]",))

softplus = Op("softplus", lambda x: relu(x) + log1p(exp(-abs(x))), (lambda x, out: sigmoid(x),),
              shown="softplus({0})", rules=("σ({0})",))

# ---- Choosing -----------------------------------------------------------------------------------
# A comparison is 1 or 0, and passes no gradient.

less = Op("less", lambda a, b: float(a < b), None, arity=2, shown="{0} < {1}")
at_most = Op("at_most", lambda a, b: float(a <= b), None, arity=2, shown="{0} ≤ {1}")
greater = Op("greater", lambda a, b: float(a > b), None, arity=2, shown="{0} > {1}")
at_least = Op("at_least", lambda a, b: float(a >= b), None, arity=2, shown="{0} ≥ {1}")
equal = Op("equal", lambda a, b: float(a == b), None, arity=2, shown="{0} = {1}")
unequal = Op("unequal", lambda a, b: float(a != b), None, arity=2, shown="{0} ≠ {1}")

where = Op("where", floats.where,
           (lambda c, a, b, out: 0.0,
            lambda c, a, b, out: where(c, 1.0, 0.0),
            lambda c, a, b, out: where(c, 0.0, 1.0)),
           shown="where({0}, {1}, {2})", rules=("0", "[{0}]", "1 − [{0}]"))

maximum = Op("maximum", lambda a, b: where(a >= b, a, where(a < b, b, nan)),
             (lambda a, b, out: _wins(a, b), lambda a, b, out: _wins(b, a)),
             shown="max({0}, {1})", rules=("[{0} > {1}]", "[{1} > {0}]"))

minimum = Op("minimum", lambda a, b: -maximum(-a, -b),
             (lambda a, b, out: _wins(b, a), lambda a, b, out: _wins(a, b)),
             shown="min({0}, {1})", rules=("[{0} < {1}]", "[{1} < {0}]"))

# ---- Many operands, one node --------------------------------------------------------------------

_EMPTY = [Refusal(lambda xs: not xs, "It needs at least one value.")]

total = ListOp("total", floats.total, lambda xs, out: [1.0] * len(xs),
               shown=lambda xs: " + ".join(xs), rules=lambda i, xs, out: "1")

mean = ListOp("mean", floats.mean, lambda xs, out: [1.0 / len(xs)] * len(xs),
              rules=lambda i, xs, out: f"1/{len(xs)}", refuses=_EMPTY)

# The operands are (w₁, …, wₙ, x₁, …, xₙ, b): the slope for each w is its x, and for each x its w.
weighted_sum = ListOp("dot", floats.dot, lambda xs, out: [*_partners(xs), 1.0],
                      shown=lambda xs: " + ".join([*map(mul.show, _pairs(xs)), xs[-1]]),
                      rules=lambda i, xs, out: [*_partners(xs), "1"][i])

logsumexp = ListOp("logsumexp", lambda xs: _logsumexp(xs), lambda xs, out: _shares(xs),
                   rules=lambda i, xs, out: f"exp({xs[i]} − {out})", refuses=_EMPTY)

softmax_output = Op("softmax", lambda z, log_total: exp(z - log_total),
                    (lambda z, log_total, out: out, lambda z, log_total, out: -out),
                    shown="exp({0} − {1})", rules=("{out}", "−{out}"))

# fmt: on


def dot(ws: Iterable[Any], xs: Iterable[Any], bias: Any = 0.0) -> Any:
    """w₁x₁ + … + wₙxₙ + bias, as one node.

    >>> dot([1, 2], [10, 100], bias=3)
    213.0
    """
    ws, xs = as_list(ws, "dot"), as_list(xs, "dot")
    if len(ws) != len(xs):
        raise ValueError(f"dot pairs each weight with one input, but got {len(ws)} and {len(xs)}.")
    return weighted_sum.apply((*ws, *xs, bias))


def softmax(zs: Iterable[Any]) -> list[Any]:
    """exp(zᵢ) / Σ exp(z) for each z: positive numbers that add up to 1.

    >>> softmax([1000, 1000])
    [0.5, 0.5]
    """
    zs = as_list(zs, "softmax")
    if not zs:
        raise ValueError("softmax needs at least one value.")
    top = largest(zs)
    shifted = [sub(z, top) for z in zs]  # the same answer, and no exp can overflow
    log_total = logsumexp(shifted)
    return [softmax_output(z, log_total) for z in shifted]


# ---- The small print: what keeps the formulas above exact. Skip it on a first reading. ----------


def _wins(a: Any, b: Any) -> Any:
    """1 if a is the larger and 0 if b is. A tie gives half to each."""
    return where(a > b, 1.0, where(a < b, 0.0, where(a >= b, 0.5, nan)))


def _power_rule(c: Any, a: Any, b: Any) -> Any:
    """c·b·aᵇ⁻¹. Past 2⁵³, b − 1 rounds to an even number, which loses a negative base's sign."""
    if type(b) is not float or abs(b) > 2.0**53:
        c = where((a < 0) * (abs(b) > 2**53), -c, c)
    return scaled_power(c * b, a, b - 1.0)


def _log_of_base(a: Any) -> Any:
    """0ᵇ does not move with b. A negative number's powers have no slope in b at all."""
    return log(where(a == 0, 1.0, where(a < 0, nan, a)))


def _pairs(xs: Any) -> Any:
    return zip(xs[: len(xs) // 2], xs[len(xs) // 2 : -1], strict=True)


def _partners(xs: Any) -> Any:
    n = len(xs) // 2
    return xs[n:-1] + xs[:n]


def _logsumexp(xs: Any) -> Any:
    """The largest term is exactly 1 after the shift, so log1p keeps the others' digits."""
    top = largest(xs)
    others = total([where(x >= top, 0.0, exp(x - top)) for x in xs])
    return top + log1p(others + (total([x >= top for x in xs]) - 1.0))


def _shares(xs: Any) -> Any:
    top = largest(xs)
    terms = [exp(x - top) for x in xs]
    whole = total(terms)
    return [term / whole for term in terms]


def _ties(xs: Any, top: Any) -> Any:
    winners = [x >= top for x in xs]
    share = scaled_power(1.0, total(winners), -1.0)
    return [winner * share for winner in winners]


# fmt: off

largest = ListOp("largest", floats.largest, _ties, shown=lambda xs: f"max({', '.join(xs)})",
                 rules=lambda i, xs, out: f"[{xs[i]} = {out}]", refuses=_EMPTY)

sign = Op("sign", floats.sign, None)

floor = Op("floor", floats.floor, None)

log1p = Op("log1p", math.log1p, (lambda x, out: 1.0 / (1.0 + x),),
           shown="log(1 + {0})", rules=("1/(1 + {0})",),
           refuses=[Refusal(lambda x: x <= -1, "It needs a number above −1.")])

sigmoid_slope = Op("sigmoid_slope", lambda x: (e := exp(-abs(x))) * (r := 1.0 / (1.0 + e)) * r,
                   (lambda x, out: -out * tanh(0.5 * x),),
                   shown="σ′({0})", rules=("{out}(1 − 2σ({0}))",))

scaled_power = Op("scaled_power", floats.scaled_power,
                  (lambda c, a, b, out: scaled_power(1.0, a, b),
                   lambda c, a, b, out: _power_rule(c, a, b),
                   lambda c, a, b, out: scaled_power(c * _log_of_base(a), a, b)),
                  shown="{0} · {1}^{2}",
                  rules=("{1}^{2}", "{0} · {2} · {1}^({2} − 1)", "{out} · log({1})"))

# One link of the chain rule, upstream × slope: a product in which a factor of 0 always gives 0.
chain = Op("chain", floats.chain, mul.slopes, shown=mul.shown, rules=mul.rules)

# A Value that stands at another number: its `.data` was written after the forward pass.
moved = Op("moved", lambda x, to: to, (lambda x, to, out: 1.0, lambda x, to, out: 0.0),
           shown="{0} → {1}", rules=("1", "0"))

# fmt: on

copy_for_floats(globals())
