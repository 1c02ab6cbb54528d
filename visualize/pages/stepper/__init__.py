"""A graph's forward and backward pass, one step at a time."""

from autograd_core import Value
from visualize.graph.fitting import Focus, fit
from visualize.pages.stepper.playing import Steps

__all__ = ["Steps", "steps"]


def steps(root: Value, *, level: str = "auto", focus: Focus = None) -> Steps:
    """The picture that `draw` makes, built up: forward a node at a time, then back along each edge.

    >>> x = Value(3.0, label="x")
    >>> steps((x * x).named("y"))
    1. The forward pass starts from x = 3.
    2. y = x · x = 3 · 3 = 9.
    3. The backward pass starts at y, whose slope with respect to itself is 1.
    4. From y back to x, the local slope is x = 3, so x gets 1 × 3 = 3, one of its 2 shares.
    5. From y back to x, the local slope is x = 3, so x gets 1 × 3 = 3, and its gradient is
       3 + 3 = 6.
    6. The backward pass is done: grad x = 6.
    """
    return Steps(fit(root, level, focus))
