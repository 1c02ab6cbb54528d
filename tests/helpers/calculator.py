"""A reader with a calculator: parses the equations on show, and works them out again in mpmath.

>>> check("y = 2x² = 2 × 3² = 18", {"x": 3})
2
"""

import random
import re
from itertools import pairwise

import mpmath

import autograd_core as ac
import nn

NUMBER = r"\d+(?:\.\d+)?(?:e−?\d+)?"
RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
NEAR = 0.025  # for ≈: the operands and the result each have three figures


def _softmax(*zs):
    return [mpmath.exp(z) / sum(map(mpmath.exp, zs)) for z in zs]


def _cross_entropy(ps, ts):
    return -sum(t * mpmath.log(p) for p, t in zip(ps, ts, strict=True) if t)


SMOOTH = "exp log sqrt sin cos tan asin acos atan sinh cosh tanh expm1 log10 erfc sign floor"
FUNCTIONS = {name: getattr(mpmath, name) for name in SMOOTH.split()} | {
    "σ": mpmath.sigmoid,
    "σ′": lambda x: mpmath.sigmoid(x) * mpmath.sigmoid(-x),
    "Φ": mpmath.ncdf,
    "φ": mpmath.npdf,
    "log2": lambda x: mpmath.log(x, 2),
    "relu": lambda x: max(x, 0),
    "leaky_relu": lambda x, slope: x if x > 0 else slope * x,
    "gelu": lambda x: x * mpmath.ncdf(x),
    "softplus": lambda x: mpmath.log1p(mpmath.exp(x)),
    "where": lambda c, a, b: a if c else b,
    "max": max,
    "min": min,
    "mean": lambda *xs: sum(xs) / len(xs),
    "logsumexp": lambda *xs: mpmath.log(sum(map(mpmath.exp, xs))),
    "softmax": _softmax,
    "bce": lambda a, y: _cross_entropy([a, 1 - a], [y, 1 - y]),
    "cross_entropy": _cross_entropy,
}
SIGNS = {"−": "-", "·": "*", "×": "*", "^": "**", "≤": "<=", "≥": ">=", "≠": "!=", "=": "=="}


def calculated(text, known=None):
    """The value of one side of an equation, or None if it has a name that is not `known`."""
    known = {"e": mpmath.e, "π": mpmath.pi, "∞": mpmath.inf, **(known or {})}
    names = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    calls = "|".join(FUNCTIONS)
    token = rf"(?:{calls})\(|{NUMBER}|(?:{names})(?![A-Za-z₀-₉⁽[])|[{RAISED}]+|[₀-₉]+|\S"
    code, things, closers, after_value = "", [], [], False
    for found in re.findall(token, text):
        is_value = found in known or re.fullmatch(NUMBER, found)
        opens = found.endswith(("(", "[")) or (found == "|" and not after_value)
        code += "*" * bool(after_value and (is_value or opens))
        after_value = not opens
        if is_value:
            things.append(mpmath.mpf(known.get(found, found.replace("−", "-"))))
            code += f"things[{len(things) - 1}]"
        elif opens:
            is_list = found == "[" and closers[-1:] == ["cross_entropy("]
            closers.append("list" if is_list else found)
            plain = {"(": "(", "|": "abs(", "[": "[" if is_list else "bool("}
            code += plain.get(found) or f"FUNCTIONS[{found[:-1]!r}]("
        elif found in ")]|":
            code += "]" if closers.pop() == "list" else ")"
        elif found[0] in RAISED:
            code += "**" + "".join(str(RAISED.index(digit)) for digit in found)
        elif "₀" <= found[0] <= "₉":
            code += f"[{ord(found) - ord('₁')}]"
        elif found in "+/,<>" or found in SIGNS:
            code, after_value = code + SIGNS.get(found, found), False
        else:
            return None
    return mpmath.mpf(eval(code, {"things": things, "FUNCTIONS": FUNCTIONS}))


