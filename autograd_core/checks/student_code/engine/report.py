"""The report of `check_engine`."""

from dataclasses import dataclass
from typing import NamedTuple

from autograd_core.checks.reports import fields_of
from autograd_core.checks.student_code.engine.running import SourceLine
from autograd_core.support.display import Shown, Table, plural


class EngineFault(NamedTuple):
    """A slip, the method that has it, and the smallest expression that shows it, in `text`."""

    method: str
    slip: str
    text: str

    def __repr__(self) -> str:
        return fields_of(self)


class Finding(NamedTuple):
    """A slip that shows in an operation. Its cause may be in code that all operations share."""

    slip: str
    says: str  # a sentence without its subject
    line: SourceLine | None = None

    def blame(self, method: str) -> EngineFault:
        where = f"\n  {self.line}" if self.line else ""
        return EngineFault(method, self.slip, f"`{method}` {self.says}{where}")


@dataclass(repr=False)
class EngineReport(Shown):
    """The result of `check_engine`.

    faults    one for each method with a slip of its own
    right     the methods that passed every test
    missing   the operations that the class lacks, which is no fault
    """

    name: str
    faults: list[EngineFault]
    right: list[str]
    missing: list[str]

    @property
    def passed(self) -> bool:
        return not self.faults

    def table(self) -> Table:
        rows = [[fault.method, fault.slip] for fault in self.faults]
        rows += [[method, "right"] for method in self.right]
        notes = [fault.text for fault in self.faults]
        if self.faults:
            title = f"{self.name} has {plural(len(self.faults), 'fault')}."
            notes.append("Whatever builds on a faulty method is tested once that is fixed.")
        else:
            title = f"{self.name} is right in {plural(len(self.right), 'operation')}."
            notes += [f"It does not have: {', '.join(self.missing)}."] * bool(self.missing)
        return Table(["method", "verdict"], rows, title, "\n".join(notes))
