"""Each operation once more, in mpmath, and random graphs that both sides can evaluate."""

import mpmath as mp
from hypothesis import strategies as st

from autograd_core.op import table

TABLE = table()


def sigmoid(x):
    return 1 / (1 + mp.exp(-x))


EXACT = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "pow": lambda a, b: a**b,
    "neg": lambda x: -x,
    "abs": abs,
    "exp": mp.exp,
    "log": mp.log,
    "sqrt": mp.sqrt,
    "sin": mp.sin,
    "cos": mp.cos,
    "sigmoid": sigmoid,
    "tanh": mp.tanh,
    "relu": lambda x: max(x, mp.mpf(0)),
    "softplus": lambda x: mp.log1p(mp.exp(x)),
    "less": lambda a, b: mp.mpf(a < b),
    "at_most": lambda a, b: mp.mpf(a <= b),
    "greater": lambda a, b: mp.mpf(a > b),
    "at_least": lambda a, b: mp.mpf(a >= b),
    "equal": lambda a, b: mp.mpf(a == b),
    "unequal": lambda a, b: mp.mpf(a != b),
    "where": lambda c, a, b: a if c else b,
    "maximum": max,
    "minimum": min,
    "total": lambda *xs: mp.fsum(xs),
    "mean": lambda *xs: mp.fsum(xs) / len(xs),
    "dot": lambda *xs: mp.fdot(xs[: len(xs) // 2], xs[len(xs) // 2 : -1]) + xs[-1],
    "logsumexp": lambda *xs: max(xs) + mp.log(mp.fsum(mp.exp(x - max(xs)) for x in xs)),
    "softmax": lambda z, s: mp.exp(z - s),
    "largest": lambda *xs: max(xs),
    "sign": mp.sign,
    "floor": mp.floor,
    "log1p": mp.log1p,
    "sigmoid_slope": lambda x: sigmoid(x) * sigmoid(-x),
    "scaled_power": lambda c, a, b: c * a**b,
    "log_of_base": mp.log,
    **{name: getattr(mp, name) for name in ["tan", "sinh", "cosh", "asin", "acos", "atan"]},
    "log2": lambda x: mp.log(x, 2),
    "log10": mp.log10,
    "expm1": mp.expm1,
    "erfc": mp.erfc,
    "gelu": lambda x: x * mp.ncdf(x),
    "leaky_relu": lambda x, slope: x if x > 0 else slope * x,
    "chain": lambda a, b: a * b,
}


def apply(name, *operands):
    return TABLE[name].apply(operands)


def exactly(name, *operands):
    return EXACT[name](*map(mp.mpf, operands))


def derivative(f, point, *which):
    """A partial derivative of `f`, by central differences with hundreds of spare digits."""
    if not which:
        return f(*map(mp.mpf, point))
    i, *rest = which
    x = mp.mpf(point[i])
    h = min(abs(x) or 1, 1) * mp.mpf(10) ** -40
    sides = ([*point[:i], x + s * h, *point[i + 1 :]] for s in (1, -1))
    up, down = (derivative(f, side, *rest) for side in sides)
    return (up - down) / (2 * h)


# Steps of a random graph. Each is defined everywhere, and keeps its result of moderate size.
SMOOTH = [
    lambda do, a, b, c: do("add", a, b),
    lambda do, a, b, c: do("sub", a, 0.5),
    lambda do, a, b, c: do("mul", do("tanh", a), b),
    lambda do, a, b, c: do("div", a, do("add", do("pow", b, 2), 1)),
    lambda do, a, b, c: do("pow", do("add", do("sigmoid", a), 0.5), do("cos", b)),
    lambda do, a, b, c: do("exp", do("sin", a)),
    lambda do, a, b, c: do("log", do("add", do("softplus", a), 0.1)),
    lambda do, a, b, c: do("sqrt", do("add", do("mul", a, a), 1)),
    lambda do, a, b, c: do("mean", a, b, do("neg", c), a),
    lambda do, a, b, c: do("total", a, 2, c),
    lambda do, a, b, c: do("tanh", do("dot", a, b, c, a, b)),
    lambda do, a, b, c: do("sin", do("add", do("add", do("mul", a, b), do("mul", c, b)), a)),
    lambda do, a, b, c: do("logsumexp", a, b, c),
]
KINKED = [
    lambda do, a, b, c: do("relu", a),
    lambda do, a, b, c: do("abs", a),
    lambda do, a, b, c: do("maximum", a, 0.3),
    lambda do, a, b, c: do("minimum", a, a),
    lambda do, a, b, c: do("where", do("greater", a, 0.123), b, c),
]


def graphs(kinds):
    """Functions `f(do, *leaves)`, whose steps take any earlier nodes, so that many are shared."""
    place = st.integers(0, 30)
    step = st.tuples(st.sampled_from(kinds), place, place, place)

    def function(steps):
        def f(do, *leaves):
            nodes = list(leaves)
            for kind, *places in steps:
                nodes.append(kind(do, *(nodes[-1 - p % len(nodes)] for p in places)))
            return do("add", nodes[-1], nodes[len(nodes) // 2])

        return f

    return st.lists(step, min_size=2, max_size=12).map(function)
