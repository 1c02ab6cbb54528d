import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import nn
from nn.data import Examples, columns_of, remember_columns, table

ROWS = [[1.5, 1.0], [2.5, 0.0], [3.5, 1.0]]
A, B = [1.5, 2.5, 3.5], [True, False, True]
FRAME = pd.DataFrame(ROWS, columns=["a", "b"])
DAYS = [datetime.timedelta(days=1), None, datetime.timedelta(days=2)]


def trained_on(X, y=None):
    def model(x):
        return x[0]

    examples = Examples(X, y)
    remember_columns(model, examples.columns, examples.target_columns)
    return model


@pytest.mark.parametrize(
    "X",
    [
        pl.DataFrame({"a": list(map(Decimal, A)), "b": B}),
        pd.DataFrame({"a": list(map(Decimal, A)), "b": B}),
        pd.DataFrame({"a": A, "b": B}).convert_dtypes(),
        pd.DataFrame({"a": A, "b": B}).astype("category"),
        pd.DataFrame(ROWS, columns=["columns", "toarray"]),
        pd.DataFrame(ROWS, columns=["a", "a"]),
        FRAME.astype(pd.SparseDtype(float, 0)),
        FRAME.to_records(index=False),
        pd.Series(ROWS),
        pl.Series(ROWS),
        [row for _, row in FRAME.iterrows()],
        sparse.csr_array(ROWS),
        np.array(ROWS, object),
    ],
)
def test_any_form_gives_its_rows(X):
    assert table(X, "X").tolist() == ROWS


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (pd.DataFrame({"a": A, "b": DAYS}), r"column 1 \('b'\).*days or seconds"),
        (pl.DataFrame({"a": A, "b": DAYS}), r"column 1 \('b'\).*days or seconds"),
        (pl.DataFrame({"a": [1], "b": [datetime.date(2020, 1, 1)]}), "days or seconds"),
        (np.array(["NaT"], "timedelta64[ns]"), "NaT"),
        ([[1.0, np.timedelta64("NaT")]], "NaT.* row 0, column 1"),
        (pl.DataFrame({"a": A, "b": [True, None, True]}), r"None in row 1, column 1 \('b'\)"),
        (pl.DataFrame({"a": A, "b": ["1", "2", "3"]}), "text '1' in row 0, column 1"),
        (pd.Series([1, None], name="age"), r"NaN in row 1, column 0 \('age'\)"),
        (sparse.csr_array((14_000, 100_000)), "11.2 GB"),
        ([[1, 2j]], "2j in row 0, column 1"),
        ([10**400], "too large"),
        ([[1, 2], 3], "ragged at row 1"),
        ([[[1, 2]], [[1]]], "ragged inside row 1"),
        ([[[1, np.inf]]], r"inf in row 0, at \[0, 1\]"),
        (pd.DataFrame(), "empty"),
    ],
)
def test_what_is_not_a_number_is_refused_by_its_place(X, cause):
    with pytest.raises(ValueError, match=cause):
        Examples(X)


def test_each_example_keeps_its_shape():
    X, y = np.arange(24).reshape(2, 2, 3, 2), np.arange(4).reshape(2, 2, 1)
    examples = Examples(X, y)
    assert examples.rows.shape == (2, 14)
    assert examples.split(examples.numbers(1)) == (X[1].tolist(), y[1].tolist())


@pytest.mark.parametrize("names", [["a", "b"], [0, 1], [2020, 2021], [("x", 1), ("x", 2)]])
def test_columns_are_matched_by_name(names):
    frame = pd.DataFrame(ROWS, columns=names)
    swapped = frame.iloc[:, ::-1]
    assert Examples(swapped, model=trained_on(frame)).rows.tolist() == ROWS
    assert Examples(frame, swapped, model=trained_on(frame, frame)).rows[:, 2:].tolist() == ROWS
    validation = Examples(swapped, swapped, like=Examples(frame, frame))
    assert validation.rows.tolist() == [row * 2 for row in ROWS]


@pytest.mark.parametrize(
    "X",
    [
        pl.DataFrame({"b": B, "a": A}),
        [row for _, row in FRAME[["b", "a"]].iterrows()],
        FRAME[["b", "a"]].to_records(index=False),
        ROWS,
        pd.DataFrame(ROWS),
        pl.DataFrame(ROWS, orient="row"),
    ],
)
def test_names_carry_between_libraries_and_data_without_them_goes_by_position(X):
    assert Examples(X, model=trained_on(FRAME)).rows.tolist() == ROWS


@pytest.mark.parametrize(
    ("known", "X", "cause"),
    [
        (FRAME, FRAME.rename(columns={"b": "c"}), r"lacks \['b'\] and has \['c'\]"),
        (FRAME, FRAME.assign(c=1), r"has \['c'\]"),
        (FRAME.a, FRAME.b, r"lacks \['a'\]"),
        (pl.Series("a", A), pl.Series("b", A), r"lacks \['a'\]"),
        (FRAME, FRAME.iloc[0], r"df.iloc\[\[i\]\]"),
        (FRAME[["a", "a", "b"]], FRAME[["a", "b", "a"]], "repeated"),
        (pd.DataFrame(ROWS), pd.DataFrame(ROWS, columns=[1, 2]), r"lacks \['0'\]"),
    ],
)
def test_other_names_are_refused(known, X, cause):
    with pytest.raises(ValueError, match=cause):
        Examples(X, model=trained_on(known))


