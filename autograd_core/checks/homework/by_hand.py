"""`check_by_hand`: marking gradients that were worked out on paper."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from autograd_core.checks.homework.labels import Labels
from autograd_core.checks.homework.paper import Edge, Interval, added, paths_from
from autograd_core.checks.reports import GradientError, figure, listed
from autograd_core.graph import topological_order
from autograd_core.support.display import Shown, Table, plural
from autograd_core.support.validation import check_number
from autograd_core.value import Value

ONE = Interval.of(1.0)
MAX_STEPS = 20  # how many unanswered steps, or paths, a hint looks through


@dataclass(repr=False)
class Marking(Shown):
    """The result of `check_by_hand`. Each dict is keyed by the labels as the student wrote them.

    marks      "right", "wrong" or "carried", from the root backwards
    answers    the numbers given
    expected   the true gradients
    hints      a sentence or two for each answer that is not right
    nodes      the Values that the labels stand for
    """

    marks: dict[str, str] = field(default_factory=dict)
    answers: dict[str, float] = field(default_factory=dict)
    expected: dict[str, float] = field(default_factory=dict)
    hints: dict[str, str] = field(default_factory=dict)
    nodes: dict[str, Value] = field(default_factory=dict)

    @property
    def score(self) -> int:
        """How many answers earn their mark: the right ones and the carried ones."""
        return sum(mark != "wrong" for mark in self.marks.values())

    @property
    def passed(self) -> bool:
        return self.score == len(self.marks)

    def table(self) -> Table:
        rows = [
            [label, figure(self.answers[label]), f"{self.expected[label] + 0.0:.4g}", mark]
            for label, mark in self.marks.items()
        ]
        title = f"{self.score} of {plural(len(self.marks), 'mark')}."
        note = "\n".join(f"{label}: {hint}" for label, hint in self.hints.items())
        return Table(["gradient of", "your answer", "expected", "mark"], rows, title, note)


def check_by_hand(root: Value, answers: Mapping[str, float]) -> Marking:
    """Mark gradients worked out by hand: `answers` maps labels to ∂root/∂label, to three figures.

    An answer that follows correctly from a wrong one is "carried", so one slip costs one mark.
    If any is "wrong", this raises `GradientError`, with hints. No `.grad` is read or changed.

    >>> x = Value(3.0, label="x")
    >>> h = (x * x).named("h")
    >>> check_by_hand(h / 7, {"h": 0.143, "x": 0.857}).marks
    {'h': 'right', 'x': 'right'}
    """
    __tracebackhide__ = True  # pytest then shows the user's line, and not this one
    if not isinstance(root, Value):
        raise TypeError(f"check_by_hand(root, answers) needs a Value first, not {root!r:.60}.")
    if not isinstance(answers, Mapping):
        raise TypeError(f"answers is a dict, such as {{'w': 0.25}}, not {answers!r:.60}.")
    if not answers:
        raise ValueError("answers is empty. Give at least one gradient, such as {'w': 0.25}.")
    order = topological_order(root)
    report = BackwardPass(order, _read(Labels(order), answers)).mark()
    if not report.passed:
        raise GradientError(report)
    return report


def _read(labels: Labels, answers: Mapping[str, float]) -> dict[Value, tuple[str, float]]:
    found: dict[Value, tuple[str, float]] = {}
    for label, answer in answers.items():
        node = labels.find(label)
        if node in found:
            raise ValueError(f"{found[node][0]!r} and {label!r} are both answers for {node.label}.")
        found[node] = label, check_number(f"The answer for {label!r}", answer)
        if math.isnan(found[node][1]):
            raise ValueError(f"The answer for {label!r} is NaN. To skip it, leave it out.")
    return found


class BackwardPass:
    """A student's backward pass, followed from the root beside the true one."""

    def __init__(self, order: list[Value], answers: dict[Value, tuple[str, float]]) -> None:
        self.order, self.answers, self.root = order, answers, order[-1]
        self.paths = paths_from(order)
        self.true: dict[Value, Interval] = {}
        self.theirs: dict[Value, Interval] = {}  # what the student has, or would have, at each node
        self.slip: dict[Value, str] = {}  # the wrong answer that has spoilt a node

    def mark(self) -> Marking:
        report = Marking()
        for node in reversed(self.order):
            true = self.true[node] = self._gradient(node, self.true)
            follows = self.theirs[node] = self._gradient(node, self.theirs)
            slip = next((self.slip[p.user] for p in self.paths[node] if p.user in self.slip), None)
            if node in self.answers:
                label, answer = self.answers[node]
                if math.isnan(true.exact):
                    raise ValueError(f"The gradient of {label!r} is NaN, so it cannot be marked.")
                if true.holds(answer) or (follows.holds(answer) and slip is None):
                    mark, slip = "right", None
                elif follows.holds(answer):
                    mark = "carried"
                    report.hints[label] = f"This follows correctly from your answer for {slip}."
                else:
                    mark, slip = "wrong", label
                    report.hints[label] = self._hint(node, answer)
                self.theirs[node] = (
                    Interval.behind(answer) if slip else Interval.of(answer, [true.exact])
                )
                report.marks[label], report.answers[label] = mark, answer
                report.expected[label], report.nodes[label] = true.exact, node
            if slip is not None:
                self.slip[node] = slip
        return report

    def _gradient(self, node: Value, known: dict[Value, Interval]) -> Interval:
        if node is self.root:
            return ONE
        return added([Interval.of(0.0), *(known[p.user].times(p.slope) for p in self.paths[node])])

    def _hint(self, node: Value, answer: float) -> str:
        if node is self.root:
            return "The backward pass starts from 1: the slope of anything with respect to itself."
        if not self.paths[node]:
            return "No gradient gets here: every local slope that leads on from it is 0."
        found = (hint for result, hint in self._slips(node) if result.holds(answer))
        general = "Multiply the upstream gradient by the local slope, and add over the paths."
        terms = [
            f"{_factor(self.theirs[p.user])} × {_factor(p.slope)}" for p in self.paths[node][:5]
        ]
        working = " + ".join(terms[:4] + ["…"] * (len(terms) > 4))
        return f"{next(found, general)} Upstream × local is {working}."

    def _slips(self, node: Value) -> Iterator[tuple[Interval, str]]:
        """What each of the usual slips would have given, with the hint for it."""
        minus = Interval.of(-1.0)
        for gradient in (self.theirs[node], self.true[node]):
            yield gradient.times(minus), "The sign is wrong."
        so_far = ONE  # the local slopes of steps that the student did not write down
        for _ in range(MAX_STEPS):
            paths = self.paths[node]
            for result, hint in self._slips_at(node, paths):
                yield result.times(so_far), hint
            if len(paths) != 1 or paths[0].user in self.answers or paths[0].user is self.root:
                return
            node, so_far = paths[0].user, so_far.times(paths[0].slope)

    def _slips_at(self, node: Value, paths: list[Edge]) -> Iterator[tuple[Interval, str]]:
        shares = [self.theirs[p.user].times(p.slope) for p in paths]
        users = listed(list(dict.fromkeys(_called(p.user) for p in paths)), 4)
        forgot = f"You forgot the upstream gradient: multiply the local slope by that of {users}."
        if len(paths) == 1:
            yield paths[0].slope, forgot
            yield self.theirs[paths[0].user], f"You forgot the local slope of {users}."
            return
        missed = (
            f"You forgot {'the second' if len(paths) == 2 else 'a'} path: {_called(node)} is used "
            f"{len(paths)} times (in {users}), and the gradients of all paths add up."
        )
        rests = [shares[:k] + shares[k + 1 :] for k in range(min(len(paths), MAX_STEPS))]
        for share, rest in zip(shares, rests, strict=False):
            yield share, missed
            yield added(rest), missed
        yield added([p.slope for p in paths]), forgot
        for path, share, rest in zip(paths, shares, rests, strict=False):
            where = f"on the path through {_called(path.user)}"
            yield added([*rest, path.slope]), f"You forgot the upstream gradient {where}."
            yield added([*rest, share.times(Interval.of(-1.0))]), f"The sign is wrong {where}."


def _called(node: Value) -> str:
    return node.label or f"the {node.op} node"


def _factor(interval: Interval) -> str:
    return f"({interval.exact:.3g})" if interval.exact < 0 else f"{interval.exact + 0.0:.3g}"
