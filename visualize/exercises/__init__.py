"""The course's exercises check themselves: `check("2.1", my_answer)`."""

from visualize.exercises import basics, training  # noqa: F401 (they fill the register)
from visualize.exercises.marking import Verdict, check

__all__ = ["Verdict", "check"]
