"""Record a graph once, and replay it over many rows. None of this is needed to learn autodiff.

reach, state, purity   find what the user's function can get at, and see that it is pure
watching               run it, and refuse what a replay would get wrong
recording              the graph, as arrays
lowering, program      find the matrix products, and schedule the rest as a list of instructions
symbols, elementary    trace the table's formulas down to machine arithmetic
native, loops, products   turn those traces into vector loops, with LLVM
kernel, machine        the cached Numba kernel that runs the instructions, and its memory
tape                   what users see
"""

from autograd_core.replay.tape import Tape, record
from autograd_core.replay.watching import RecordError

__all__ = ["RecordError", "Tape", "record"]
