"""What the checks' reports share: the error that carries one, and ways to write it."""

import traceback
from typing import Any

from autograd_core.support.console import for_console


class GradientError(AssertionError):
    """A gradient is wrong. `.report` is what the check would have returned."""

    def __init__(self, report: Any) -> None:
        super().__init__(report)
        self.report = report

    def _render_traceback_(self) -> list[str]:
        """What IPython shows: the user's own line, and the table."""
        caller = traceback.extract_tb(self.__traceback__)[-2:-1]
        return [
            *(line.rstrip() for line in traceback.format_list(caller)),
            f"GradientError: {self}",
        ]


def fields_of(record: Any) -> str:
    """A named tuple's usual text, which holds labels, as the console can print it."""
    fields = ", ".join(f"{name}={field!r}" for name, field in record._asdict().items())
    return for_console(f"{type(record).__name__}({fields})")


def figure(x: float) -> str:
    return f"{x + 0.0:.6g}"  # adding 0 turns −0 into 0


def listed(names: list[str], limit: int) -> str:
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
