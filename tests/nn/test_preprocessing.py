import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import MinMaxScaler as Peer

import nn

TRAIN = [[20, 30_000, 7], [60, 90_000, 7], [35, 41_000, 7]]
TEST = [[18, 200_000, 8]]


@pytest.mark.parametrize("feature_range", [(0, 1), (-1, 1)])
@pytest.mark.parametrize("form", [list, np.int32, lambda X: pd.DataFrame(X, index=[5, 1, 3])])
def test_the_scaler_agrees_with_scikit_learn(feature_range, form):
    scaler, peer = nn.MinMaxScaler(feature_range), Peer(feature_range)
    assert_allclose(scaler.fit_transform(form(TRAIN)), peer.fit_transform(TRAIN), atol=1e-14)
    assert_allclose(scaler.transform(TEST), peer.transform(TEST))
    assert_allclose(scaler.inverse_transform(scaler.transform(TEST)), TEST)


def test_a_flat_input_stays_flat_and_unchanged_and_its_ends_are_exact():
    x = np.array([0.1, 49.1])
    assert nn.MinMaxScaler((-1, 1)).fit_transform(x).tolist() == [-1, 1]
    assert x.tolist() == [0.1, 49.1]


@pytest.mark.parametrize("form", [list, np.float32, pd.Series, lambda y: np.c_[y], pd.Categorical])
def test_one_hot_of_class_indices(form):
    assert_array_equal(nn.one_hot(form([2, 0, 2])), np.eye(3)[[2, 0, 2]])


@pytest.mark.parametrize(
    ("labels", "classes", "columns", "count"),
    [
        ([True, False], None, [1, 0], 2),
        ([1], 4, [1], 4),
        (["b", "c", "a"], None, [1, 2, 0], 3),
        (pd.Series(["b", "a"], index=[9, 3]), ["c", "b", "a"], [1, 2], 3),
        ([1, -1], {1, -1}, [1, 0], 2),
    ],
)
def test_one_hot_of_other_labels(labels, classes, columns, count):
    assert_array_equal(nn.one_hot(labels, classes), np.eye(count)[columns])


FRAME = pd.DataFrame({"age": [1, 2], "income": [3, 4]})


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: nn.MinMaxScaler((1, 0)), ValueError, "lower end first"),
        (lambda: nn.MinMaxScaler((0, math.nan)), ValueError, "finite"),
        (lambda: nn.MinMaxScaler(TRAIN), TypeError, "pair"),
        (lambda: nn.MinMaxScaler().transform(TEST), ValueError, "fit"),
        (lambda: nn.MinMaxScaler().fit([]), ValueError, "empty"),
        (lambda: nn.MinMaxScaler().fit([[1, 2], [3, math.nan]]), ValueError, "row 1, column 1"),
        (lambda: nn.MinMaxScaler().fit([-1e308, 1e308]), ValueError, "Column 0"),
        (lambda: nn.MinMaxScaler().fit(TRAIN).transform(TEST[0]), ValueError, r"3 column.*\[x\]"),
        (lambda: nn.MinMaxScaler().fit(FRAME).transform(FRAME.iloc[:, ::-1]), ValueError, "income"),
        (lambda: nn.one_hot([]), ValueError, "empty"),
        (lambda: nn.one_hot("abc"), TypeError, "list"),
        (lambda: nn.one_hot([0, -1]), ValueError, "row 1 is -1"),
        (lambda: nn.one_hot([0.5]), ValueError, "row 0 is 0.5"),
        (lambda: nn.one_hot([0, "a"]), ValueError, "row 1 is 'a'"),
        (lambda: nn.one_hot(["a", math.nan]), ValueError, "nan in row 1"),
        (lambda: nn.one_hot(["a", None]), ValueError, "None in row 1"),
        (lambda: nn.one_hot([3], 3), ValueError, "0 to 2"),
        (lambda: nn.one_hot([0], -1), ValueError, "classes"),
        (lambda: nn.one_hot(["x"], ["a"]), ValueError, "row 0 is 'x'"),
        (lambda: nn.one_hot(["a"], ["a", "a"]), ValueError, "twice"),
        (lambda: nn.one_hot(np.eye(2)), ValueError, "one column"),
        (lambda: nn.one_hot([10**12]), ValueError, "limit"),
    ],
)
def test_mistakes_are_named(call, error, cause):
    with pytest.raises(error, match=cause):
        call()
