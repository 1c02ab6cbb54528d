"""The chain rule for one slope, written out: first in symbols, then in numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, pairwise
from typing import TypeVar

from autograd_core import Value, grad
from autograd_core.graph import topological_order
from autograd_core.numerics import chain
from autograd_core.support.console import for_console
from visualize.explanation.latex import latex, text
from visualize.explanation.links import Links
from visualize.explanation.symbols import Symbols, is_sum
from visualize.text import added, display, number

MAX_PATHS = 8  # beyond these, the recursion is given in place of the paths
LONGEST_PATH = 10
MAX_LINES = 40  # Values in the recursion; its middle is left out beyond this
MAX_TERMS = 4  # in one sum
WIDTH = 100  # characters that a line should fit in

Statement = tuple[str, str] | str  # an equation, cut before its first sign; or a sentence
T = TypeVar("T")


@dataclass(frozen=True, repr=False)
class Explanation:
    """What `explain` returns: `str()` of it, its `.latex`, and the slope itself, `.value`."""

    text: str
    latex: str
    value: float

    def __repr__(self) -> str:
        return for_console(self.text)

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.latex}$"


def explain(root: Value, wrt: Value) -> Explanation:
    """The slope of `root` with respect to `wrt`, through the named Values between them.

    No `.grad` is read or changed.

    >>> x = Value(3.0, label="x")
    >>> h = (2 * x).named("h")
    >>> explain((h**2).named("y"), x)
    ∂y/∂x = ∂y/∂h · ∂h/∂x = (12)(2) = 24
    where
      ∂y/∂h = 2 · h = 12
      ∂h/∂x = 2
    """
    for given in (root, wrt):
        if not isinstance(given, Value):
            kind = type(given).__name__
            raise TypeError(f"explain(root, wrt) needs two Values, not the {kind} {given!r:.60}.")
    if not wrt.requires_grad:
        name = display(wrt.label) or "wrt"
        raise ValueError(f"{name:.60} has requires_grad=False, so it has no gradient to explain.")
    order = topological_order(root)
    links = Links(order, wrt)
    symbols = Symbols(order, list(links.users), wrt)
    [value] = grad(root, [wrt])
    rows = list(_Writer(links, symbols, root, wrt, value).rows())
    return Explanation(_as_text(rows, symbols), _as_latex(rows, symbols), value)


@dataclass
class _Writer:
    links: Links
    symbols: Symbols
    root: Value
    wrt: Value
    value: float

    def rows(self) -> Iterator[Statement]:
        if self.wrt is self.root or self.wrt not in self.links.users:
            yield self.symbols.slope(self.root, self.wrt), f"= {number(self.value)}"
            if self.wrt is not self.root:
                yield "No path in this graph carries a gradient from the one to the other."
        elif paths := self.links.paths(MAX_PATHS, LONGEST_PATH):
            yield from self._sum_over([list(pairwise(path)) for path in paths])
        else:
            yield from self._recursion()

    def _sum_over(self, paths: list[list[tuple[Value, Value]]]) -> Iterator[Statement]:
        used = [link for path in paths for link in path]
        if len(used) == 1:
            yield self.symbols.slope(*used[0]), self._local(*used[0])
            yield from self._where([], self._definitions([self.root]))
            return
        detours = {(a[0], b[1]) for path in paths for a, b in combinations(path, 2)}
        names = {link: self.symbols.slope(*link, direct=link in detours) for link in used}
        products = [" · ".join(names[link] for link in path) for path in paths]
        slopes = [[self.links.slope(*link) for link in path] for path in paths]
        numbers = [_product(path) for path in slopes]
        left, answer = self.symbols.slope(self.root, self.wrt), number(self.value, 4)
        if len(paths) == 1:
            yield from self._equation(left, [products, numbers, [answer]])
        else:
            shares = added([reduce(chain, path) for path in slopes], 4)
            yield from self._equation(left, [products, numbers, [shares], [answer]])
        depth = {link: i for path in paths for i, link in enumerate(path)}
        rules: list[Statement] = [
            (names[k], self._local(*k)) for k in sorted(depth, key=lambda k: depth[k])
        ]
        yield from self._where(rules, self._definitions(list(self.links.users)))

    def _recursion(self) -> Iterator[Statement]:
        yield "The paths are too many or too long to list. Going back from the root,"
        yield "each Value adds up, over the Values that use it, their gradient times the slope."
        stops, half = list(self.links.users)[1:], MAX_LINES // 2
        shown = stops if len(stops) <= MAX_LINES else stops[:half] + stops[-half:]
        for i, stop in enumerate(shown):
            if i == half and len(stops) > MAX_LINES:
                yield f"... and so on, through {len(stops) - MAX_LINES:,} more Values, to"
            yield from self._gradient_of(stop)
        yield from self._where([], self._definitions([self.root, *shown]))

    def _gradient_of(self, stop: Value) -> Iterator[Statement]:
        links, users = self.links, list(self.links.users[stop])
        left = self.symbols.slope(self.root, stop)
        if users == [self.root]:
            yield left, self._local(self.root, stop)
            return

        def term(user: Value) -> str:
            rule = self._rule(user, stop)
            if user is self.root:
                return rule
            factor = f"({rule})" if is_sum(rule) or rule.startswith("−") else rule
            return f"{self.symbols.slope(self.root, user)} · {factor}"

        numbers = _some(users, lambda u: _product([links.gradient[u], links.slope(u, stop)]))
        answer = number(self.value if stop is self.wrt else links.gradient[stop], 4)
        yield from self._equation(left, [_some(users, term), numbers, [answer]])

    def _rule(self, user: Value, stop: Value) -> str:
        return _sum(_some(self.links.users[stop][user], self.symbols.rule))

    def _local(self, user: Value, stop: Value) -> str:
        rule, slope = self._rule(user, stop), self.links.slope(user, stop)
        same = rule in (number(slope), number(slope, 4))
        return f"= {number(slope, 4)}" if same else f"= {rule} = {number(slope, 4)}"

    def _definitions(self, stops: list[Value]) -> Iterator[Statement]:
        """What each name that the user did not give stands for."""
        for stop in stops:
            if stop in self.symbols.invented and stop.op is not None:
                yield self.symbols.name(stop), f"= {self.symbols.meaning(stop)}"

    def _where(self, rules: list[Statement], definitions: Iterator[Statement]) -> list[Statement]:
        rows = [*definitions, *rules]
        return ["where", *rows] if rows else []

    def _equation(self, left: str, sides: list[list[str]]) -> Iterator[Statement]:
        """Each side is a sum. As much goes on a line as fits."""

        def fits(right: str) -> bool:
            return len(self.symbols.text(left + right)) <= WIDTH

        lines = ["= " + _sum(terms) for terms in sides]
        if fits(" ".join(lines)):
            rights = [" ".join(lines)]
        else:
            rights = []
            for line, (first, *others) in zip(lines, sides, strict=True):
                rights += (
                    [line] if fits(line) else [f"= {first}", *(_sum(["", t])[1:] for t in others)]
                )
        for i, right in enumerate(rights):
            yield "" if i else left, right


def _some(items: Sequence[T], write: Callable[[T], str]) -> list[str]:
    """The terms of a sum, or its first few and a count of the rest."""
    if len(items) <= MAX_TERMS:
        return [write(item) for item in items]
    return [*map(write, items[: MAX_TERMS - 1]), f"… ({len(items)} terms)"]


def _sum(terms: list[str]) -> str:
    return " + ".join(terms).replace("+ −", "− ")


def _product(slopes: list[float]) -> str:
    """A slope from 1 up has four figures, so that all have about three decimals."""
    return "".join(f"({number(slope, 4 if abs(slope) >= 1 else 3)})" for slope in slopes)


def _as_text(rows: list[Statement], symbols: Symbols) -> str:
    lines, indent, width = [], "", 0
    for row in rows:
        if isinstance(row, str):
            lines.append(row)
            indent = "  " if row == "where" else ""
        else:
            left, right = map(symbols.text, row)
            width = len(left) or width
            lines.append(f"{indent}{left:{width}} {right}")
    return "\n".join(lines)


def _as_latex(rows: list[Statement], symbols: Symbols) -> str:
    lines = [
        f"& {text(row)}"
        if isinstance(row, str)
        else " & ".join(latex(s, symbols.texts) for s in row)
        for row in rows
    ]
    return "\\begin{aligned}\n" + " \\\\[4pt]\n".join(lines) + "\n\\end{aligned}"
