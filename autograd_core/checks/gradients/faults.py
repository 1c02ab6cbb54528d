"""Finding the cause when autodiff and the numeric slope disagree."""

from contextlib import suppress
from math import inf, isclose, isfinite, isnan

from autograd_core.checks.cancellation import uncancelled_gradients
from autograd_core.checks.differences import DOMAIN_ERRORS, Comparison
from autograd_core.checks.gradients.function import FunctionAtPoint
from autograd_core.checks.gradients.messages import operand_names, rule_fault, written
from autograd_core.checks.gradients.report import Fault
from autograd_core.checks.gradients.rules import Rule
from autograd_core.checks.reports import figure
from autograd_core.derivatives import grad
from autograd_core.graph import local_slopes, topological_order
from autograd_core.value import Value

_CUT = (
    "The graph is cut: {what} moves with {name}, but is a constant to autodiff. "
    "Look for .data, .detach() or Value(…) on the way there, and use the Value itself."
)


class FaultFinder:
    """Looks for faults in one graph, and tests no rule twice."""

    def __init__(self, function: FunctionAtPoint) -> None:
        self.function = function
        self.tested: set[tuple[Value, int]] = set()
        self.kinks: dict[Value, tuple[Rule, int]] = {}

    def _after(self, i: int) -> dict[Value, None]:
        """Input i and all that is computed from it, in topological order."""
        found = dict.fromkeys([self.function.inputs[i]])
        for node in self.function.order:
            if not found.keys().isdisjoint(node.parents):
                found[node] = None
        return found

    def judge(self, i: int) -> tuple[Comparison, Fault | None]:
        """The verdict on input i. A mismatch stands only if a cause is found for it.

        Where rounding hides the slope of the whole, the rules can still be tested one by one.
        """
        curve, autodiff = self.function.curve(i), self.function.autodiff(i)
        result = curve.compare(autodiff)
        if result.status != "ok" and (fault := self._wrong_rule(i)):
            return result, fault
        if result.status != "ok" and 0 < abs(autodiff) < self._cancellation(i) < inf:
            zero = curve.compare(0.0)  # paths that cancel leave 1e-17 in place of 0
            result = zero if zero.status == "ok" else result
        result = curve.recheck(autodiff, result)
        if result.status == "wrong":
            if fault := self._other_cause(i, result):
                return result, fault
            return result._replace(status="kink" if result.sides else "unclear"), None
        if self.function.inputs[i] not in self.function.gradients:  # a cut can lose a tiny slope
            fault = self._cut(i)
            return result, fault if fault and "cut" in fault.slips else None
        return result, None

    def _wrong_rule(self, i: int) -> Fault | None:
        """The first operation after input i whose own rule is wrong."""
        after = self._after(i)
        for node in after:
            places = [k for k, v in enumerate(node.parents) if v in after]
            places = [k for k in places if (node, k) not in self.tested]
            if node.op is None or not places:
                continue
            if node.data != node.out and not isnan(node.out):
                what = f"the .data that was written to {node.label or 'a result'}"
                return Fault(
                    _CUT.format(what=what, name=self.function.names[i]), ("cut",), node=node
                )
            rule = Rule(node, node.op)
            for k in places:
                self.tested.add((node, k))
                evidence, result = rule.check(k)
                if result.status == "wrong":
                    return rule_fault(node, rule, evidence, result, [k])
                if result.status == "kink":
                    self.kinks[node] = rule, k
        return None

    def _other_cause(self, i: int, result: Comparison) -> Fault | None:
        """Why input i's gradient is wrong although every rule is right. None if no cause shows."""
        function, name = self.function, self.function.names[i]
        autodiff = function.autodiff(i)
        if abs(autodiff - result.numeric) < self._cancellation(i) < inf:
            return None
        if fault := self._cut(i):
            return fault
        kinks = {node: self.kinks[node] for node in self._after(i) if node in self.kinks}
        for node, (rule, k) in kinks.items():
            evidence, together = rule.check_tie(k)
            if together.status == "wrong":
                return rule_fault(node, rule, evidence, together, rule.tied(k))
        if result.sides:  # at a kink, right rules may add up to a slope beyond either side's
            return None
        if not isfinite(autodiff):
            text = (
                f"Every rule is right, but the chain rule for {name} meets inf or NaN on the way."
            )
            return Fault(f"{text} Rewrite f so that no part of it overflows.", ("overflow",))
        if kinks and self._right_just_beside(i, result):
            node, (rule, _) = next(iter(kinks.items()))
            text = (
                f"f is smooth here, but is built on {written(node)}, which is exactly at a "
                "kink or a jump. The slope that autodiff takes there does not add up to f's. "
                "Write f without it, or check at another point."
            )
            return Fault(text, ("kink",), rule.op.name, node)
        [chained] = grad(function.root, [function.inputs[i]])
        if not isclose(chained, autodiff, rel_tol=1e-6, abs_tol=result.error):
            text = f"Every rule is right, and the chain rule gives {figure(chained)} for {name}."
            return Fault(f"{text} The fault is in the backward pass.", ("backward",))
        return None

    def _cancellation(self, i: int) -> float:
        """How far rounding can move autodiff's own answer, where large paths cancel."""
        sizes = uncancelled_gradients(self.function.root, list(self._after(i)))
        return 1e-14 * sizes[self.function.inputs[i]]

    def _right_just_beside(self, i: int, result: Comparison) -> bool:
        """Whether autodiff comes close to the numeric slope once input i has moved a little."""
        x, gap = self.function.point[i], abs(self.function.autodiff(i) - result.numeric)
        for step in _steps(x)[:2]:
            with suppress(*DOMAIN_ERRORS):
                inputs, root = self.function.run({i: x + step})
                [beside] = grad(root, [inputs[i]])
                if abs(beside - result.numeric) < result.error + gap / 1000:
                    return True
        return False

    def _cut(self, i: int) -> Fault | None:
        """Run f a little way off, and look for a constant that has moved."""
        function, name = self.function, self.function.names[i]
        x, after, reshaped = function.point[i], self._after(i), []
        for step in _steps(x):
            try:
                order = topological_order(function.run({i: x + step}).root)
            except DOMAIN_ERRORS:
                continue
            if stale := next((v for v in order if v.op and v in after), None):
                text = (
                    f"{stale.label or 'A Value that f uses'} was computed from {name} before f "
                    f"was called, so it does not follow {name}. Compute it inside f."
                )
                return Fault(text, ("stale",), node=stale)
            reshaped.append(_shape(order) != _shape(function.order))
            if not reshaped[-1] and (moved := self._moved_constant(order, after)):
                return Fault(_CUT.format(what=moved[0], name=name), ("cut",), node=moved[1])
        if len(reshaped) > 1 and all(reshaped):
            text = (
                f"f takes another branch as soon as {name} moves from {figure(x)}, and autodiff "
                "sees only the branch that ran. Give that branch the same slope as its neighbours."
            )
            return Fault(text, ("branch",))
        return None

    def _moved_constant(
        self, order: list[Value], after: dict[Value, None]
    ) -> tuple[str, Value] | None:
        """Of the constants that differ in `order`, the one nearest the result, and its user."""
        root = self.function.root
        if root.op is None and root not in after and root.data != order[-1].data:
            return "the result", root
        mine, theirs = ([v for v in nodes if v.op] for nodes in (self.function.order, order))
        live = {root}  # a constant that only feeds a comparison, say, loses no gradient
        for node, twin in zip(reversed(mine), reversed(theirs), strict=True):
            if node not in live:
                continue
            slots = zip(node.parents, node.args, twin.args, local_slopes(node), strict=True)
            for k, (v, x, moved, slope) in enumerate(slots):
                constant = v is None or (v.op is None and v not in after)
                if slope and constant and 0 < abs(moved - x) < inf:
                    return f"{operand_names(node)[k]} = {figure(x)} in {written(node)}", node
                if slope and v is not None:
                    live.add(v)
        return None


def _steps(x: float) -> list[float]:
    near, far = 1e-6 * abs(x) or 1e-6, 1e-3 * max(1.0, abs(x))
    return [near, -near, far, -far]


def _shape(order: list[Value]) -> list[tuple[str, int]]:
    return [(node.op.name, len(node.args)) for node in order if node.op]
