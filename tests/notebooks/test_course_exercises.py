"""Each check fails on the slips that students make, and keeps the answer to itself."""

import math
import re

import course
import numpy as np
import pytest

import nn
from autograd_core import Value, define_op, where
from visualize.exercises import check
from visualize.exercises.marking import EXERCISES

SOLUTIONS = {
    re.search(r'check\("(.+?)"', code)[1]: code
    for path in course.NOTEBOOKS
    for code in course.solutions(path)
}

# An exercise, a piece of its worked answer, and a slip in its place.
SLIPS = [
    ("1.1", "2 * math.exp", "math.exp"),
    ("1.1", " + x**2 +", " +"),
    ("1.1", "return ", ""),
    ("1.2", '"u": -12', '"u": -24'),
    ("1.2", ', "u": -12', ""),
    ("1.3", "grad += slope", "grad = slope"),
    ("1.3", "slope * node.grad", "slope"),
    ("1.3", "(self, other.data), (other, self.data)", "(self, self.data), (other, other.data)"),
    ("1.3", "n * self.data ** (n - 1)", "n * self.data"),
    ("1.3", "(self, out)", "(self, self.data)"),
    ("1.3", "if self not in found", "if True"),
    ("2.1", "-=", "+="),
    ("2.1", "range(steps)", "range(1)"),
    ("2.2", "1 / 8", "1 / 2"),
    ("2.2", "1 / 4", "0"),
    ("2.3", "2 * (u", "(u"),
    ("2.3", "upstream * u", "upstream * (u - lr * upstream * v)"),
    ("3.1", '"w2": -0.818', '"w2": 0.818'),
    ("3.2", " * a * (1 - a)", ""),
    ("3.3", "-6, -6, 9", "-1, -1, 1.5"),
    ("3.3", "-6, -6, 9", "math.nan, 0, 0"),
    ("4.1", " + 1)", ")"),
    ("4.2", ".T", ""),
    ("4.2", "(z > 0)", "np.maximum(z, 0)"),
    ("4.3", "1, -2", "1, -1"),
    ("5.1", "+ gradient", "+ (1 - beta) * gradient"),
    ("5.1", "beta * velocity + ", ""),
    ("5.2", "ceil", "floor"),
    ("5.3", "0.95", "0"),
    ("5.3", "0.001", "0.1"),
    ("5.3", "0.95", '0.9, "steps": 9000'),
    ("6.1", "training.min(axis=0), training.max", "new.min(axis=0), new.max"),
    ("6.1", "axis=0", ""),
    ("6.2", "+ decay", "- decay"),
    ("6.3", ">=", ">"),
    ("6.3", "break", "pass"),
    ("7.1", " - z.max()", ""),
    ("7.1", "z.max()", "z.mean()"),
    ("7.2", "[i, j]", "[j, i]"),
    ("7.2", "+= 1", "= 1"),
    ("7.3", "[7, 10]", "[7, 10]"),  # it is not trained here
    ("7.3", "[7, 10]", "[8, 10]"),
    ("8.1", "x / out, y / out", "y / out, x / out"),
    ("8.1", "x / out, y / out", "abs(x) / out, abs(y) / out"),
    *(("8.2", "[-3, -0.4, 0.4, 3]", str(points)) for points in [
        [], [-0.4, 0.4, 3], [-3, 0.4, 3], [-3, -0.4, 3], [-3, -0.4, 0.4], [-3, -0.4, 0.4, 3, 5],
    ]),
    ("8.3", "(1 + safe)", "(1 + z)"),
    ("8.3", "where(z > 0, z, 0)", "z if z > 0 else 0 * z"),
    ("8.3", ".log(), z)", ".log(), 0)"),
]  # fmt: skip


def attempt(code):
    """The verdict on a cell, with stand-ins for what the notebook would have defined."""
    u, v = Value(2.0, "u"), Value(-2.0, "v")
    w1, w2, b = Value(0.4, "w1"), Value(-0.2, "w2"), Value(0.1, "b")
    names = {
        "R": ((v * u).named("m") + u).named("n") ** 3,
        "L": nn.bce((w1 * 3 - w2 + b).named("z").sigmoid().named("a"), 0),
        "train": lambda *_, **__: None,
        **dict.fromkeys(["X", "X_val"], np.eye(64)[:10]),
        **dict.fromkeys(["Y", "Y_val"], np.arange(10)),
        "math": math,
        "np": np,
        "nn": nn,
        "define_op": define_op,
        "where": where,
        "check": check,
    }
    body, _, call = code.rpartition("\n")
    exec(body, names)
    return eval(call, names)


def test_every_exercise_has_a_solution_and_a_slip():
    assert set(EXERCISES) == set(SOLUTIONS) == {name for name, _, _ in SLIPS}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "right", "slip"), SLIPS)
def test_a_slip_gets_a_hint(name, right, slip):
    assert right in SOLUTIONS[name]
    assert name == "7.3" or attempt(SOLUTIONS[name])
    verdict = attempt(SOLUTIONS[name].replace(right, slip))
    assert verdict.status == "not right yet"
    assert not verdict
    assert verdict.hint
    assert "raised" not in verdict.hint


@pytest.mark.parametrize(
    ("name", "done"),
    [("1.2", "24"), ("1.3", "node.grad"), ("2.2", "1 / 4"), ("8.1", "y / out"), ("8.2", "-3")],
)
def test_one_blank_left_is_not_done_yet(name, done):
    assert attempt(SOLUTIONS[name].replace(done, "...")).status == "not done yet"


def test_a_worksheet_names_the_first_slip_and_gives_no_number():
    carried = 'check("1.2", R, {"n": 6, "m": 6, "v": 12, "u": -6})'
    hint = attempt(carried).hint
    assert hint.startswith("Look again at n.")
    assert not re.search(r"\d", hint)


def test_an_error_in_the_answer_is_shown_as_text():
    def broken(x):
        raise KeyError("<b>")

    verdict = check("1.1", broken)
    assert repr(verdict) == "Exercise 1.1: not right yet. Trying it raised KeyError: '<b>'"
    assert "&lt;b&gt;" in verdict._repr_html_()


def test_a_misspelt_call_is_an_error():
    with pytest.raises(ValueError, match=r"9\.9"):
        check("9.9", 1)
    with pytest.raises(TypeError, match="one_step, for_ever"):
        check("2.2", 1)
