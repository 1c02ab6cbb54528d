"""Pausing Python's search for cycles of garbage. Graphs have none, and the search is slow."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def gc_paused() -> Iterator[None]:
    """For work that makes many lasting objects. Only whoever began the pause ends it."""
    if not gc.isenabled():
        yield
        return
    try:
        gc.disable()
        yield
    finally:
        gc.enable()
