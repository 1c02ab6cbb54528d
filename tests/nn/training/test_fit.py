"""`fit` and `minimize`: stopping, divergence, Ctrl-C, and data as people hold it."""

import _thread
import itertools
import math
import random
import sys
import threading

import numpy as np
import pandas as pd
import pytest

import nn
from autograd_core import Value

X = [[0, 1], [1, 0], [1, 1], [2, 0], [3, 1]]
Y = [1, 0, 1, 0, 1]


@pytest.fixture(params=["eager", "compiled"])
def engine(request):
    return request.param


def parabola(engine, lr, start=3.0, **settings):
    """(θ − 1)², where each step multiplies the error by 1 − 2α."""
    theta = Value(start)
    optimizer = nn.SGD([theta], lr=lr)
    settings = {"epochs": 5000, "progress": False, "engine": engine, **settings}
    try:
        history = nn.fit(lambda x: theta, [0], [1], loss=nn.mse, optimizer=optimizer, **settings)
        assert history.stop_reason != "interrupted"
    except nn.Interrupted as stop:
        history = stop.history
    return history, theta.data, optimizer.steps


def fitted(X=X, y=Y, model=None, **settings):
    model = model or nn.MLP(2, [3, 1], "tanh", "sigmoid", seed=0)
    settings = {"loss": nn.bce, "epochs": 3, "optimizer": nn.Adam(model.parameters()), **settings}
    return nn.fit(model, X, y, **settings).cost + [p.data for p in model.parameters()]


def test_the_history_of_a_parabola(engine):
    history, theta, steps = parabola(engine, 0.75, epochs=3)
    assert (history.cost, history.grad_norm) == ([4, 1, 0.25], [4, 2, 1])
    assert (history.grad_cosine, history.stop_reason) == ([0, -1, -1], "epochs")
    assert (theta, steps) == (0.75, 3)


@pytest.mark.parametrize("lr", [0.25, 0.002])  # within the first plan of epochs, and long after
def test_the_stopping_rules_stop_at_their_epoch(engine, lr):
    errors = 2 * (1 - 2 * lr) ** np.arange(5000)
    for rule, epochs in [
        ("grad_tol", 1 + np.argmax(2 * errors <= 1e-3)),
        ("tol", 2 + np.argmax(-np.diff(errors**2) <= 1e-3)),
    ]:
        history, theta, steps = parabola(engine, lr, **{rule: 1e-3})
        assert (history.stop_reason, len(history.cost), steps) == (rule, epochs, epochs)
        assert theta == pytest.approx(1 + errors[epochs], rel=1e-12)


def test_early_stopping_keeps_the_best_parameters(engine):
    history, theta, _ = parabola(engine, 0.25, validation=([0], [1.5]), patience=2)
    assert history.validation_cost == [0.25, 0, 1 / 16, 9 / 64]  # θ is 2, 1.5, 1.25, 1.125
    assert (history.stop_reason, history.best_epoch, theta) == ("patience", 1, 1.5)


def test_divergence_stops_the_run_with_finite_parameters(engine):
    with pytest.warns(nn.DivergenceWarning, match="below 1.5"):
        history, theta, steps = parabola(engine, 1.5, start=1 + 2.0**60)
    assert (history.stop_reason, len(history.cost), steps) == ("diverged", 452, 452)
    assert theta == 2.0**512  # the first whose square overflows
    with pytest.warns(nn.DivergenceWarning, match="step was not finite"):
        history, theta, steps = parabola(engine, 1e308)
    assert (history.stop_reason, theta, steps) == ("diverged", 3, 0)


def test_a_stop_comes_before_a_later_divergence(engine):
    history, _, steps = parabola(engine, 1.5, start=1 + 2.0**-20, tol=1e-3, epochs=10_000)
    assert (history.stop_reason, steps) == ("tol", 2)


