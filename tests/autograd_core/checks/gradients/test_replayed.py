"""Measuring on a replay changes no verdict."""

import math

import numpy as np
import pytest

from autograd_core import GradientError, Value, cos, define_op, functions, gradcheck, tanh, total
from autograd_core.checks.gradients import gradcheck as module


@pytest.fixture(autouse=True)
def replaying(monkeypatch):
    monkeypatch.setattr(module, "LARGE", 0)


def test_it_measures_each_slope_without_running_f_for_each():
    ws, runs = [Value(0.1 * k) for k in range(1, 41)], []
    f = lambda x: x * total([w.sin() for w in ws])  # noqa: E731
    run = module.FunctionAtPoint.run
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module.FunctionAtPoint, "run", lambda *a: runs.append(1) or run(*a))
        report = gradcheck(f, 2.0, params=ws)
    slopes = [row.numeric for row in report.rows[1:]]
    np.testing.assert_allclose(slopes, 2 * np.cos(0.1 * np.r_[1:41]), 1e-5)
    assert len(runs) < 10


@pytest.mark.parametrize("number", [lambda x: x.data, lambda x: float(f"{x:.17g}")])
def test_a_cut_is_found(number):
    with pytest.raises(GradientError, match="The graph is cut"):
        gradcheck(lambda x: x * number(x), 3.0)


def test_a_wrong_built_in_rule_is_found(monkeypatch):
    monkeypatch.setattr(functions.sin, "slopes", lambda x, out: -cos(x))
    with pytest.raises(GradientError, match="The rule of sin is wrong"):
        gradcheck(lambda x, y: x.sin() * y, 1.0, 2.0)


@pytest.mark.parametrize("forward", [tanh, math.tanh], ids=["recordable", "not recordable"])
def test_a_users_rule(forward):
    right = define_op("mine", forward, lambda z, a: 1 - a * a)
    assert gradcheck(lambda x, y: right(x) * y, 0.5, 2.0).passed
    wrong = define_op("mine", forward, lambda z, a: 1 - z * z)
    with pytest.raises(GradientError, match="The rule of mine is wrong"):
        gradcheck(lambda x, y: wrong(x) * y, 0.5, 2.0)


def test_a_function_that_keeps_a_log_is_measured_directly():
    log = []
    assert gradcheck(lambda x: log.append(1) or x * x, 3.0).rows[0].numeric == pytest.approx(6)


def test_a_kink_is_reported():
    assert gradcheck(lambda x, y: x.relu() + y, 0.0, 2.0).kinks == ["x"]
