"""A physics-informed network solves u″ + u′ + 4u = 0, with u(0) = 1 and u′(0) = 0.

It never sees the solution. Its loss is how far its own derivatives are from the equation.
"""

import numpy as np

import nn
from autograd_core import Value, grad

net = nn.MLP(1, [16, 1], "tanh", init="uniform", seed=0)


def solution(t):
    return 1 + t * t * net([t])  # this form meets both conditions at t = 0, whatever the weights


def residual(x):
    t = Value(x[0])  # a leaf, so that we can differentiate with respect to it
    u = solution(t)
    [du] = grad(u, [t], create_graph=True)
    [ddu] = grad(du, [t], create_graph=True)
    return ddu + du + 4 * u


times = np.linspace(0, 3, 40)
optimizer = nn.Adam(net.parameters(), lr=0.02)
history = nn.fit(
    residual, times, 0 * times, loss=nn.mse, optimizer=optimizer, epochs=10_000, schedule="cosine"
)

t, frequency = np.linspace(0, 3, 101), np.sqrt(4 - 1 / 4)
exact = np.exp(-t / 2) * (np.cos(frequency * t) + np.sin(frequency * t) / (2 * frequency))
error = np.abs(nn.predict(lambda x: solution(x[0]), t) - exact).max()
print(f"{history.engine} engine; the largest error is {error:.1e}")