@pytest.mark.parametrize("delay", [0.05, 0.11, 0.17])
def test_ctrl_c_keeps_the_training_and_its_history(engine, delay):
    parabola(engine, 0.1, epochs=1)
    theta = [Value(0), Value(0)]
    optimizer, timer = nn.SGD(theta, lr=1), threading.Timer(delay, _thread.interrupt_main)

    def model(x):
        return theta[0] + theta[1]

    def loss(a, y):  # a slope of 1 for ever
        return a

    original = nn.training.loop.Loop._loop

    def loop(self):
        timer.start()
        return original(self)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nn.training.loop.Loop, "_loop", loop)
        with pytest.raises(nn.Interrupted) as stop:
            nn.fit(model, [0], [0], loss=loss, optimizer=optimizer, epochs=10**10, engine=engine)
    history = stop.value.history
    assert history.stop_reason == "interrupted"
    assert theta[0].data == theta[1].data == -optimizer.steps < 0
    assert optimizer.steps - len(history.cost) in (0, 1)
    assert history.cost == [-2 * epoch for epoch in range(len(history.cost))]
    assert len(history.grad_norm) == len(history.cost)


def test_ctrl_c_at_every_call_leaves_a_true_history(engine):
    """Python takes a signal as a function starts, so this tries each start within the loop."""
    parabola(engine, 0.25, epochs=1)
    for fatal in itertools.count():
        calls, inside = itertools.count(), []

        def interrupt(frame, event, _, calls=calls, inside=inside, fatal=fatal):
            if frame.f_code.co_name == "_loop":
                inside[:] = [True] * (event == "call" or (bool(inside) and event != "return"))
            ours = frame.f_globals.get("__name__", "").startswith("nn.")
            if inside and ours and event == "call" and next(calls) == fatal:
                raise KeyboardInterrupt

        sys.setprofile(interrupt)
        try:
            history, theta, steps = parabola(engine, 0.25, epochs=3, validation=([0], [1]))
        finally:
            sys.setprofile(None)
        assert history.cost == [4, 1, 0.25][: len(history.cost)]
        assert theta == [3, 2, 1.5, 1.25][steps]
        assert steps - len(history.cost) in (0, 1)
        if history.stop_reason == "epochs":
            break
    assert fatal > 20


def test_ctrl_c_in_a_callback(engine):
    def callback(history):
        if len(history.cost) == 2:
            raise KeyboardInterrupt

    history, theta, _ = parabola(engine, 0.25, callback=callback)
    assert (history.stop_reason, history.cost, theta) == ("interrupted", [4, 1], 1.5)


def test_a_second_fit_carries_on(engine):
    def run(*lengths):
        model = nn.MLP(2, [3, 1], "tanh", "sigmoid", seed=0)
        optimizer = nn.Adam(model.parameters())
        return [fitted(model=model, optimizer=optimizer, epochs=n, engine=engine) for n in lengths]

    assert run(2, 3)[-1][3:] == run(5)[-1][5:]


def test_the_seed_decides_the_batches(engine):
    def run(**settings):
        return fitted(batch_size=2, engine=engine, **settings)

    assert run(seed=1) == run(seed=1) != run(seed=2) != run(shuffle=False)
    random.seed(0)
    first = run()
    random.seed(0)
    assert run() == first


def test_a_bar_shows_on_long_runs_only(capsys, monkeypatch):
    fitted()
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("nn.training.progress.QUIET_SECONDS", -1)
    fitted(progress=False)
    assert capsys.readouterr().err == ""
    fitted()
    assert "3/3" in capsys.readouterr().err


def test_other_values_keep_their_gradients(engine):
    w, other = Value(1), Value(2)
    other.grad = 7
    nn.fit(lambda x: w * other, X, Y, loss=nn.mse, optimizer=nn.SGD([w]), epochs=2, engine=engine)
    nn.minimize(lambda u: u * other, [1], steps=2)
    assert (w.grad, other.grad, other.data) == (0, 7, 2)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (np.array(X, np.float32), np.array(Y, bool)),
        (np.asfortranarray(np.array(X, np.uint8)), np.array(Y)[:, None]),
        (tuple(map(tuple, X)), [[y] for y in Y]),
        (np.array(X, object), tuple(Y)),
        (pd.DataFrame(X, index=[9, 7, 5, 3, 1]), pd.Series(Y, index=[9, 7, 5, 3, 1])),
        (pd.DataFrame(X).astype({0: "Int64", 1: bool}), pd.DataFrame({"y": Y}).astype("Float64")),
        ([np.array(row) for row in X], pd.Series(Y, dtype="category")),
    ],
)
def test_data_in_any_form_gives_the_same_bits(x, y, engine):
    assert fitted(x, y, engine=engine) == fitted(engine=engine)


