import math
import sys

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nn
from autograd_core import Value, sigmoid, softmax

SIZES = [1e-300, 1e-17, 1e-9, 1e-5, 0.3, 2, 17, 29.9, 30, 30.1, 37, 50, 700, 745, 800, 1e17, 1e300]
LOGITS = [0.0, *SIZES, *(-z for z in SIZES)]


@pytest.fixture(autouse=True)
def _enough_digits():
    with mp.workdps(700):
        yield


def assert_right(found, true, scale=0):
    """To 1e-12 of the true value, or of `scale`, the largest term of a sum that can cancel."""
    allowed = max(1e-12 * max(abs(true), scale), sys.float_info.min)
    assert abs(found - true) <= allowed, f"{found!r} should be {mp.nstr(true, 17)}"


def bce_by_sigmoid(z, y):
    return nn.bce(sigmoid(z), y)


def bce_by_logit(z, y):
    return nn.bce(z, y, from_logits=True)


def entropy_by_softmax(zs, target):
    return nn.cross_entropy(softmax(zs), target)


def entropy_by_logits(zs, target):
    return nn.cross_entropy(zs, target, from_logits=True)


each_bce = pytest.mark.parametrize("bce", [bce_by_sigmoid, bce_by_logit])
each_entropy = pytest.mark.parametrize("entropy", [entropy_by_softmax, entropy_by_logits])


@each_bce
@pytest.mark.parametrize("y", [0, 1, 0.25, 0.5])
def test_bce_at_any_logit(bce, y):
    for logit in LOGITS:
        z = Value(logit)
        loss = bce(z, y)
        loss.backward()
        a, rest = 1 / (1 + mp.exp(-logit)), 1 / (1 + mp.exp(logit))
        assert_right(loss.data, -y * mp.log(a) - (1 - y) * mp.log(rest))
        assert_right(z.grad, a - y, scale=min(y, 1 - y))


@pytest.mark.parametrize("y", [0, 1, 0.25])
@pytest.mark.parametrize("p", [1e-300, 1e-17, 1e-5, 0.5, 0.9, 1 - 1e-15])
def test_bce_of_a_bare_probability(p, y):
    a = Value(p)
    loss = nn.bce(a, y)
    loss.backward()
    p = mp.mpf(p)
    assert_right(loss.data, -y * mp.log(p) - (1 - y) * mp.log(1 - p))
    assert_right(a.grad, -y / p + (1 - y) / (1 - p))


@pytest.mark.parametrize("y", [0, 1])
@pytest.mark.parametrize("logit", [-25, -3, 0, 0.5, 25])
def test_the_sigmoid_holds_the_textbook_gradient(logit, y):
    a = sigmoid(Value(logit))
    nn.bce(a, y).backward()
    true = 1 / (1 + mp.exp(-logit))
    assert_right(a.grad, -y / true + (1 - y) / (1 - true))


@pytest.mark.parametrize("y", [0, 1])
def test_a_certain_and_right_prediction_costs_nothing(y):
    a = Value(y)
    loss = nn.bce(a, y)
    loss.backward()
    assert (loss.data, a.grad) == (0, 1 - 2 * y)


def check_entropy(entropy, logits, target, distribution):
    zs = [Value(z) for z in logits]
    loss = entropy(zs, target)
    loss.backward()
    shifted = [mp.mpf(z) - max(logits) for z in logits]
    logs = [z - mp.log(mp.fsum(map(mp.exp, shifted))) for z in shifted]
    assert_right(loss.data, -mp.fdot(distribution, logs))
    for z, log_p, t in zip(zs, logs, distribution, strict=True):
        assert_right(z.grad, mp.exp(log_p) - t, scale=t if t < 1 else 0)


ROWS = [
    (0.0, 0.0, 0.0),
    (0.5, -1.25, 2.0),
    (10.0, 0.0, -10.0),
    (20.0, 0.0, 1.0),
    (29.9, 0.0, -0.2),
    (50.0, 0.0, -3.0),
    (700.0, 0.0, 699.0),
    (800.0, -800.0, 0.0),
    (1e17, 1e17, 0.0),
    (-1e17, -1e17, -1e17),
    (1e6 + 1, 1e6, 1e6 - 2),
    (1e300, -1e300, 0.0),
]


