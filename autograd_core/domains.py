"""Where operations have no answer, and what to tell the user there.

A check is a formula like any other, so it also runs in compiled code. In it, * is "and".
"""

from math import inf

from autograd_core.op import DomainCheck
from autograd_core.primitives import floor

DIVISION = [DomainCheck(lambda a, b: b == 0, "It is a division by zero.", ZeroDivisionError)]
POWER = [
    DomainCheck(
        lambda a, b: (a == 0) * (b < 0) * (b > -inf),
        "Zero to a negative power is a division by zero.",
        ZeroDivisionError,
    ),
    DomainCheck(
        lambda a, b: (a < 0) * (a > -inf) * (floor(b) < b),
        "A negative number has only whole powers.",
    ),
]
POSITIVE = [DomainCheck(lambda x: x <= 0, "It needs a number above 0.")]
LOGARITHM = [
    POSITIVE[0]._replace(advice=f"{POSITIVE[0].advice} For a cross-entropy, use nn.bce(a, y).")
]
NOT_NEGATIVE = [DomainCheck(lambda x: x < 0, "It needs a number that is 0 or more.")]
ABOVE_MINUS_ONE = [DomainCheck(lambda x: x <= -1, "It needs a number above −1.")]
WITHIN_ONE = [DomainCheck(lambda x: abs(x) > 1, "It needs a number from −1 to 1.")]
ANGLE = [DomainCheck(lambda x: abs(x) == inf, "It needs a finite angle.")]
NOT_EMPTY = [DomainCheck(lambda xs: not xs, "It needs at least one value.")]