def changed(row, column, cell):
    return [
        [cell if (i, k) == (row, column) else x for k, x in enumerate(r)] for i, r in enumerate(X)
    ]


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"X": changed(3, 1, math.nan)}, ValueError, "NaN in row 3, column 1"),
        ({"X": changed(2, 0, math.inf)}, ValueError, "inf in row 2, column 0"),
        ({"X": changed(3, 1, "7")}, ValueError, "text '7' in row 3, column 1"),
        ({"X": changed(4, 0, None)}, ValueError, "None in row 4, column 0"),
        (
            {"X": pd.DataFrame(changed(3, 1, "?"), columns=["a", "b"])},
            ValueError,
            r"row 3, column 1 \('b'\)",
        ),
        ({"X": pd.DataFrame(changed(3, 1, None), dtype="Int64")}, ValueError, "row 3, column 1"),
        ({"X": np.ma.masked_equal(X, 3)}, ValueError, "row 4, column 0"),
        ({"X": [*X[:4], [1]]}, ValueError, "ragged at row 4, column 1"),
        ({"X": np.zeros((5, 3))}, ValueError, "takes 2 input.*given 3"),
        ({"X": [], "y": []}, ValueError, "X is empty"),
        ({"X": "data.csv"}, TypeError, "X must be a list"),
        ({"y": Y[:4]}, ValueError, "X has 5 rows and y has 4"),
        ({"y": None}, TypeError, "y is None"),
        (
            {"y": [1, 0, 1, 0, -1], "batch_size": 1, "shuffle": False},
            ValueError,
            "row 4 of X.*target",
        ),
        ({"validation": (X, [1, 0, 2, 0, 1])}, ValueError, "row 2 of the validation X"),
        ({"validation": (Y, Y)}, ValueError, "validation X and y have 1 and 1"),
        ({"validation": 0.2}, TypeError, "pair"),
        ({"patience": 3}, ValueError, "validation="),
        ({"optimizer": nn.SGD(nn.Neuron(2).parameters())}, ValueError, "another model"),
        ({"optimizer": nn.SGD}, TypeError, "optimizer must be"),
        ({"loss": "mse"}, TypeError, "nn.mse"),
        ({"loss": lambda a, y: [a]}, TypeError, "loss of one example"),
        ({"epochs": -1}, ValueError, "epochs must be at least 0"),
        ({"batch_size": 0}, ValueError, "batch_size"),
        ({"tol": math.nan}, ValueError, "tol"),
        ({"engine": "compield"}, ValueError, "Did you mean 'compiled'"),
    ],
)
def test_bad_input_is_named_and_moves_nothing(settings, error, message, engine):
    model = nn.MLP(2, [3, 1], "tanh", "sigmoid", seed=0)
    before = list(map(repr, model.parameters()))
    with pytest.raises(error, match=message):
        fitted(model=model, **{"engine": engine, **settings})
    assert list(map(repr, model.parameters())) == before


def test_predict_has_a_column_for_each_output(engine):
    assert nn.predict(lambda x: x[0] + x[1], X, engine=engine).tolist() == [1, 1, 2, 2, 4]
    assert nn.predict(lambda x: [x[0], 2 * x[0]], [1, 2], engine=engine).tolist() == [
        [1, 2],
        [2, 4],
    ]
    with pytest.raises(ZeroDivisionError, match="row 1 of X"):
        nn.predict(lambda x: 1 / x[1], X, engine=engine)


def test_minimize():
    history = nn.minimize(lambda t: (t - 1) ** 2, 3, lr=0.25, grad_tol=1)
    assert (history.path, history.cost) == ([(3,), (2,), (1.5,), (1.25,)], [4, 1, 0.25])
    assert history.stop_reason == "grad_tol"
    adam = nn.minimize(lambda t: t * 5, [0], optimizer=nn.Adam, lr=0.1, steps=2)
    assert adam.path[-1] == pytest.approx((-0.2,))
    with pytest.raises(TypeError, match="must compute a Value"):
        nn.minimize(lambda t: t.data**2, [1])
