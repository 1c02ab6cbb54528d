"""Changing a model so that Ctrl-C cannot leave it half changed."""

from collections.abc import Callable


def uninterrupted(write: Callable[[], None]) -> None:
    """Call `write`, which must be safe to repeat. If Ctrl-C stops it, finish it, and then stop."""
    try:
        write()
    except KeyboardInterrupt:
        write()
        raise