def test_validation_has_the_same_targets_but_a_model_may_learn_new_ones():
    with pytest.raises(ValueError, match="training y has"):
        Examples(FRAME, FRAME.b, like=Examples(FRAME, FRAME.a))
    assert Examples(FRAME, FRAME.b, model=trained_on(FRAME, FRAME.a)).target_columns == ["b"]


@pytest.mark.parametrize("engine", ["eager", "compiled"])
def test_fit_validation_and_predict_match_columns(engine):
    def trained(frame):
        model = nn.Neuron(2, "linear", seed=0)
        options = {"loss": nn.mse, "optimizer": nn.SGD(model.parameters()), "engine": engine}
        first = nn.fit(model, FRAME, A, epochs=2, validation=(frame, A), **options)
        second = nn.fit(model, frame, A, epochs=2, **options)
        return first.validation_cost, second.cost, nn.predict(model, frame, engine=engine).tolist()

    assert trained(FRAME[["b", "a"]]) == trained(ROWS)


def test_a_module_and_its_methods_share_their_columns():
    model = nn.Neuron(2)
    remember_columns(model.forward, ["a", "b"])
    remember_columns(model, None)
    assert model.feature_names_in_ == columns_of(model.forward) == ["a", "b"]


@pytest.mark.parametrize(
    ("left", "right", "cause"),
    [
        ([2, 0, 1], [0, 1, 2], "another order: row 0 is 2 in one and 0"),
        (list("abc"), list("acb"), r"y.loc\[X.index\]"),
        ([0, 2, 3], [0, 1, 3], "different indexes: row 1"),
    ],
)
def test_indexes_that_show_a_mismatch_are_refused(left, right, cause):
    with pytest.raises(ValueError, match=cause):
        Examples(FRAME.set_axis(left), pd.Series(B, index=right))


@pytest.mark.parametrize(("left", "right"), [([7, 3, 5], [7, 3, 5]), ([0, 1, 2], [7, 3, 5])])
def test_equal_or_reset_indexes_go_by_position(left, right):
    assert Examples(FRAME.set_axis(left), pd.Series(B, index=right)).rows[:, 2].tolist() == B


def first_over_255(x):
    a = np.array(x)
    a[0] = a[0] / 255
    return a[0]


@pytest.mark.parametrize("engine", ["eager", "compiled"])
@pytest.mark.parametrize("others", [[], [[0.5]]])
@pytest.mark.parametrize(
    ("model", "right"), [(lambda x: (np.array(x) ** 6)[0], 2020**6), (first_over_255, 2020 / 255)]
)
def test_a_rows_answer_depends_on_nothing_else(model, right, others, engine):
    assert nn.predict(model, [[2020], *others], engine=engine)[0] == pytest.approx(right)


def test_a_whole_number_can_still_index():
    y, half = Examples([[2, 0.5], [0.1, 1]]).numbers(0)
    picks = [y, y - 1, 3 - y, y * y, y // 2, 5 % y, -y, y**2, y + 1]
    assert ["abcde"[k] for k in picks] == list("cbbebbded")
    assert (list(range(y)), {2: "two"}[y], np.arange(5)[y], f"{y:d}") == ([0, 1], "two", 2, "2")
    with pytest.raises(TypeError):
        "abc"[y + half]


def test_a_model_that_is_called_on_a_named_row_matches_it_by_name():
    frame, model = pd.DataFrame({"a": [1.0, 2.0], "b": [30.0, 40.0]}), nn.Neuron(2, "linear")
    nn.fit(model, frame, [0, 1], loss=nn.mse, optimizer=nn.SGD(model.parameters()), epochs=1)
    model.weights, model.biases = [1, 10], 0
    for row in (frame.iloc[1], frame[["b", "a"]].iloc[1], pd.Series([2, 40]), np.array([2, 40])):
        assert model(row).data == nn.Sequential(model, abs)(row).data == 402
    with pytest.raises(ValueError, match=r"x lacks \['b'\] and has \['c'\]"):
        model(pd.Series({"a": 2, "c": 40}))


def test_rows_that_were_dropped_from_x_and_y_apart_are_refused():
    frame = pd.DataFrame({"a": [0.0, 1, 2, None], "y": [None, 1, 2, 3]})
    for X, y in [(frame[["a"]], frame.y), (frame[["y"]], frame.a)]:
        with pytest.raises(ValueError, match="different indexes: row 0"):
            Examples(X.dropna(), y.dropna())
    assert len(Examples(FRAME, pd.Series(B, index=[80, 81, 82]))) == 3
