"""What a workload is, and the data, graphs and models that several of them use."""

import io
from collections.abc import Callable
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import autograd_core as ac
import nn
from autograd_core import Value


class Workload(NamedTuple):
    name: str  # with {} for the size
    size: int
    prepare: Callable  # takes a size, sets the job up, and returns it ready to run
    power: int = 1  # the job itself grows as the size to this power


def job(f, *arguments, **settings):
    return lambda: f(*arguments, **settings)


def shown(f, *arguments, **settings):
    """The call, and then what a notebook does to show its result."""

    def run():
        found = f(*arguments, **settings)
        if plt.get_fignums():
            plt.gcf().savefig(io.BytesIO(), format="png", bbox_inches="tight")
            plt.close("all")
        else:
            repr(found)
            for method in ("_repr_html_", "_repr_latex_", "_repr_png_"):
                getattr(found, method, str)()

    return run


def points(n, columns=2, classes=2):
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, columns))
    return X, (np.sin(X @ rng.normal(size=(columns, classes)))).argmax(axis=1)


def frame(n, columns=10):
    """The same as a DataFrame and a Series, with the rows shuffled as a split leaves them."""
    X, y = points(n, columns)
    index = np.random.default_rng(0).permutation(n)
    return pd.DataFrame(X, index).add_prefix("x"), pd.Series(y, index, name="y")


def digits(n, side=8):
    return np.random.default_rng(0).random((n, side, side)), points(n, 2, 10)[1]


def text(n, steps=8):
    """Sequences of 27 letters, and the letter that follows each step."""
    letters = np.random.default_rng(0).integers(27, size=(n, steps + 1))
    return letters[:, :-1], letters[:, 1:]


def chain(n):
    """A graph of about n operations, with its one leaf."""
    x = h = Value(0.3, label="x")
    for _ in range(n // 3):
        h = (h * x + 0.5).tanh()
    return h.named("L"), x


def network(width=16, inputs=2):
    return nn.MLP(inputs, [width, 16, 1], "tanh", "sigmoid", seed=0)


def reader(*widths):
    return nn.MLP(784, [*widths, 10], output="softmax", seed=0)


def convolutional(channels=8, side=8):
    layers = nn.Conv2d(1, channels, 3, seed=0), nn.MaxPool2d(2), nn.Flatten(), nn.Dropout(0.1)
    return nn.Sequential(*layers, nn.Layer((side // 2 - 1) ** 2 * channels, 10, "softmax", seed=0))


class Speller(nn.Module):
    """Predicts the next letter at each step, from the vectors that `layers` give."""

    def __init__(self, *layers):
        self.read = nn.Sequential(nn.Embedding(27, 16, seed=0), *layers)
        self.choose = nn.Layer(16, 27, "softmax", seed=0)

    def forward(self, letters):
        return [self.choose(vector) for vector in self.read(letters)]


def recurrent():
    return Speller(nn.RNN(16, 16, seed=0))


def transformer():
    return Speller(nn.LayerNorm(16), nn.Attention(16, 4, seed=0))


next_letters = nn.sequence_loss(nn.cross_entropy)


def cost(model, n):
    X, y = points(n)
    return ac.mean(nn.bce(model(row), label) for row, label in zip(X, y, strict=True))


def first_loss(model, X, y, loss=nn.cross_entropy):
    return loss(model(X[0].tolist()), y[0].tolist())


def trained(model, X, y, epochs, loss=nn.bce, lr=0.01, optimizer=nn.Adam, **settings):
    optimizer = optimizer(model.parameters(), lr=lr)
    return nn.fit(
        model, X, y, loss=loss, optimizer=optimizer, epochs=epochs, progress=False, **settings
    )


def bowl(u, v):
    return (u - 1) ** 2 + 5 * (v + ac.sin(u)) ** 2


def descended(steps, lr=0.01):
    return nn.minimize(bowl, [2, 1], lr=lr, steps=steps)