@each_entropy
@pytest.mark.parametrize("logits", ROWS, ids=str)
def test_cross_entropy_at_any_logits(entropy, logits):
    for k, one_hot in enumerate(np.eye(3).tolist()):
        check_entropy(entropy, logits, k, one_hot)
        check_entropy(entropy, logits, one_hot, one_hot)
    check_entropy(entropy, logits, [0.25, 0.125, 0.625], [0.25, 0.125, 0.625])


@each_entropy
@given(logits=st.lists(st.floats(-300, 300), min_size=2, max_size=5))
def test_cross_entropy_at_random_logits(entropy, logits):
    check_entropy(entropy, logits, 0, [1] + [0] * (len(logits) - 1))


@each_entropy
def test_two_huge_equal_logits(entropy):
    zs = [Value(1e17), Value(1e17)]
    loss = entropy(zs, 0)
    loss.backward()
    assert [loss.data, *(z.grad for z in zs)] == pytest.approx([math.log(2), -0.5, 0.5], rel=1e-15)


def test_the_softmax_holds_the_textbook_gradient():
    ps = softmax([Value(0.0), Value(math.log(3))])
    nn.cross_entropy(ps, 0).backward()
    assert [p.grad for p in ps] == pytest.approx([-4, 0], rel=1e-12)


def test_cross_entropy_of_bare_probabilities():
    ps = [Value(0.25), Value(0.75), Value(0.0)]
    loss = nn.cross_entropy(ps, 0)
    loss.backward()
    assert [loss.data, *(p.grad for p in ps)] == pytest.approx([math.log(4), -4, 0, 0], rel=1e-12)


def test_mse_is_a_mean_with_no_half():
    outputs = [Value(1.0), Value(2.0)]
    loss = nn.mse(outputs, np.array([0.0, 5.0]))
    loss.backward()
    assert [loss.data, *(a.grad for a in outputs)] == [5, 1, -3]


def test_losses_take_plain_numbers():
    assert nn.mse(3, 1) == 4
    assert nn.bce([0.5, 0.25], [1, 0]) == pytest.approx(math.log(8 / 3) / 2)
    assert nn.cross_entropy([0, math.log(3)], 1, from_logits=True) == pytest.approx(math.log(4 / 3))


def test_nan_goes_out():
    assert math.isnan(nn.mse(Value(math.nan), 1).data)
    assert math.isnan(bce_by_sigmoid(Value(math.nan), 1).data)
    assert math.isnan(entropy_by_softmax([Value(math.nan), Value(0.0)], 1).data)


def values(*numbers):
    return [Value(x) for x in numbers]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: nn.bce(Value(0.5), -1), "target must be from 0 to 1"),
        (lambda: bce_by_sigmoid(Value(0.5), -1), "target must be from 0 to 1"),
        (lambda: bce_by_logit(Value(0.5), 2), "target must be from 0 to 1"),
        (lambda: nn.bce(Value(2.5), 1), "must be a probability"),
        (lambda: nn.bce(Value(0.0), 1), "infinite"),
        (lambda: nn.bce(1, sigmoid(Value(0.3))), "swapped"),
        (lambda: bce_by_logit(sigmoid(Value(0.3)), 1), "sigmoid"),
        (lambda: nn.cross_entropy([0, 1], softmax(values(1, 2))), "swapped"),
        (lambda: nn.cross_entropy(1, softmax(values(1, 2))), "swapped"),
        (lambda: entropy_by_softmax(values(1, 2), -1), "class index -1"),
        (lambda: entropy_by_softmax(values(1, 2), 2), "class index 2"),
        (lambda: entropy_by_softmax(values(1, 2), 0.5), "class index 0.5"),
        (lambda: entropy_by_softmax(values(1, 2), [1, 1]), "add up to 1"),
        (lambda: entropy_by_softmax(values(1, 2), [1, 0, 0]), "2 prediction.* 3 target"),
        (lambda: entropy_by_logits(softmax(values(1, 2)), 0), "softmax"),
        (lambda: nn.cross_entropy(values(2, -1), 0), "logits"),
        (lambda: nn.cross_entropy(values(0.3, 0.4), 0), "logits"),
        (lambda: nn.cross_entropy(Value(0.5), 0), "use bce"),
        (lambda: nn.mse(values(1, 2), [1, 2, 3]), "2 prediction.* 3 target"),
        (lambda: nn.mse([], []), "at least one"),
    ],
)
def test_mistakes_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
