"""Numbers, names and formulas as pictures write them, and users' text kept as text."""

from __future__ import annotations

import html
import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from autograd_core.op import Op
from nn.labels import notation
from visualize.palette import INK

_NOT_IN_XML = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_SLOT = re.compile("\0([0-9]+)\0")
_BRACKETED = re.compile(r"\([^()]*\)|\[[^][]*\]|\|[^|]*\|")


def number(x: float, figures: int = 3) -> str:
    """`x` to at least `figures` significant figures. Only an exact number drops its zeros.

    >>> [number(x) for x in (-0.67918, 0.5, 0.50004, 1234.56, 2.5e-7, -0.0)]
    ['−0.679', '0.5', '0.500', '1235', '2.5e−7', '0']
    """
    if not math.isfinite(x):
        return "NaN" if math.isnan(x) else "∞" if x > 0 else "−∞"
    if 10**figures - 0.5 <= abs(x) < 999_999.5:
        return f"{x:.0f}".replace("-", "−")
    short = f"{x + 0.0:.{figures}g}"
    if not math.isclose(float(short), x, rel_tol=1e-14):
        short = f"{x:#.{figures}g}".rstrip(".")
    return re.sub(r"e\+?(-?)0*", r"e\1", short).replace("-", "−")


def factor(x: float, figures: int = 3) -> str:
    """A number that follows an operator: in brackets if it is negative.

    >>> f"{number(-2)} × {factor(-3)}"
    '−2 × (−3)'
    """
    return f"({number(x, figures)})" if x < 0 else number(x, figures)


def added(terms: Sequence[float], figures: int = 3) -> str:
    """A sum, written out.

    >>> added([1, -3, 0.5])
    '1 − 3 + 0.5'
    """
    return " + ".join(number(term, figures) for term in terms).replace("+ −", "− ")


def display(label: str) -> str:
    """A label as it is shown. Digits after a single letter go below it; all else stays as typed.

    >>> display("w1"), display("θ12"), display("layer2"), display("w_{1}")
    ('w₁', 'θ₁₂', 'layer2', 'w_{1}')
    """
    found = re.fullmatch(r"([^\W\d_])([0-9]{1,9})", label)
    if found is None:
        return printable(label)
    return found[1] + "".join(notation("", None, int(digit)) for digit in found[2])


def shorten(text: str, most: int) -> str:
    """`text`, cut to `most` characters with an ellipsis."""
    return text if len(text) <= most else text[: most - 1] + "…"


def bracket(name: str) -> str:
    """`name`, in brackets unless it reads as one thing.

    >>> [bracket(name) for name in ("w₁", "a + b", "σ(a + b)", "−3", "x^2", "1e−7")]
    ['w₁', '(a + b)', 'σ(a + b)', '(−3)', '(x^2)', '1e−7']
    """
    outside, found = re.sub(r"(?<=\de)−(?=\d)", "", name), 1
    while found:
        outside, found = _BRACKETED.subn("_", outside)
    return f"({name})" if re.search(r"[-\s+−·×*/^<>=≤≥≠]", outside) else name


def formula(op: Op, names: Sequence[str]) -> str:
    """`op.show(names)`, with brackets round the compound names that need them.

    >>> from autograd_core.operations import add, exp, mul
    >>> formula(mul, ["a + b", "c"]), formula(exp, ["a + b"]), formula(add, ["w · x", "b"])
    ('(a + b) · c', 'exp(a + b)', 'w · x + b')
    """
    return _fill(op.show(_slots(len(names))), names)


def slope_formula(op: Op, position: int, names: Sequence[str], out: str) -> str | None:
    """`op.show_slope(position, names, out)`, bracketed like `formula`."""
    *slots, out_slot = _slots(len(names) + 1)
    template = op.show_slope(position, slots, out_slot)
    return None if template is None else _fill(template, [*names, out])


@lru_cache(maxsize=32)
def written_order(op: Op, count: int) -> tuple[int, ...]:
    """The positions of `count` operands, as the formula names them; then those that it does not."""
    named = map(int, _SLOT.findall(op.show(_slots(count))))
    return tuple(dict.fromkeys([*named, *range(count)]))


def _slots(count: int) -> list[str]:
    return [f"\0{i}\0" for i in range(count)]


def _fill(template: str, names: Sequence[str]) -> str:
    """Put each name in its slot. What stands on either side says whether it needs brackets."""

    def fill(slot: re.Match[str]) -> str:
        name = names[int(slot[1])]
        before = template[max(0, slot.start() - 2) : slot.start()]
        after = template[slot.end() : slot.end() + 2]
        opens = before in ("", ", ") or before[-1] in "([|"
        closes = after == "" or after[0] in ")]|,"
        if closes or after in (" +", " −"):
            is_term = bracket(re.sub(r" [·/] |\^", "", name)) == re.sub(r" [·/] |\^", "", name)
            is_test = re.search("[<>=≤≥≠]", name)
            if (opens and (closes or not is_test)) or (before in ("+ ", "− ") and is_term):
                return name
        return bracket(name)

    return _SLOT.sub(fill, template)


def printable(text: str) -> str:
    r"""`text` with the characters that XML cannot hold written as escapes: a newline as \n."""
    return _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], text)


def html_text(text: str) -> str:
    """`text` for HTML or SVG, between tags or in an attribute."""
    return html.escape(printable(text))


def dot_text(text: str) -> str:
    """`text` for use inside one of Graphviz's HTML-like labels, `label=<...>`."""
    # Graphviz drops a label with an empty element, and its parser stumbles on a bare "]".
    return html_text(text).replace("\\", "\\\\").replace("]", "&#93;") or " "


class Line(NamedTuple):
    """One line of text in a picture."""

    text: str
    colour: str = INK
    bold: bool = False

    def markup(self) -> str:
        """The line, for one of Graphviz's HTML-like labels."""
        text = f"<B>{dot_text(self.text)}</B>" if self.bold else dot_text(self.text)
        return f'<FONT COLOR="{self.colour}" POINT-SIZE="13">{text}</FONT>'
