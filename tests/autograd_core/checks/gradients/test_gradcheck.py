import contextlib
import math
import os
import pickle
import random
import subprocess
import sys
import warnings

import pytest

import nn
from autograd_core import (
    GradientError,
    Value,
    define_op,
    exp,
    grad,
    gradcheck,
    log,
    maximum,
    relu,
    sin,
    softmax,
    sqrt,
    tanh,
    where,
)

pytestmark = pytest.mark.filterwarnings("error")

SCALES = [10.0**power for power in range(-12, 13, 4)]


def failure(f, *at, **options):
    with pytest.raises(GradientError) as caught:
        gradcheck(f, *at, **options)
    return caught.value.report


def logistic(z):
    return 1 / (1 + math.exp(-z))


@pytest.mark.parametrize("x", SCALES)
@pytest.mark.parametrize(
    ("f", "slope"),
    [
        (log, lambda x: 1 / x),
        (sqrt, lambda x: 0.5 / math.sqrt(x)),
        (sin, math.cos),
        (relu, lambda x: 1),
        (lambda x: x**3, lambda x: 3 * x**2),
        (lambda x: 1e-30 / x, lambda x: -1e-30 / x**2),
    ],
)
def test_the_numeric_slope_is_within_its_own_error_at_any_scale(f, slope, x):
    [row] = gradcheck(f, x).rows
    assert row.status == "ok"
    assert abs(row.numeric - slope(x)) <= row.error <= 4e-4 * abs(slope(x))


@pytest.mark.parametrize("x", SCALES)
@pytest.mark.parametrize("size", [1e-30, 1, 1e30])
def test_a_slope_off_by_a_thousandth_is_caught_at_any_scale(x, size):
    cube = define_op("cube", lambda x: size * x**3, lambda x, out: size * 3.003 * x**2)
    report = failure(cube, x)
    assert (report.op, report.slips) == ("cube", ("factor",))
    assert "1.001 times" in str(report)


@pytest.mark.parametrize("x", [6.2e-13, 1.0, 6.2e11, -2.7e11])
def test_a_wrong_sign_is_caught_where_the_function_is_level_or_turns_fast(x):
    assert failure(define_op("cos", math.cos, lambda x, out: math.sin(x)), x).slips == ("sign",)


def test_a_small_slope_of_the_wrong_sign_fails():
    fault = failure(define_op("small", lambda x: 1e-6 * x, lambda x, out: -1e-6), 1.0).fault
    assert (fault.op, fault.slips, fault.inputs, fault.given) == ("small", ("sign",), (1.0,), -1e-6)
    assert fault.right == pytest.approx(1e-6, rel=1e-8)


@pytest.mark.parametrize(
    ("f", "x"),
    [
        (log, 1e-7),
        (relu, 1e-7),
        (lambda x: log(1 - x), 1 - 1e-9),
        (lambda x: relu(x - 1), 1 + 1e-12),
    ],
)
def test_near_an_edge_or_a_kink_is_not_at_it(f, x):
    assert gradcheck(f, x).rows[0].status == "ok"


def test_a_users_own_domain_is_respected():
    def guarded(x):
        assert x >= 1
        return x * x

    assert gradcheck(guarded, 1).rows[0].numeric == pytest.approx(2)
    root = define_op("root", lambda x: (1 - x) ** 0.5, lambda x, out: -0.5 / out)
    assert gradcheck(root, 1 - 2**-30).rows[0].numeric == pytest.approx(-(2**14))


def test_steps_stay_on_the_same_side_of_zero():
    seen = []
    gradcheck(lambda x: seen.append(x.data) or log(x), 1e-7)
    assert min(seen) > 0


@pytest.mark.parametrize(
    ("f", "sides"),
    [
        (relu, (0, 1)),
        (abs, (-1, 1)),
        (lambda x: relu(x) - 2 * relu(-x), (2, 1)),
        (sqrt, (math.nan, math.inf)),
        (lambda x: x > 0, (0, math.inf)),
    ],
)
def test_a_kink_passes_and_is_reported(f, sides):
    report = gradcheck(lambda x: f(x), 0)
    assert report.kinks == ["x"]
    assert report.rows[0].sides == pytest.approx(sides, nan_ok=True)
    assert "f has a kink at x" in str(report)


def test_a_kink_does_not_excuse_every_slope():
    steep = define_op("steep", lambda x: max(x, 0), lambda x, out: 5)
    assert "the right slope is from 0 to 1" in str(failure(steep, 0))
    both_win = define_op("larger", max, lambda a, b, out: (a >= b, b >= a))
    report = failure(lambda x: both_win(x, x), 2)
    assert (report.op, report.fault.given) == ("larger", 2)
    assert gradcheck(lambda x: maximum(x, x), 2).kinks == []


