"""`check_engine`: from what each test shows, to the one method that is at fault."""

from collections import defaultdict
from collections.abc import Callable
from math import isnan
from typing import Any

from autograd_core.checks.reports import GradientError, figure
from autograd_core.checks.student_code.engine import backward_pass, probes
from autograd_core.checks.student_code.engine.expressions import FORMS, METHODS, Form
from autograd_core.checks.student_code.engine.probes import Probes
from autograd_core.checks.student_code.engine.report import EngineFault, EngineReport, Finding
from autograd_core.checks.student_code.engine.running import Outcome, Runner, methods_of, number_in

# How a method turns down a form.
UNSUPPORTED = AttributeError, TypeError, AssertionError, ValueError, NotImplementedError


def check_engine(cls: Callable[[float], Any]) -> EngineReport:
    """Test a Value class of your own: anything with `cls(number)`, `.data`, `.grad`, `.backward()`.

    A fault raises `GradientError`, which names the method and the slip, with the smallest
    expression that shows it. Operations that the class lacks are listed in `report.missing`.

    >>> from autograd_core import Value
    >>> check_engine(Value).passed
    True
    """
    __tracebackhide__ = True  # pytest then shows the user's line, and not this one
    if not callable(cls):
        raise TypeError(f"check_engine(cls) needs the class itself, not {cls!r:.60}.")
    name, runner = getattr(cls, "__name__", "The class"), Runner(cls)
    if finding := _leaf(runner):
        raise GradientError(EngineReport(name, [finding.blame("__init__")], [], []))
    kind = type(cls(3.0))
    tester = EngineTester(runner, kind)
    with runner.watching(kind):
        tester.run()
    report = EngineReport(name, tester.faults(), tester.right, tester.missing)
    if not report.passed:
        raise GradientError(report)
    if not report.right:
        raise ValueError(f"{name} has no operation to test yet. Begin with __add__ and __mul__.")
    return report


def _leaf(runner: Runner) -> Finding | None:
    outcome = runner.run("x", {"x": 3.0}, repeats=0)
    if outcome.error:
        return Finding("crash", f"fails on 3.0, with {outcome.error!r}", *outcome.lines()[-1:])
    leaf = outcome.nodes["x"]
    if number_in(leaf, "data") != 3:
        return Finding("value", "does not keep its number in .data.")
    if hasattr(leaf, "grad") and (grad := number_in(leaf, "grad")) != 0:
        start = repr(leaf.grad) if isnan(grad) else figure(grad)
        return Finding("seed", f"starts .grad at {start:.40}. It is a sum, so it starts at 0.")
    return None


