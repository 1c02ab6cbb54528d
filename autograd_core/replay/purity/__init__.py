"""Whether a replay can stand in for a function: what it can reach, and what a run of it changes."""

from autograd_core.replay.purity.independence import is_independent
from autograd_core.replay.purity.reach import Reach
from autograd_core.replay.purity.trial import Trial, leave_no_trace, reachable

__all__ = ["Reach", "Trial", "is_independent", "leave_no_trace", "reachable"]
