"""Find the damping c and the stiffness k in x″ + c x′ + k x = 0, from measurements of x.

The gradient goes back through every step of a Runge-Kutta solver.
"""

import numpy as np

import nn
from autograd_core import Value, gradcheck

STEPS = 50


class Oscillator(nn.Module):
    def __init__(self):
        self.c, self.k = Value(1.0, label="c"), Value(2.0, label="k")

    def rate(self, state):
        x, v = state
        return np.array([v, -self.c * v - self.k * x])

    def forward(self, row):
        """Where the mass is at time t = row[0], if it was let go from x = 1 at time 0."""
        state, h = np.array([1.0, 0.0]), row[0] / STEPS
        for _ in range(STEPS):
            k1 = self.rate(state)
            k2 = self.rate(state + h / 2 * k1)
            k3 = self.rate(state + h / 2 * k2)
            k4 = self.rate(state + h * k3)
            state = state + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        return state[0]


def exact(t, c, k):
    frequency = np.sqrt(k - c**2 / 4)
    return np.exp(-c * t / 2) * (np.cos(frequency * t) + c / 2 * np.sin(frequency * t) / frequency)


t = np.linspace(0.1, 4, 40)
measured = exact(t, c=0.4, k=4.0)

model = Oscillator()
gradcheck(lambda: nn.mse(model([t[9]]), measured[9]), params=model.parameters())
optimizer = nn.Adam(model.parameters(), lr=0.05)
history = nn.fit(model, t, measured, loss=nn.mse, optimizer=optimizer, epochs=2000, grad_tol=1e-9)

print(f"c = {model.c:.4f}, k = {model.k:.4f}")
