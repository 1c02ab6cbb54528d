import json
import math
from pathlib import Path

import pytest

import nn
from autograd_core import Value

TORCH = json.loads((Path(__file__).parents[1] / "fixtures/optimizer_paths.json").read_text("utf-8"))
X, Y = TORCH["X"], TORCH["y"]
each_case = pytest.mark.parametrize(
    "case",
    [case for case in TORCH["cases"] if not case["fit"]],
    ids=lambda case: "-".join([case["optimizer"], *case["options"]]),
)
each_optimizer = pytest.mark.parametrize("kind", [nn.SGD, nn.RMSprop, nn.Adam, nn.AdamW])


def start(case):
    model = nn.MLP(2, [2, 1], "tanh")
    for p, data in zip(model.parameters(), TORCH["start"], strict=True):
        p.data = data
    return model, getattr(nn, case["optimizer"])(model.parameters(), **case["options"])


def numbers(model):
    return [p.data for p in model.parameters()]


@each_case
def test_step_follows_pytorch(case):
    model, optimizer = start(case)
    for step, expected in case["after"].items():
        while optimizer.steps < int(step):
            optimizer.zero_grad()
            (sum((model(x) - y) ** 2 for x, y in zip(X, Y, strict=True)) / len(X)).backward()
            optimizer.step()
        assert numbers(model) == pytest.approx(expected, rel=1e-9, abs=0)


@each_case
@pytest.mark.parametrize("engine", ["eager", "compiled"])
def test_fit_follows_pytorch_and_carries_on_where_it_stopped(case, engine):
    model, optimizer = start(case)
    done = 0
    for (step, expected), cost in zip(case["after"].items(), case["costs"], strict=True):
        history = nn.fit(
            model, X, Y, loss=nn.mse, optimizer=optimizer, epochs=int(step) - done, engine=engine
        )
        done = int(step)
        assert history.engine == engine
        assert history.cost[-1] == pytest.approx(cost, rel=1e-9, abs=0)
        assert numbers(model) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("kind", "gradient", "lr", "expected"),
    [(nn.Adam, 1e-8, 0.1, -0.05), (nn.RMSprop, 1e-4, 0.01, -100 / 1001)],
)
def test_eps_is_outside_the_square_root(kind, gradient, lr, expected):
    p = Value(0.0)
    p.grad = gradient
    kind([p], lr).step()
    assert p.data == pytest.approx(expected, rel=1e-12)


@each_optimizer
def test_a_parameter_listed_twice_moves_once(kind):
    once, twice = Value(1.0), Value(1.0)
    once.grad = twice.grad = 2.0
    kind([once], 0.1).step()
    kind([twice, twice], 0.1).step()
    assert twice.data == once.data < 1.0


@each_optimizer
def test_a_frozen_parameter_does_not_decay(kind):
    p = Value(1.0)
    optimizer = kind([p], 0.1, weight_decay=0.5)
    p.requires_grad = False
    optimizer.step()
    assert p.data == 1.0


def test_a_new_rate_is_used_and_zero_grad_forgets():
    p = Value(0.0)
    optimizer = nn.SGD([p], 0.5)
    p.grad, optimizer.lr = 1.0, 0.25
    optimizer.step()
    optimizer.zero_grad()
    assert (p.data, p.grad) == (-0.25, 0.0)


@each_optimizer
@pytest.mark.parametrize(
    ("params", "options", "error", "cause"),
    [
        ([], {}, ValueError, "no parameters"),
        ([1.0], {}, TypeError, "float"),
        ([Value(1.0) * 2], {}, ValueError, "leaves"),
        (nn.Neuron(1, seed=0), {}, TypeError, r"model\.parameters\(\)"),
        ([Value(1.0)], {"lr": -0.1}, ValueError, "lr"),
        ([Value(1.0)], {"lr": math.nan}, ValueError, "lr"),
        ([Value(1.0)], {"lr": "0.1"}, TypeError, "lr"),
        ([Value(1.0)], {"weight_decay": -1}, ValueError, "weight_decay"),
        ([Value(1.0)], {"learning_rate": 0.1}, TypeError, "learning_rate"),
    ],
)
def test_bad_settings_are_named(kind, params, options, error, cause):
    with pytest.raises(error, match=cause):
        kind(params, **options)


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        (nn.SGD, {"nesterov": True}, "momentum"),
        (nn.RMSprop, {"alpha": 1}, "alpha"),
        (nn.Adam, {"betas": (0.9, 1.0)}, "betas"),
        (nn.Adam, {"eps": 0}, "eps"),
    ],
)
def test_options_that_make_no_sense_are_named(kind, options, cause):
    with pytest.raises(ValueError, match=cause):
        kind([Value(1.0)], **options)
