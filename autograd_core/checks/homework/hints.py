"""Recognising the slip behind a wrong answer."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from autograd_core.checks.homework.edges import Edge, Edges
from autograd_core.checks.homework.rounding import Interval, added
from autograd_core.checks.homework.worksheet import Worksheet
from autograd_core.checks.reports import listed
from autograd_core.value import Value

MAX_STEPS = 20  # how many unanswered steps, or paths, a hint looks through


@dataclass
class Hints:
    """`true` and `theirs` hold the gradients of a backward pass, as far as it has come."""

    sheet: Worksheet
    edges: Edges
    true: dict[Value, Interval]
    theirs: dict[Value, Interval]
    answered: Collection[Value]

    def at(self, node: Value, answer: float) -> str:
        edges = self.edges[node]
        if node is self.sheet.root:
            return "The backward pass starts from 1: the slope of anything with respect to itself."
        if not edges:
            return "No gradient gets here: every local slope that leads on from it is 0."
        found = (hint for result, hint in self._slips(node) if result.holds(answer))
        general = "Multiply the upstream gradient by the local slope, and add over the paths."
        true, figures = self.true[node], self.sheet.figures
        if answer and figures > 1 and true._replace(figures=figures - 1).holds(answer):
            general = f"This is close, but not right to {figures} significant figures."
        terms = [f"{_factor(self.theirs[e.user])} × {_factor(e.slope)}" for e in edges[:5]]
        working = " + ".join(terms[:4] + ["…"] * (len(terms) > 4))
        return f"{next(found, general) if answer else general} Upstream × local is {working}."

    def _slips(self, node: Value) -> Iterator[tuple[Interval, str]]:
        """What each of the usual slips would have given, with the hint for it."""
        for gradient in (self.theirs[node], self.true[node]):
            yield gradient.negated(), "The sign is wrong."
        so_far = Interval.of(1.0, self.sheet.figures)  # the slopes of steps that were not written
        for _ in range(MAX_STEPS):
            edges = self.edges[node]
            for result, hint in self._slips_at(node, edges):
                yield result.times(so_far), hint
            if len(edges) != 1 or edges[0].user in self.answered:
                return
            node, so_far = edges[0].user, so_far.times(edges[0].slope)

    def _slips_at(self, node: Value, edges: list[Edge]) -> Iterator[tuple[Interval, str]]:
        if not edges:
            return
        names = self.sheet.names
        shares = [self.theirs[e.user].times(e.slope) for e in edges]
        users = listed(list(dict.fromkeys(self._box(e.user) for e in edges)), 4)
        forgot = f"You forgot the upstream gradient: multiply the local slope by that of {users}."
        if len(edges) == 1:
            yield edges[0].slope, forgot
            yield self.theirs[edges[0].user], f"You forgot the local slope of {users}."
            return
        missed = (
            f"You forgot {'the second' if len(edges) == 2 else 'a'} path: {names[node]} is used "
            f"{len(edges)} times (in {users}), and the gradients of all paths add up."
        )
        rests = [shares[:k] + shares[k + 1 :] for k in range(min(len(edges), MAX_STEPS))]
        for share, rest in zip(shares, rests, strict=False):
            yield share, missed
            yield added(rest), missed
        yield added([e.slope for e in edges]), forgot
        for edge, share, rest in zip(edges, shares, rests, strict=False):
            where = f"on the path through {self._box(edge.user)}"
            yield added([*rest, edge.slope]), f"You forgot the upstream gradient {where}."
            yield added([*rest, share.negated()]), f"The sign is wrong {where}."

    def _box(self, node: Value) -> str:
        """The name of the box that shows a node: a partial sum is part of the whole one."""
        while node in self.sheet.hidden and self.edges[node]:
            node = self.edges[node][-1].user
        return self.sheet.names[node]


def _factor(number: Interval) -> str:
    text = f"{number.exact + 0.0:.{number.figures}g}"
    return f"({text})" if number.exact < 0 else text
