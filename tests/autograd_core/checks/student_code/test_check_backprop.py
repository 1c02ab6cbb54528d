import numpy as np
import pytest
from planted import load, mutants, network_named, network_report, programs, report_of, right

from autograd_core import check_backprop

pytestmark = pytest.mark.filterwarnings("error")

TUNING = programs("networks", held_out=False)
ALL = TUNING | programs("networks", held_out=True)
W = {"w": np.array([1.0, -2.0])}
G = {"w": np.array([2.0, -4.0])}


def squares(p):
    return np.sum(p["w"] ** 2)


@pytest.mark.parametrize("name", ALL)
def test_a_right_program_passes(name):
    for seed in range(3):
        assert set(network_report(right(ALL[name]), seed).marks.values()) == {"right"}


@pytest.mark.slow
def test_planted_slips_are_caught_and_named():
    planted = [mutant for source in TUNING.values() for mutant in mutants(source)]
    reports = [(network_report(source), arrays, slip) for source, arrays, slip in planted]
    assert not any(report.passed for report, _, _ in reports)
    assert sum(network_named(*case) for case in reports) >= 0.95 * len(reports)


def test_the_words():
    source = right(ALL["tanh_regression"])
    forgotten = network_report(source.replace(" * (1 - h**2)", ""))
    assert forgotten.hints["W1"] == "dW1 is what you get if tanh's slope is left out."
    summed = network_report(source.replace(" / n", ""))
    assert str(summed).count("32 times too large: the batch size?") == 1


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_one_wrong_entry_among_a_hundred_thousand(dtype):
    loss, params, grads = load(right(ALL["relu_softmax"]))["build"](0, 32, (784, 128, 10))
    params, grads = ({k: x.astype(dtype) for k, x in d.items()} for d in (params, grads))
    assert check_backprop(loss, params, grads).passed
    grads["dW1"][500, 77] += 3 * grads["dW1"].std()
    assert report_of(check_backprop, loss, params, grads).slips == {"W1": "unknown"}


@pytest.mark.parametrize("at_zero", [0, 0.5, 1])
def test_each_convention_at_a_kink_and_no_other_slope(at_zero):
    params, v = {"w": np.array([0.0, 0.0, 2.0, -1.0])}, np.array([3.0, -5.0, 7.0, 1.0])

    def check(slope):
        grads = {"w": v * [slope, slope, 1, 0]}
        return report_of(check_backprop, lambda p: v @ np.maximum(p["w"], 0), params, grads)

    assert (check(at_zero).passed, check(at_zero).kinks) == (True, ["w"])
    assert not check(at_zero + 1.2).passed


def test_the_kink_of_another_function():
    assert check_backprop(lambda p: abs(p["w"]).sum(), {"w": [0, 2]}, {"w": [0, 1]}).kinks == ["w"]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_at_a_minimum_rounding_is_no_fault(dtype):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50, 40)).astype(dtype), rng.normal(size=50).astype(dtype)
    w = np.linalg.lstsq(X, y)[0]
    grads = {"w": 2 * X.T @ (X @ w - y) / 50}
    assert check_backprop(lambda p: np.mean((X @ p["w"] - y) ** 2), {"w": w}, grads).passed


def test_the_arrays_are_left_alone_even_by_a_loss_that_writes_to_them():
    def loss(p):
        p["w"] *= p["w"]
        return p["w"].sum()

    params = {"w": np.array([1, -2])}
    assert check_backprop(loss, params, G).passed
    assert (params["w"].tolist(), G["w"].tolist()) == ([1, -2], [2, -4])


@pytest.mark.parametrize("bad", [[np.nan, -4], [np.inf, -4], [0, 0]])
def test_gradients_that_are_no_numbers_or_zeros_are_wrong(bad):
    assert report_of(check_backprop, squares, W, {"w": bad}).marks == {"w": "wrong"}


def test_it_says_when_rounding_hides_the_slopes():
    with pytest.warns(RuntimeWarning, match="Unable to tell for w"):
        assert check_backprop(lambda p: 1e15 + squares(p), W, G).unclear == ["w"]


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((lambda p: squares(p) + np.random.rand(), W, G), ValueError, "two answers"),
        ((lambda p: squares(W), W, G), ValueError, "from its argument"),
        ((lambda p: p["w"] ** 2, W, G), TypeError, "one number"),
        ((lambda p: np.log(p["w"]).sum(), W, G), ValueError, "loss is nan"),
        ((lambda w, b: 0, W, G), TypeError, "the dict of parameters"),
        ((3.0, W, G), TypeError, "a function first"),
        ((squares, [W["w"]], G), TypeError, "dict of arrays"),
        ((squares, W, {}), ValueError, "empty"),
        ((squares, W, {"v": [1, 2]}), ValueError, "nothing for w"),
        ((squares, W, {"w": None}), TypeError, "real numbers"),
        ((squares, {"w": [np.nan, 1]}, G), ValueError, "finite"),
    ],
)
def test_bad_input_is_explained(arguments, error, words):
    with pytest.raises(error, match=words):
        check_backprop(*arguments)


def test_a_loss_that_cannot_be_watched_is_run_on_values():
    source = right(ALL["tanh_regression"]).replace(" * (1 - h**2)", "")
    source = source.replace("np.mean((np.tanh(X", "np.mean((np.tanh(np.array(X")
    source = source.replace('p["b1"]) @ p["W2"]', 'p["b1"])) @ p["W2"]')
    assert network_named(network_report(source), "W1,b1", "missing slope=tanh")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("y]).mean(), p,", 'y]).mean() + 1e-4 * np.sum(p["W2"] ** 2), p,'),
        ("d.sum(axis=0)", "np.full(c, d.sum())"),
        ("y]).mean()", "y] + 1e-3).mean()"),
    ],
)
def test_no_missing_slope_is_made_up(old, new):
    source = right(ALL["relu_softmax"]).replace(old, new)
    for seed in range(3):
        report = network_report(source, seed)
        assert not report.passed
        assert "missing slope" not in report.slips.values()
