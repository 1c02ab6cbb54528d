"""The mean gradient of a recorded function over many rows, for the Values that it closes over."""

from __future__ import annotations

import numpy as np

from autograd_core.replay.jit import kernel
from autograd_core.replay.jit.loops import Update
from autograd_core.replay.jit.machine import Machines, aligned, width_for
from autograd_core.replay.program import Program
from autograd_core.replay.recording import Floats, Ints, Recording


class MeanGradient:
    """One step of descent whose rule moves nothing. `wrt` are numbers of captured nodes."""

    def __init__(self, recording: Recording, wrt: Ints) -> None:
        self._recording, self._wrt = recording, wrt
        self._machines = Machines(Program(recording, trained=wrt))
        self._stay = Update(lambda p, g, state, factors: (p * 1.0,), 0, 0)

    def __call__(self, rows: Floats) -> tuple[float, Floats] | None:
        """The mean value and gradient, or None if the eager engine must find them."""
        program, nodes = self._machines.program, self._recording.nodes
        weights, machine = program.weights, self._machines.take(width_for(program, len(rows)))
        table = aligned(4, weights.length)
        table[0] = weights.read(self._recording)
        table[0, weights.home] = [nodes[i].data for i in self._wrt.tolist()]
        progress, cost, epochs = np.zeros(3, np.int64), np.zeros(12), np.zeros((1, 4))
        data = np.require(rows, np.float64, ["C", "W"]), np.zeros((0, 0), np.int64)
        plan = np.array([len(rows), 1, machine.blocks_per_pause, weights.n_trained])
        rule = self._stay.address, np.zeros((1, 0)), np.array(self._stay.numbers)
        outcome = kernel.PAUSED
        while outcome == kernel.PAUSED and not progress[kernel.STEP]:
            outcome = kernel.descend(
                machine.parts, table, progress, cost, *data, plan, weights.copies, *rule, epochs
            )
        self._machines.give_back(machine)
        gradient = table[3, weights.home]
        sound = outcome == kernel.PAUSED and np.isfinite(gradient).all()
        return (float(epochs[0, 0]), gradient) if sound else None
