"""Where the weights lie in memory: each block's matrix in one piece, the trained ones first."""

from __future__ import annotations

from operator import attrgetter

import numpy as np

from autograd_core.replay.jit.native import LANES
from autograd_core.replay.recording import CAPTURED, Floats, Ints, Recording


class Weights:
    """A matrix of weights that are trained and used nowhere else is updated where it lies.

    Any other is a copy: the kernel refreshes it before each step, and adds its gradient back after.

    home      the place of each trained weight, in the order in which they were given
    copies    pairs (the place of a copy, the home of its weight)
    """

    def __init__(self, n_nodes: int, trained: Ints) -> None:
        self.n_trained = -(-len(trained) // LANES) * LANES
        self.length = self.n_trained
        self.home = np.full(len(trained), -1)
        self._number = np.full(n_nodes + 1, -1)  # of a node among the trained ones
        self._number[trained] = np.arange(len(trained))
        self._placed: dict[bytes, int] = {}
        self._housed = 0
        self._copied: list[Ints] = [np.zeros(0, np.int64)]

    def trains(self, nodes: Ints) -> bool:
        return bool((self._number[nodes] >= 0).any())

    def place(self, nodes: Ints) -> int:
        """The start of a stretch of memory that holds these nodes' numbers."""
        key, numbers = nodes.tobytes(), self._number[nodes]
        if key in self._placed:
            return self._placed[key]
        free = (numbers >= 0).all() and (self.home[numbers] < 0).all()
        if free and (np.diff(np.sort(numbers)) > 0).all():
            self._placed[key] = self._housed
            self._house(numbers)
        else:
            self._placed[key] = self.length
            self._copied.append(nodes)
            self.length += len(nodes)
        return self._placed[key]

    def _house(self, numbers: Ints) -> None:
        self.home[numbers] = self._housed + np.arange(len(numbers))
        self._housed += len(numbers)

    def finish(self, kinds: Ints, numbers: dict[int, float]) -> None:
        self._house(np.flatnonzero(self.home < 0))
        nodes = np.concatenate(self._copied)
        places = self.n_trained + np.arange(len(nodes))
        self.length = (self.length // LANES | 1) * LANES + 2 * LANES
        trained, held = self._number[nodes] >= 0, kinds[nodes] == CAPTURED
        self.copies = np.column_stack([places[trained], self.home[self._number[nodes[trained]]]])
        self._held, self._held_places = nodes[held].tolist(), places[held]
        self._numbers = np.zeros(self.length)
        self._numbers[places[~held]] = [numbers[node] for node in nodes[~held].tolist()]
        self.is_fixed = not self._held
        del self._placed, self._copied, self._number

    def read(self, recording: Recording) -> Floats:
        """The copies, as the Values stand now. The homes of the trained weights are left at 0."""
        found = self._numbers.copy()
        if self._held:  # a recording that this replay is part of must see that numbers are read
            recording.nodes[self._held[0]].data  # noqa: B018
        values = map(recording.nodes.__getitem__, self._held)
        found[self._held_places] = list(map(attrgetter("_data"), values))
        return found