def sides(equation):
    """The sides and the signs between them, in turn. The = of [x = 1] is no such sign."""
    return re.split(r" ([=≈]) (?![^[]*\])", equation.strip().rstrip("."))


def check(equation, known=None):
    """Assert each = and ≈ whose sides can be worked out, and return how many those are."""
    parts, checked = sides(equation), 0
    with mpmath.workdps(400):
        values = [calculated(side, known) for side in parts[::2]]
    for i, (left, right) in enumerate(pairwise(values)):
        if left is None or right is None or left == right:
            checked += left is not None and right is not None
            continue
        exact = parts[2 * i + 1] == "="
        slack = (1e-7 if exact else NEAR) * max(abs(left), abs(right))
        is_noise = max(abs(left), abs(right)) < 1e-13 or (
            not exact and _cancels(parts, left, right)
        )
        assert abs(left - right) <= slack or is_noise, (equation, float(left), float(right))
        checked += 1
    return checked


def _cancels(parts, left, right):
    """Terms that add up to 0 do so only roughly once they are rounded."""
    result = calculated(parts[-1])
    terms = [abs(calculated(x)) for x in re.findall(NUMBER, " ".join(parts[:-1]))]
    scale = max(terms, default=0)
    return result is not None and abs(result) <= 1e-9 * scale and abs(left - right) <= NEAR * scale


# Each move is made twice: on Values, and in mpmath for the true value of each name.
class Exact:
    def __getattr__(self, name):
        aliases = {"sigmoid": "σ", "maximum": "max"}
        return FUNCTIONS[aliases.get(name, name)]


MOVES = [
    lambda a, b, m: a + b,
    lambda a, b, m: a - b,
    lambda a, b, m: a * b,
    lambda a, b, m: a + b + 1000.4,
    lambda a, b, m: (a - 1) ** 2,
    lambda a, b, m: -a / (2 + b**2),
    lambda a, b, m: (a * a + 1) ** -1.5,
    lambda a, b, m: m.sqrt(a * a + 0.5) / 4,
    lambda a, b, m: m.log(1 + b * b),
    lambda a, b, m: m.log10(2 + abs(a - 0.123)),
    lambda a, b, m: m.tan(m.sin(a)),
    lambda a, b, m: m.cos(m.atan(a - b)),
    lambda a, b, m: 1 - m.tanh(-3 * m.atan(a)),
    lambda a, b, m: m.sigmoid(m.atan(a) * 6),
    lambda a, b, m: m.gelu(m.sin(a)) + m.softplus(m.cos(b)),
    lambda a, b, m: m.relu(a + 0.123) + m.leaky_relu(b + 0.123, 0.01),
    lambda a, b, m: m.maximum(a, 0.3),
    lambda a, b, m: 1.5 ** m.sin(a),
    lambda a, b, m: (nn if m is ac else m).bce(m.sigmoid(m.atan(a) * 4), 1),
]
STARTS = [1.004, -0.75, 2, 1 / 3, 0.999, -1000.4, 2**0.5, 3.14159265, 1e-4]


def random_graph(seed, unnamed=0.4):
    """A root, its two leaves, and the exact value of each Value that has a label."""
    rng = random.Random(seed)
    leaves = [ac.Value(rng.choice(STARTS), name) for name in "xw"]
    nodes, exact = list(leaves), [mpmath.mpf(leaf.data) for leaf in leaves]
    for i in range(rng.randint(1, 5)):
        move, a, b = rng.choice(MOVES), -rng.randint(1, 2), rng.randrange(len(nodes))
        nodes.append(move(nodes[a], nodes[b], ac))
        with mpmath.workdps(400):
            exact.append(move(exact[a], exact[b], Exact()))
        if rng.random() > unnamed:
            nodes[-1].named("hkmpq"[i])
    return nodes[-1], leaves, {v.label: x for v, x in zip(nodes, exact, strict=True) if v.label}
