"""How far rounding can move a gradient whose paths cancel, as those of x·0.1 − x/10 do."""

from autograd_core.backward import chain_rule, local_slopes
from autograd_core.value import Value


def uncancelled_gradients(root: Value, order: list[Value]) -> dict[Value, float]:
    """What each gradient would be if every slope were positive. Rounding is a part of that."""
    return chain_rule(root, order, lambda node: [abs(slope) for slope in local_slopes(node)])
