"""A recurrent network, trained by `fit`: one layer is used again at each step of a sequence.

The target is a moving average, s ← 0.7 s + 0.3 x, so the network has to carry a memory.
"""

import numpy as np

import nn

STEPS = 20


class Recurrent(nn.Module):
    def __init__(self, width):
        self.cell = nn.Layer(1 + width, width, "tanh", seed=0)
        self.readout = nn.Neuron(width, "linear", seed=1)

    def forward(self, sequence):
        state = [0.0] * self.cell.n_out
        for x in sequence:
            state = self.cell([x, *state])
        return self.readout(state)


def examples(n, steps, seed):
    X = np.random.default_rng(seed).uniform(-1, 1, (n, steps))
    return X, X @ (0.3 * 0.7 ** np.arange(steps))[::-1]


model = Recurrent(width=8)
history = nn.fit(
    model,
    *examples(512, STEPS, seed=0),
    loss=nn.mse,
    optimizer=nn.Adam(model.parameters(), lr=0.01),
    epochs=200,
    batch_size=32,
    seed=0,
    validation=examples(128, STEPS, seed=1),
    patience=20,
)

X, y = examples(500, 3 * STEPS, seed=2)  # the same weights serve a sequence of any length
unexplained = np.mean((nn.predict(model, X) - y) ** 2) / np.var(y)
print(f"{history.engine} engine; {1 - unexplained:.1%} of the variance on longer sequences")
