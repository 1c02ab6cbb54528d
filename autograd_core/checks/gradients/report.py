"""The report of `gradcheck`."""

from dataclasses import dataclass
from math import inf, isfinite, nan
from typing import NamedTuple

from autograd_core.checks.differences import Status
from autograd_core.checks.reports import fields_of, figure, listed
from autograd_core.support.display import Shown, Table, plural
from autograd_core.value import Value

MAX_ROWS = 12  # in the table; the report holds them all


class InputCheck(NamedTuple):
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
        return fields_of(self)

    @property
    def relative_error(self) -> float:
        if self.autodiff == self.numeric:
            return 0.0
        size = max(abs(self.autodiff), abs(self.numeric))
        return abs(self.autodiff - self.numeric) / (size or nan)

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
        return fields_of(self)


@dataclass(repr=False)
class Report(Shown):
    """The result of `gradcheck`: a row for each input, and the fault if one was found."""

    rows: list[InputCheck]
    fault: Fault | None
    untested: list[str]  # operations that no gradient reached, and that work at no other point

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

    def warning(self) -> str:
        """What the check could not tell, if anything."""
        unclear = (
            f"Unable to tell for {listed(self.unclear, 6)}: rounding, overflow or the edge of the "
            "domain hides the slope. No rule on the way was found wrong. Try another point."
        )
        untested = (
            f"Unable to tell for the rule of {listed(self.untested, 6)}: no gradient reaches it "
            "here, and it could not be tested on its own. Try another point."
        )
        return "\n".join([unclear] * bool(self.unclear) + [untested] * bool(self.untested))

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
            if self.warning():
                notes.append(self.warning())
        if total > MAX_ROWS:
            rank = ["wrong", "unclear", "kink", "ok"].index
            rows = sorted(rows, key=lambda row: (rank(row.status), -row.relative_error))[:MAX_ROWS]
            notes.append(f"These are the worst {MAX_ROWS}; report.rows has all {total}.")
        headers = ["input", "autodiff", "numeric", "relative error", "verdict"]
        return Table(headers, [row.cells() for row in rows], title, "\n".join(notes))
