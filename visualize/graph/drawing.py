"""Pictures of a computational graph."""

from typing import Any

from autograd_core import Value
from autograd_core.support.validation import check_choice
from visualize.graph.fitting import Focus, fit
from visualize.graph.painting import VIEWS
from visualize.picture import Picture


def draw(
    root: Value,
    view: str = "backward",
    *,
    level: str = "auto",
    focus: Focus = None,
    marks: Any = None,
) -> Picture:
    """A picture of how `root` was computed. It runs its own backward pass, and changes no `.grad`.

    view    "forward" shows values; "backward" adds gradients; "worksheet" leaves blanks for them
    level   one box for each "op", "neuron" or "layer"; "auto" takes the most detail that fits
    focus   a Neuron to open, or a Value (or its label) to look at closely
    marks   a report from `check_by_hand`, for the marked copy of a worksheet

    >>> x = Value(3.0, label="x")
    >>> draw((x * x).named("y"))
    Backward view of y
      x; 3; grad 6; = 3 + 3
      y = x · x; 9; grad 1
    """
    view = check_choice("view", view, VIEWS)
    report = getattr(marks, "report", marks)  # the GradientError serves as well as its report
    if marks is not None:
        if not all(hasattr(report, part) for part in ("marks", "answers", "hints", "nodes")):
            raise TypeError(f"marks is a report from check_by_hand, not {marks!r:.60}.")
        if view == "forward":
            raise ValueError("marks are for gradients, and the forward view shows none.")
    return fit(root, level, focus, report).picture(view)