@pytest.mark.parametrize(("f", "x"), [(tanh, 25), (lambda x: x + 1e30, 1), (sin, 1e20), (exp, 1e3)])
def test_it_says_when_it_cannot_tell(f, x):
    with pytest.warns(RuntimeWarning, match="Unable to tell for x") as caught:
        report = gradcheck(lambda x: f(x), x)
    assert report.unclear == ["x"]
    assert caught[0].filename == __file__


def test_rounding_in_autodiffs_own_sum_is_no_fault():
    def one(x):
        return where(x > 0, maximum(x, x), x) / x

    warnings.filterwarnings("ignore", "Unable to tell")
    points = [1e-9 * (1 + k / 37) for k in range(100)]
    reports = [gradcheck(one, x) for x in points]
    assert any(report.rows[0].autodiff for report in reports)


def test_a_wrong_rule_is_found_even_where_rounding_hides_the_whole():
    square = define_op("square", lambda x: x * x, lambda x, out: x)
    assert failure(lambda x: square(x) + 1e30, 3).op == "square"


@pytest.mark.parametrize(
    ("forward", "slope"),
    [
        (lambda x: math.exp(x) - 1 - x, math.expm1),
        (lambda x: math.log(1 + math.exp(x)), logistic),
        (lambda x: 1 - math.cos(x), math.sin),
        (lambda x: math.sqrt(1 + x * x) - 1, lambda x: x / math.sqrt(1 + x * x)),
    ],
)
def test_a_formula_that_loses_digits_raises_no_false_alarm(forward, slope):
    op, rng = define_op("naive", forward, lambda x, out: slope(x)), random.Random(0)
    warnings.filterwarnings("ignore", "Unable to tell")
    for _ in range(20):
        assert gradcheck(op, rng.choice([-1, 1]) * 10 ** rng.uniform(-12, 1.7)).passed


@pytest.mark.parametrize(
    ("forward", "slopes", "at", "slips"),
    [
        (math.cos, lambda x, out: math.sin(x), [1], ("sign",)),
        (lambda x: x * x, lambda x, out: x, [3], ("factor",)),
        (lambda a, b: a * b, lambda a, b, out: (a, b), [2, 3], ("swapped",)),
        (lambda a, b: a / b, lambda a, b, out: (1 / a, -b / a**2), [2, 3], ("swapped",)),
        (lambda a, b: a - b, lambda a, b, out: (-1, 1), [2, 3], ("sign", "swapped")),
        (math.tanh, lambda x, out: 1 - x * x, [0.5], ("input-output",)),
        (math.log, lambda x, out: 1 / out, [3], ("input-output",)),
        (math.sin, lambda x, out: math.cos(math.sin(x)), [1], ("input-output",)),
        (math.sin, lambda x, out: math.cos(x) + x, [1], ()),
        (math.sin, lambda x, out: math.nan, [1], ()),
    ],
)
def test_the_slip_is_recognised_and_none_is_made_up(forward, slopes, at, slips):
    mine = define_op("mine", forward, slopes)
    report = failure(lambda *xs: tanh(0.1 * mine(*xs)) + xs[0], *at)
    assert (report.op, report.slips) == ("mine", slips)


def test_a_wrong_sigmoid_is_named_inside_a_network():
    squash = define_op("squash", logistic, lambda z, a: z * (1 - z))
    model = nn.MLP(2, [4, 4, 1], squash, seed=0)
    report = failure(lambda: nn.mse(model([0.5, -1]), 1), params=model.parameters())
    assert (len(report.rows), report.op, report.slips) == (37, "squash", ("input-output",))
    [z] = report.fault.inputs
    assert report.fault.given == z * (1 - z)
    assert report.fault.right == pytest.approx(logistic(z) * logistic(-z))
    assert len(str(report).splitlines()) < 20


def overwritten(x):
    y = x * 2
    y.data = x.data**3
    return y


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x * math.exp(x.data),
        lambda x: x * x.detach(),
        lambda x: sin(Value(x.data)),
        lambda x: x.data**2,
        lambda x: Value(x.data**2),
        lambda x: 1 + exp(Value(-50 * x.data)),
        overwritten,
    ],
)
def test_a_cut_graph_is_recognised(f):
    report = failure(f, 1.5)
    assert (report.op, report.slips) == (None, ("cut",))
    assert ".data" in str(report)


def test_data_that_loses_no_gradient_is_no_cut():
    assert gradcheck(lambda x: exp(x - x.data) * math.exp(x.data), 1.5).passed
    assert gradcheck(lambda x, y: x * (x > y.data), 2, 1).passed


