"""gradcheck on every operation, layer, activation and loss; and on each rule, once corrupted."""

import contextlib
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

import nn
from autograd_core import dot, grad, gradcheck, mean
from nn.layers import ACTIVATIONS

bench = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[4] / "benchmarks/checks.py")))

pytestmark = pytest.mark.filterwarnings("error")
each_operation = pytest.mark.parametrize("op", bench.OPS.values(), ids=repr)

X = [0.4, -1.3]


def cases(op, powers):
    found = list(bench.cases_of(op, powers))
    assert found
    return found


@each_operation
def test_each_operation_is_confirmed_at_ordinary_points(op):
    for f, at, _ in cases(op, [0]):
        assert {row.status for row in gradcheck(f, *at).rows} == {"ok"}


@each_operation
def test_each_operation_raises_no_alarm_at_extreme_points(op):
    for f, at, _ in cases(op, [-12, 12]):
        assert bench.ours(f, at).passed, at


@each_operation
def test_each_operations_second_derivatives(op):
    f, at, _ = cases(op, [0])[0]

    def along_a_line(*xs):
        return dot(grad(f(*xs) ** 2, xs, create_graph=True), bench.ORDINARY[: len(xs)])

    assert bench.ours(along_a_line, at).passed


@each_operation
def test_each_corruption_of_each_rule_is_caught_and_named(op):
    with contextlib.closing(bench.corruptions(cases(op, [0])[:2])) as corruptions:
        for way, f, at, name, slip in corruptions:
            report = bench.ours(f, at)
            assert (report.op, slip in report.slips) == (name, True), way


def test_random_functions_raise_no_alarm():
    for f, at, _ in bench.random_cases(seed=0, count=150, widest=6):
        assert bench.ours(f, at).passed, at


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_each_activation_in_a_layer(activation):
    layer = nn.Layer(2, 3, activation, seed=1)
    report = gradcheck(lambda *x: dot(layer(x), [1, -2, 4]), *X, params=layer.parameters())
    assert [row.status for row in report.rows] == ["ok"] * 11


def test_a_neuron_and_a_sequence_that_shares_a_layer():
    shared = nn.Layer(2, 2, "tanh", seed=1)
    model = nn.Sequential(shared, shared, nn.Neuron(2, "sigmoid", seed=2))
    report = gradcheck(lambda *x: model(x), *X, params=model.parameters())
    assert [row.status for row in report.rows] == ["ok"] * 11


@pytest.mark.parametrize("hidden", ["relu", "tanh"])
@pytest.mark.parametrize(
    ("output", "loss"),
    [
        ("linear", lambda a: nn.mse(a, [1, 0, 2])),
        ("sigmoid", lambda a: nn.bce(a, [1, 0, 0.3])),
        ("sigmoid", lambda a: nn.bce([0.9 * p for p in a], [1, 0, 0.3])),
        ("linear", lambda z: nn.bce(z, [1, 0, 0.3], from_logits=True)),
        ("softmax", lambda p: nn.cross_entropy(p, 2)),
        ("softmax", lambda p: nn.cross_entropy([0.7 * q + 0.1 for q in p], [0.2, 0.3, 0.5])),
        ("linear", lambda z: nn.cross_entropy(z, [0, 1, 0], from_logits=True)),
    ],
)
def test_each_loss_on_a_network(hidden, output, loss):
    model = nn.MLP(2, [4, 3], hidden, output, seed=3)
    report = gradcheck(
        lambda: mean([loss(model(x)) for x in (X, [1, 2])]), params=model.parameters()
    )
    assert [row.status for row in report.rows] == ["ok"] * 27


@pytest.mark.parametrize("z", [29.9, 30, 30.1, 50, 800])
def test_losses_where_the_gradient_goes_straight_to_the_logit(z):
    [row] = gradcheck(lambda z: nn.bce(z.sigmoid(), 0), z).rows
    assert (row.status, row.numeric) == ("ok", pytest.approx(1))
    rows = gradcheck(lambda a, b: nn.cross_entropy([a, b], 1, from_logits=True), z, 0).rows
    assert [row.numeric for row in rows] == pytest.approx([1, -1])


def test_a_model_with_dropout_and_a_frozen_layer():
    layers = [
        nn.Layer(2, 6, "tanh", seed=0),
        nn.Dropout(0.5),
        nn.Layer(6, 2, "tanh", seed=1),
    ]
    model = nn.Sequential(*layers, nn.Neuron(2, "tanh", seed=2))
    for p in layers[2].parameters():
        p.requires_grad = False
    report = gradcheck(lambda: mean([model(X) for _ in range(4)]), params=model.parameters())
    assert [row.status for row in report.rows] == ["ok"] * 21
