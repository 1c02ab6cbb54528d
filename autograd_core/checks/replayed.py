"""Measuring the slopes of a large function on a replay of its graph, which is far quicker.

A replay can only confirm a slope. Whatever it does not confirm is measured on f itself.
"""

import math

import numpy as np

from autograd_core.checks.differences import OUTSIDE, Comparison
from autograd_core.checks.subject import Subject
from autograd_core.replay import RecordError, Tape
from autograd_core.replay.recording import Recording


def confirmed(subject: Subject) -> dict[int, Comparison]:
    """The inputs whose gradient finite differences on the replay bear out."""
    try:
        tape = Tape(Recording(subject.f, subject.at, varied=subject.params))
    except RecordError:  # f reads .data, branches or has operations of its own
        return {}
    point = np.array([subject.point])
    if not _follows_f(tape, subject):
        return {}

    def moved(i: int, to: float) -> float:
        row = point.copy()
        row[0, i] = to
        return float(tape.rows(row)[0, 0])

    found = {
        i: subject.curve(i, moved).compare(subject.autodiff(i))
        for i, leaf in enumerate(subject.inputs)
        if leaf in subject.gradients
    }
    return {i: result for i, result in found.items() if result.status == "ok"}


def _follows_f(tape: Tape, subject: Subject) -> bool:
    """Whether the two still agree once every input has moved. If the graph is cut, they do not."""
    point = np.array(subject.point)
    nearby = point + 1e-3 * np.where(point, point, 1) * np.cos(np.arange(len(point)))
    try:
        own = subject.run(dict(enumerate(nearby.tolist()))).root.data
    except OUTSIDE:
        return False
    return math.isclose(own, tape.rows(nearby[None])[0, 0], rel_tol=1e-12)