@pytest.mark.parametrize(
    ("f", "x", "slip"),
    [
        (lambda x: relu(x) + log(1 + exp(-abs(x))), 0, "kink"),
        (lambda x: where(x == 0, 0, x), 0, "kink"),
        (lambda x: x * 0 if x == 0 else x, 0, "branch"),
        (lambda x: x * 1e-200 * 1e-100 * 1e200 * 1e200, 1, "overflow"),
    ],
)
def test_right_rules_can_add_up_to_a_wrong_gradient(f, x, slip):
    assert failure(f, x).slips == (slip,)


def test_a_value_computed_before_the_call_is_recognised():
    w = Value(2.0, label="w")
    h = (w * w).named("h")
    assert "h was computed from w before f" in str(failure(lambda: 3 * h, params=[w]))


def test_it_is_the_real_backward_pass_that_is_checked(monkeypatch):
    monkeypatch.setattr(Value, "backward", lambda self: None)
    assert failure(sin, 1).slips == ("backward",)


def test_higher_derivatives_and_a_bare_parameter():
    [row] = gradcheck(lambda x: grad(x**4, [x], create_graph=True)[0], 2).rows
    assert row.numeric == pytest.approx(48)
    w = Value(2.0)
    [row] = gradcheck(lambda: w, params=iter([w, w, Value(1, requires_grad=False)])).rows
    assert (row.input, row.numeric) == ("params[0]", 1)


@pytest.mark.parametrize("calls", [0, 1, 4, 5, 1000])
@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_data_and_grad_are_left_as_found(calls, error):
    w, other = Value(0.1), Value(3.0)
    inner = other * other
    w.grad, other.grad, inner.grad = 7.0, 8.0, 9.0
    left = iter(range(calls))

    def f():
        if next(left, None) is None:
            raise error
        (w * w).backward()
        return w * inner

    with pytest.raises(error) if calls < 1000 else contextlib.nullcontext():
        gradcheck(f, params=[w])
    assert [(v.data, v.grad) for v in (w, other, inner)] == [(0.1, 7), (3, 8), (9, 9)]


def test_a_network_costs_about_two_calls_for_each_parameter():
    for factor in (1, 2):
        squash = define_op("squash", math.tanh, lambda z, a, k=factor: k * (1 - a * a))
        model, calls = nn.MLP(2, [8, 8, 1], squash, seed=0), []

        def f(model=model, calls=calls):
            calls.append(1)
            return nn.mse(model([0.5, -1]), 1)

        with contextlib.suppress(GradientError):
            gradcheck(f, params=model.parameters())
        assert len(calls) < 4 * len(model.parameters())


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: gradcheck(Value(1), 1), TypeError, "a function first"),
        (lambda: gradcheck(sin), ValueError, "nothing to check"),
        (lambda: gradcheck(sin, "1"), TypeError, "real number"),
        (lambda: gradcheck(sin, [1, 2]), TypeError, "one at a time"),
        (lambda: gradcheck(sin, Value(1)), TypeError, "params="),
        (lambda: gradcheck(sin, math.nan), ValueError, "finite"),
        (lambda: gradcheck(log, -1), ValueError, "no real answer"),
        (lambda: gradcheck(lambda x: x * math.nan, 1), ValueError, "NaN"),
        (lambda: gradcheck(lambda x: [x, x], 1), TypeError, "one Value"),
        (lambda: gradcheck(lambda x: x * random.Random().random(), 1), ValueError, "same point"),
        (lambda: gradcheck(sin, 1, params=nn.Neuron(1)), TypeError, "model.parameters"),
        (lambda: gradcheck(sin, 1, params=[1.0]), TypeError, "must be a Value"),
        (lambda: gradcheck(sin, 1, params=[Value(1) * 2]), ValueError, "leaf"),
        (lambda: gradcheck(sin, 1, params=[Value(math.inf)]), ValueError, "finite"),
        (lambda: gradcheck(lambda: Value(1) * 2, params=[Value(1)]), ValueError, "none of the"),
    ],
)
def test_bad_input_is_explained(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_the_table_shows_in_a_notebook_with_labels_as_text():
    w = Value(2.0, label="<b>")
    report = gradcheck(lambda: w * w, params=[w])
    assert repr(report).splitlines()[2].split()[:3] == ["<b>", "4", "4"]
    assert "&lt;b&gt;" in report._repr_html_()


def test_the_error_is_an_assertion_that_can_be_sent_between_processes():
    with pytest.raises(AssertionError) as caught:
        gradcheck(lambda x: x * x.data, 1)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value.report)
    line, table = caught.value._render_traceback_()
    assert "gradcheck(lambda x: x * x.data, 1)" in line
    assert "relative error" in table


