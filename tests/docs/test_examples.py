"""The programs of docs/examples.md."""

import math
import random
import re
import runpy
from pathlib import Path

import pytest

import nn
from autograd_core import gradcheck

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
pytestmark = pytest.mark.slow


def run(name):
    state = random.getstate()
    found = runpy.run_path(str(EXAMPLES / f"{name}.py"))
    random.setstate(state)
    return found


def test_the_convolutional_network_reads_digits():
    found = run("convolutional")
    assert found["history"].engine == "compiled"
    assert found["accuracy"] >= 0.96


def test_the_gpt_writes_words():
    found = run("gpt")
    known, words = (re.findall("[a-z]+", found[name]) for name in ("TEXT", "story"))
    assert found["history"].engine == "compiled"
    assert sum(word in known for word in words) >= 0.9 * len(words)
    assert len(set(words)) >= 15


def test_the_physics_informed_network_finds_the_closed_form():
    found = run("physics")
    assert found["history"].engine == "compiled"
    assert found["error"] < 0.02


def test_the_transformer_reaches_the_entropy_of_its_text():
    found = run("transformer")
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
