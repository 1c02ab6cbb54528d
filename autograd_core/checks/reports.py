"""What the checks hand back, and how it is shown."""

from __future__ import annotations

import traceback
from dataclasses import dataclass, field
from math import inf, isfinite, nan
from typing import Any, NamedTuple

from autograd_core.checks.differences import Status
from autograd_core.support.console import for_console
from autograd_core.support.display import Shown, Table, plural
from autograd_core.value import Value

MAX_ROWS = 12  # in the table of a gradcheck; the report holds them all


class GradientError(AssertionError):
    """A gradient is wrong. `.report` is what the check would have returned."""

    def __init__(self, report: Any) -> None:
        super().__init__(report)
        self.report = report

    def _render_traceback_(self) -> list[str]:
        """What IPython shows: the user's own line, and the table."""
        caller = traceback.extract_tb(self.__traceback__)[-2:-1]
        return [
            *(line.rstrip() for line in traceback.format_list(caller)),
            f"GradientError: {self}",
        ]


def _fields(record: Any) -> str:
    """A named tuple's usual text, which holds labels, as the console can print it."""
    fields = ", ".join(f"{name}={field!r}" for name, field in record._asdict().items())
    return for_console(f"{type(record).__name__}({fields})")


class Row(NamedTuple):
    """The check of one input.

    error   how far `numeric` may be from the true slope
    sides   the slopes to the left and to the right, at a kink; NaN outside the domain
    """

    input: str
    at: float
    autodiff: float
    status: Status
    numeric: float
    error: float
    sides: tuple[float, float] | None

    def __repr__(self) -> str:
        return _fields(self)

    @property
    def relative_error(self) -> float:
        if self.autodiff == self.numeric:
            return 0.0
        return abs(self.autodiff - self.numeric) / (
            max(abs(self.autodiff), abs(self.numeric)) or nan
        )

    def cells(self) -> list[str]:
        numeric, gap = figure(self.numeric), self.relative_error
        if self.sides:
            sides = zip(self.sides, ("left", "right"), strict=True)
            numeric, gap = ", ".join(f"{figure(s)} {name}" for s, name in sides if s == s), nan
        elif self.status == "unclear" or self.error > abs(self.numeric) > 0:
            numeric = f"{self.numeric:.3g} ± {self.error:.1g}" if self.error < inf else "unknown"
            gap = gap if self.status == "wrong" else nan
        relative = f"{gap:.1e}" if isfinite(gap) and gap else "" if gap else "0"
        return [self.input, figure(self.autodiff), numeric, relative, self.status]


class Fault(NamedTuple):
    """The cause of a wrong gradient. `inputs`, `given` and `right` describe a wrong rule."""

    text: str
    slips: tuple[str, ...]
    op: str | None = None
    node: Value | None = None
    inputs: tuple[float, ...] = ()
    given: float = nan
    right: float = nan

    def __repr__(self) -> str:
        return _fields(self)


@dataclass(repr=False)
class Report(Shown):
    """The result of `gradcheck`: a row for each input, and the fault if one was found."""

    rows: list[Row]
    fault: Fault | None

    @property
    def passed(self) -> bool:
        return self.fault is None

    @property
    def op(self) -> str | None:
        """The name of the faulty operation."""
        return self.fault.op if self.fault else None

    @property
    def slips(self) -> tuple[str, ...]:
        """The known slips that account for the fault, such as "sign"."""
        return self.fault.slips if self.fault else ()

    @property
    def kinks(self) -> list[str]:
        """The inputs at which f has a kink."""
        return self._with("kink")

    @property
    def unclear(self) -> list[str]:
        """The inputs whose slope could not be measured well enough to tell."""
        return self._with("unclear")

    def _with(self, status: Status) -> list[str]:
        return [row.input for row in self.rows if row.status == status]

    def doubt(self) -> str:
        return (
            f"Unable to tell for {listed(self.unclear, 6)}: rounding, overflow or the edge of the "
            "domain hides the slope. No rule on the way was found wrong. Try another point."
        )

    def table(self) -> Table:
        rows, total = self.rows, len(self.rows)
        notes = [self.fault.text] if self.fault else []
        if self.fault:
            wrong = len(self._with("wrong"))
            title = f"The gradient is wrong for {wrong:,} of {plural(total, 'input')}."
            title = title if wrong else "There is a fault, though the slopes of f hide it here."
        else:
            right = len(self._with("ok"))
            title = f"The gradient is right for {right:,} of {plural(total, 'input')}."
            if self.kinks:
                notes.append(
                    f"f has a kink at {listed(self.kinks, 6)}: no one slope is right there."
                )
            if self.unclear:
                notes.append(self.doubt())
        if total > MAX_ROWS:
            rank = ["wrong", "unclear", "kink", "ok"].index
            rows = sorted(rows, key=lambda row: (rank(row.status), -row.relative_error))[:MAX_ROWS]
            notes.append(f"These are the worst {MAX_ROWS}; report.rows has all {total}.")
        headers = ["input", "autodiff", "numeric", "relative error", "verdict"]
        return Table(headers, [row.cells() for row in rows], title, "\n".join(notes))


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


def figure(x: float) -> str:
    return f"{x + 0.0:.6g}"  # adding 0 turns −0 into 0


def listed(names: list[str], most: int) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
