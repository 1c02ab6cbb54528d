"""The programs of docs/examples.md."""

import math
import random
import runpy
from pathlib import Path

import pytest

import nn
from autograd_core import Value, dot, gradcheck

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def run(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


def test_the_transformer_reaches_the_entropy_of_its_text():
    state = random.getstate()
    found = run("transformer")
    random.setstate(state)
    assert found["continued"](found["model"], "a", 18) == found["TEXT"]
    # Of 24 predictions, two follow a lone "b", after which "c" and "e" are equally likely.
    assert 0 <= found["cost"](found["model"]).data - 2 * math.log(2) / 24 < 0.01


def test_the_recurrent_network_learns_the_moving_average():
    found = run("recurrent")
    model, X, y = found["model"], found["X"], found["y"]
    assert found["history"].engine == "compiled"
    assert found["unexplained"] < 0.01
    report = gradcheck(lambda: nn.mse(model(X[0, :5]), y[0]), params=model.parameters())
    assert [row.status for row in report.rows] == ["ok"] * (8 * 10 + 9)


def test_the_oscillator_has_the_parameters_of_the_closed_form():
    found = run("oscillator")
    assert found["history"].engine == "compiled"
    assert (found["model"].c.data, found["model"].k.data) == pytest.approx((0.4, 4), abs=1e-4)


def test_a_letter_picked_with_comparisons_can_be_recorded():
    column = [Value(10.0), Value(20.0), Value(30.0)]

    def model(x):
        return dot(column, [x[0] == k for k in range(3)])

    assert nn.predict(model, [2, 0, 1], engine="compiled").tolist() == [30, 10, 20]
