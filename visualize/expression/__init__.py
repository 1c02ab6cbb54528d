"""Typed mathematics, turned into a graph of Values. The text is never run as Python.

>>> from autograd_core import Value
>>> x = Value(3.0)
>>> evaluate("x^2 − ln(1)", {"x": x}).data
9.0
"""

from visualize.expression.evaluation import evaluate
from visualize.expression.reading import (
    DEEPEST,
    LONGEST,
    ExpressionError,
    functions,
    plain,
    read_values,
)

__all__ = ["DEEPEST", "LONGEST", "ExpressionError", "evaluate", "functions", "plain", "read_values"]
