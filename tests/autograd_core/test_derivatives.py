"""Arrays of Values, Jacobians, Hessians and forward mode, against closed forms."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from oracle import SMOOTH, apply, graphs

from autograd_core import Value, as_values, grad, hessian, jacobian, jvp, leaky_relu, sqrt

RNG = np.random.default_rng(0)
W, X, B = RNG.normal(size=(3, 4)), RNG.normal(size=4), RNG.normal(size=3)


def test_a_layer_in_matrix_form():
    w, x, b = as_values(W, "W"), as_values(X, "x"), as_values(B, "b")
    a = np.tanh(w @ x + b)
    slope = 1 - np.tanh(W @ X + B) ** 2
    np.testing.assert_allclose(grad(a.sum(), w), np.outer(slope, X))
    np.testing.assert_allclose(jacobian(a, x), slope[:, None] * W)
    np.testing.assert_allclose(jvp(a, w, np.ones((3, 4))), slope * X.sum())
    assert jacobian(a, w).shape == (3, 3, 4)
    assert grad(a.sum(), w, create_graph=True)[2, 1].data == pytest.approx(slope[2] * X[1])
    assert (w[2, 0].label, x[3].label, as_values(np.zeros((1, 12)), "W")[0, 11].label) == (
        "W₃₁",
        "x₄",
        "W₁,₁₂",
    )


def test_the_hessian_of_a_quadratic_form():
    x, A = as_values(X), RNG.normal(size=(4, 4))
    np.testing.assert_allclose(hessian(x @ A @ x, x), A + A.T)
    assert hessian(x[0] * 2, [x[0], Value(1)]).tolist() == [[0, 0], [0, 0]]


@settings(max_examples=30)
@given(graphs(SMOOTH))
def test_forward_mode_agrees_with_reverse_mode(f):
    xs = as_values(B)
    ys = [f(apply, *xs), f(apply, *xs[::-1]), xs[0]]
    np.testing.assert_allclose(jvp(ys, xs, X[:3]), jacobian(ys, xs) @ X[:3], atol=1e-12)


def test_forward_mode_passes_nothing_along_a_zero():
    x, y = Value(0.0), Value(2.0)
    assert jvp([sqrt(x) + y * y], [x, y], [0, 1]).tolist() == [4]


NUMPY = {
    np.tan: lambda x: 1 / math.cos(x) ** 2,
    np.sinh: math.cosh,
    np.cosh: math.sinh,
    np.arcsin: lambda x: (1 - x * x) ** -0.5,
    np.arccos: lambda x: -((1 - x * x) ** -0.5),
    np.arctan: lambda x: 1 / (1 + x * x),
    np.log2: lambda x: 1 / x / math.log(2),
    np.log10: lambda x: 1 / x / math.log(10),
    np.log1p: lambda x: 1 / (1 + x),
    np.expm1: math.exp,
    np.square: lambda x: 2 * x,
    np.reciprocal: lambda x: -1 / x**2,
}


@pytest.mark.parametrize("f", NUMPY, ids=lambda f: f.__name__)
def test_numpy_spellings(f):
    xs = as_values([0.3, 0.8])
    ys = f(xs)
    assert [y.data for y in ys] == pytest.approx(f([0.3, 0.8]))
    assert grad(ys.sum(), xs) == pytest.approx([NUMPY[f](0.3), NUMPY[f](0.8)])


def test_variance_and_standard_deviation():
    xs = as_values([1, 2, 6])
    variance, deviation = np.var(xs), np.std(list(xs))
    assert (variance.data, grad(variance, xs)[0]) == pytest.approx((14 / 3, -4 / 3))
    assert grad(deviation, xs)[0] == pytest.approx(-2 / 3 / math.sqrt(14 / 3))


def test_leaky_relu_takes_arrays_and_a_slope_that_learns():
    slope = Value(0.1)
    assert leaky_relu(np.array([-2.0, 3.0])).tolist() == [-0.02, 3]
    assert grad(leaky_relu(-2, slope), [slope]) == [-2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: as_values([[1, 2], [3]]), "ragged"),
        (lambda x: as_values(np.ma.masked_equal([1, 2], 2)), "masked"),
        (lambda x: jvp([x], [x], [1, 2]), r"shape \(2,\), but xs has shape \(1,\)"),
    ],
)
def test_shapes_that_do_not_fit_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(Value(1))