class EngineTester:
    """Tests the operations that stand alone, then the backward pass, then those built on them."""

    def __init__(self, runner: Runner, cls: type) -> None:
        self.runner, self.methods = runner, methods_of(cls)
        self.missing = [method for method in METHODS if method not in self.methods]
        self.found: dict[str, Finding] = {}
        self.right: list[str] = []
        self.alone: list[tuple[Form, Outcome]] = []
        self.uses: dict[str, set[str]] = {  # __radd__ = __add__ builds on it too
            method: {m for m in self.methods[:i] if getattr(cls, m) is getattr(cls, method)}
            for i, method in enumerate(self.methods)
        }

    def faults(self) -> list[EngineFault]:
        """A line that writes the gradients of several operations says nothing about one."""
        writers = defaultdict(set)
        for form, outcome in self.alone:
            for _, writer in outcome.writes if not self.uses[form.method] else ():
                writers[writer].add(form.method)
        faults = []
        for method, finding in self.found.items():
            twin = self.found.get(method.replace("__r", "__"), finding)
            if twin is not finding and twin.slip == finding.slip:
                continue  # __mul__ and __rmul__ often share their code
            line = finding.line
            is_shared = line and line.method != method and writers[line] - {method}
            if is_shared and finding.slip != "crash":
                finding = finding._replace(line=None)
            faults.append(finding.blame(method))
        return faults

    def run(self) -> None:
        outcomes = {method: found for method in self.methods if (found := self._try(method))}
        for method, used in self.uses.items():
            used.update(*(self.uses.get(other, set()) - {method} for other in list(used)))
        methods = sorted(outcomes, key=lambda method: len(self.uses[method]))
        basic = [method for method in methods if not self.uses[method]]
        for method in methods:
            self._check_values(method, outcomes[method])
        if self._shared(basic):
            return
        basic = [method for method in basic if method not in self.found]
        alone = [outcome for form, outcome in self.alone if form.method in basic]
        fault = backward_pass.wrong_start(alone)
        if signs := backward_pass.signs_of(basic):
            fault = fault or backward_pass.order_by_chance(self.runner, signs[0])
            fault = fault or backward_pass.confuses_equal_nodes(self.runner, signs[0])
        if fault:
            self.found["backward"] = fault
            return
        tests = Probes(self.runner, self.alone)
        for method in basic:
            self._check_slopes(method, tests)
        if self._shared(basic):
            self.right = []
            return
        signs = backward_pass.signs_of(self.right)
        if signs and (fault := backward_pass.wrong_order(self.runner, signs)):
            self.found["backward"], self.right = fault, []
            return
        for method in methods:
            if self.uses[method] and self.found.keys().isdisjoint({method, *self.uses[method]}):
                self._check_slopes(method, tests)

    def _try(self, method: str) -> list[tuple[Form, Outcome]]:
        """Run each form of a method that the class supports, at each of its points."""
        forms = [form for form in FORMS if form.method == method]
        runs = [[self.runner.run(form.on(), point) for point in form.points] for form in forms]
        if all(isinstance(outcome.error, NotImplementedError) for each in runs for outcome in each):
            self.missing.append(method)
            return []
        refused = [
            bool(f.lack) and all(map(_refuses, each)) for f, each in zip(forms, runs, strict=True)
        ]
        found = []
        for form, each, lacks in zip(forms, runs, refused, strict=True):
            if not lacks or all(refused):
                found += [(form, outcome) for outcome in each]
            elif form.lack not in self.missing:
                self.missing.append(form.lack)
        self.uses[method].update(m for _, outcome in found for m in outcome.called - {method})
        return found

    def _check_values(self, method: str, cases: list[tuple[Form, Outcome]]) -> None:
        if not self.found.keys().isdisjoint(self.uses[method]):
            return
        for _, outcome in cases:
            if finding := probes.forward(outcome):
                inside = [line.method for line in outcome.lines() if line.method in self.methods]
                self.found.setdefault([method, *inside][-1], finding)
                return
        self.alone += cases

    def _check_slopes(self, method: str, tests: Probes) -> None:
        if finding := next(tests.findings(method), None):
            self.found[method] = finding
        else:
            self.right.append(method)

    def _shared(self, basic: list[str]) -> bool:
        """Move a slip that every operation has, on one line, to the method with that line."""
        stopped = [m for m in basic if m in self.found and self.found[m].slip == "order"]
        if 2 * len(stopped) > len(basic):  # only an operation with two operands can lose the second
            basic = stopped
        findings = [self.found.get(method) for method in basic]
        kinds = {finding and (finding.slip, finding.line) for finding in findings}
        if len(kinds) != 1 or (finding := findings[0]) is None:
            return False
        if finding.slip == "value" or (finding.line is None and len(basic) == 1):
            return False
        if finding.slip == "order":
            what = "does not go from the root back to the leaves, through every node"
            finding = finding._replace(says=f"{what}:{finding.says.partition(':')[2]}")
        elif finding.slip == "upstream" and (reset := backward_pass.seeds_every_node(self.runner)):
            finding = reset
        for method in basic:
            del self.found[method]
        self.found[finding.line.method if finding.line else "backward"] = finding
        return True


def _refuses(outcome: Outcome) -> bool:
    """Whether the class does not take such operands. An exponent may be taken as a constant."""
    if outcome.error:
        return not outcome.in_backward and isinstance(outcome.error, UNSUPPORTED)
    return outcome.expression == "x ** y" and (isnan(outcome.value) or outcome.grads["y"] == 0)
