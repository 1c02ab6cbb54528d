"""A line's squared error and its gradient against their closed forms, on both engines."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nn
from autograd_core import Value
from nn.data import Examples
from nn.training.surface import Cost

LOSSES = {"recorded": nn.mse, "not recordable": lambda a, y: nn.mse(a, float(y))}
pytestmark = [
    pytest.mark.filterwarnings("error::nn.EagerWarning"),
    pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES),
    pytest.mark.parametrize("n", [3, 1000]),
]


def line(n):
    x, y = np.random.default_rng(n).normal(size=(2, n))
    w, b = Value(0.5), Value(-1.0)
    return (lambda row: w * row[0] + b), [w, b], x, y


def test_the_cost_at_each_point(n, loss):
    model, params, x, y = line(n)
    ws, bs = np.array([[-1.0], [2.0]]), np.array([0.0, 0.5, 3.0])
    found = Cost(model, Examples(x, y), loss, varied=params).at(ws, bs)
    assert_allclose(found, ((ws[..., None] * x + bs[:, None] - y) ** 2).mean(axis=-1), rtol=1e-12)
    assert [p.data for p in params] == [0.5, -1.0]


def test_the_gradient_on_some_rows(n, loss):
    model, params, x, y = line(n)
    errors = 2 * (0.5 * x - 1 - y)[1:]
    found = Cost(model, Examples(x, y), loss).gradient(params, range(1, n))
    assert_allclose(found, [(errors * x[1:]).mean(), errors.mean()], rtol=1e-12)
    assert [p.grad for p in params] == [0, 0]