def test_pytest_shows_the_table_and_the_users_line_alone(tmp_path):
    source = "from autograd_core import gradcheck\ndef test():\n    gradcheck(lambda x: x.data, 1)"
    (tmp_path / "test_mine.py").write_text(source, encoding="utf-8")
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONUTF8": "1"}
    command = [sys.executable, "-m", "pytest", "test_mine.py"]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
    shown = run.stdout.decode()
    assert ">       gradcheck(lambda x: x.data, 1)" in shown
    assert "autodiff  numeric  relative error" in shown
    assert "gradcheck.py" not in shown


@pytest.mark.parametrize("x", [0.01, 0.7, 3, 1e5])
@pytest.mark.parametrize("ln2", [0.6931, 0.693, 1 / 1.4427])
def test_a_constant_with_four_figures_is_right(x, ln2):
    log2 = define_op("log2", math.log2, lambda x, out: 1 / (x * ln2))
    assert gradcheck(log2, x).rows[0].status == "ok"
    rough = define_op("log2", math.log2, lambda x, out: 1 / (x * 0.69))
    assert failure(rough, x).slips == ("factor",)


def bisection(a):
    low, high = 0.0, a + 1
    while high - low > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if middle**3 + middle < a else (low, middle)
    return low


def relaxation(a):
    x = 0.0
    while abs(step := 0.05 * (a - x**3 - x)) > 1e-7:
        x += step
    return x


def newton(a):
    x = 1.0
    while abs(x**3 + x - a) > 1e-6:
        x -= (x**3 + x - a) / (3 * x * x + 1)
    return x


@pytest.mark.parametrize("solve", [bisection, relaxation, newton])
def test_a_solver_with_a_tolerance(solve):
    right = define_op("root", solve, lambda a, x: 1 / (3 * x * x + 1))
    wrong = define_op("root", solve, lambda a, x: 1 / (3 * x * x))
    for a in (0.3 + 0.37 * k for k in range(20)):
        assert gradcheck(right, a).rows[0].status == "ok", a
        assert gradcheck(lambda a: sin(0.1 * right(a)) * a, a).rows[0].status == "ok", a
        assert failure(wrong, a).op == "root"


@pytest.mark.parametrize(
    ("forward", "right", "wrong"),
    [
        (logistic, lambda z, a: a * (1 - a), lambda z, a: z * (1 - z)),
        (math.tanh, lambda z, a: 1 - a * a, lambda z, a: 1 - z * z),
        (lambda z: max(z, 0), lambda z, a: z > 0, lambda z, a: 1),
        (lambda z: max(z, 0.1 * z), lambda z, a: 1 if z > 0 else 0.1, lambda z, a: z > 0),
    ],
)
def test_a_wrong_rule_is_found_in_a_network_of_zeros(forward, right, wrong):
    def check(rule):
        model = nn.MLP(2, [4, 4, 1], define_op("mine", forward, rule), init="zeros")
        return gradcheck(lambda: nn.mse(model([0.5, -1]), 1), params=model.parameters())

    assert check(right).untested == []
    with pytest.raises(GradientError, match="The rule of mine is wrong"):
        check(wrong)


def test_it_says_when_a_rule_could_not_be_tested():
    lookup = define_op("lookup", lambda x: [4, 5][[0, 1].index(x)], lambda x, out: 7)
    with pytest.warns(RuntimeWarning, match="the rule of lookup"):
        assert gradcheck(lambda x: 0 * lookup(x), 1).untested == ["lookup"]


def test_a_wrong_rule_is_found_however_little_it_adds():
    square = define_op("square", lambda x: x * x, lambda x, out: x)
    assert failure(lambda x: x + 1e-9 * square(x), 3).op == "square"


def test_every_call_draws_the_same_numbers_from_random():
    state = random.getstate()
    [row] = gradcheck(lambda x: x * random.random(), 2).rows
    assert random.getstate() == state
    assert row.numeric == pytest.approx(random.random())


def test_frozen_parameters_are_skipped():
    w, frozen = Value(2.0, "w"), Value(3.0, "frozen", requires_grad=False)
    assert [row.input for row in gradcheck(lambda: w * frozen, params=[frozen, w]).rows] == ["w"]
    with pytest.raises(ValueError, match="not frozen"):
        gradcheck(lambda: w * frozen, params=[frozen])


def test_a_shift_that_a_softmax_ignores_has_the_slope_zero():
    def f(shift):
        return softmax([z + shift for z in (0.3, 1.1, -0.7)])[0]

    reports = [gradcheck(lambda s: sin(f(s)), 0.1 * k) for k in range(1, 20)]
    assert {report.rows[0].status for report in reports} == {"ok"}
