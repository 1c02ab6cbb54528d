"""The lecture's hand formulas, written in NumPy, against the engine."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nn
from autograd_core import Value, mean
from autograd_core.graph import topological_order


def sigma(z):
    return 1 / (1 + np.exp(-z))


# Each activation, and its slope.
F = {
    "sigmoid": (sigma, lambda z: sigma(z) * (1 - sigma(z))),
    "tanh": (np.tanh, lambda z: 1 - np.tanh(z) ** 2),
    "relu": (lambda z: np.maximum(z, 0), lambda z: 1.0 * (z > 0)),
    "softplus": (lambda z: np.log(1 + np.exp(z)), sigma),
    "linear": (lambda z: z, np.ones_like),
    "softmax": (lambda z: np.exp(z) / np.exp(z).sum(), None),
}
X = np.random.default_rng(0).normal(size=(6, 2))
Y = np.array([0.0, 1, 1, 0, 1, 0])


def same(found, expected):
    assert_allclose(found, expected, rtol=1e-11, atol=1e-15)


def matrices(layer, what="data"):
    weights = [[getattr(w, what) for w in neuron.w] for neuron in layer.neurons]
    return np.array(weights), np.array([getattr(neuron.b, what) for neuron in layer.neurons])


def by_label(root):
    return {node.label: node for node in topological_order(root)}


def neuron_numbers(neuron):
    return np.array([p.data for p in neuron.parameters()])


@pytest.mark.parametrize("y", [0, 1])
def test_the_logistic_neuron(y):
    neuron, x = nn.Neuron(2, "sigmoid", init="uniform", seed=1), np.array([1.0, 2.0])
    neuron.b.data = 0.25
    loss = nn.bce(neuron(x), y)
    loss.backward()
    a = sigma(neuron_numbers(neuron) @ [*x, 1])
    same(loss.data, -(y * np.log(a) + (1 - y) * np.log(1 - a)))
    same(by_label(loss)["a"].grad, -y / a + (1 - y) / (1 - a))
    same(by_label(loss)["z"].grad, a - y)
    same([w.grad for w in neuron.w], (a - y) * x)
    same(neuron.b.grad, a - y)


def logistic_gradient(theta, rows):
    inputs = np.column_stack([X, np.ones(len(X))])[rows]
    return (sigma(inputs @ theta) - Y[rows]) @ inputs / len(inputs)


def test_the_gradient_of_the_cost_is_the_mean_of_the_examples_gradients():
    neuron = nn.Neuron(2, "sigmoid", seed=2)
    expected = logistic_gradient(neuron_numbers(neuron), slice(None))
    mean([nn.bce(neuron(x), y) for x, y in zip(X, Y, strict=True)]).backward()
    same([p.grad for p in neuron.parameters()], expected)
    neuron.zero_grad()
    for x, y in zip(X, Y, strict=True):
        nn.bce(neuron(x), y).backward()
    same([p.grad / len(X) for p in neuron.parameters()], expected)


@pytest.mark.parametrize("batch_size", [6, 4, 1])
def test_batch_mini_batch_and_per_example_descent(batch_size):
    neuron = nn.Neuron(2, "sigmoid", seed=3)
    theta = neuron_numbers(neuron)
    for _ in range(5):
        for first in range(0, len(X), batch_size):
            theta = theta - 0.3 * logistic_gradient(theta, slice(first, first + batch_size))
    sgd = nn.SGD(neuron.parameters(), 0.3)
    nn.fit(neuron, X, Y, loss=nn.bce, optimizer=sgd, epochs=5, batch_size=batch_size, shuffle=False)
    same(neuron_numbers(neuron), theta)


@pytest.mark.parametrize("hidden", ["sigmoid", "tanh", "relu", "softplus"])
@pytest.mark.parametrize(
    ("output", "loss", "y", "last_delta"),
    [
        ("linear", nn.mse, [0.7], lambda a, y, z: 2 * (a - y)),
        ("sigmoid", nn.mse, [0.7], lambda a, y, z: 2 * (a - y) * F["sigmoid"][1](z)),
        ("tanh", nn.mse, [0.7, -0.2, 0], lambda a, y, z: 2 * (a - y) * F["tanh"][1](z) / 3),
        ("sigmoid", nn.bce, [1], lambda a, y, z: a - y),
        ("softmax", nn.cross_entropy, [0, 1, 0], lambda a, y, z: a - y),
    ],
)
def test_the_delta_recursion(hidden, output, loss, y, last_delta):
    model = nn.MLP(2, [4, 3, len(y)], hidden, output)
    rng = np.random.default_rng(4)
    for p in model.parameters():
        p.data = rng.normal(0.2, 0.7)
    cost = loss(model(X[0]), y)
    cost.backward()
    nodes = by_label(cost)

    a, z = [X[0]], []
    for layer, name in zip(model.layers, [hidden, hidden, output], strict=True):
        weights, biases = matrices(layer)
        z.append(weights @ a[-1] + biases)
        a.append(F[name][0](z[-1]))
    delta = last_delta(a[-1], np.array(y), z[-1])
    for i in (2, 1, 0):
        assert delta.any()
        places = [f"⁽{'¹²³'[i]}⁾{j}" for j in "₁₂₃₄"[: len(delta)]]
        same([nodes["z" + place].grad for place in places], delta)
        if i < 2 or output != "linear":  # a linear neuron's a is its z
            same([nodes["a" + place].data for place in places], a[i + 1])
        weight_slopes, bias_slopes = matrices(model.layers[i], "grad")
        same(weight_slopes, np.outer(delta, a[i]))
        same(bias_slopes, delta)
        if i:
            delta = F[hidden][1](z[i - 1]) * (matrices(model.layers[i])[0].T @ delta)


@pytest.mark.parametrize("widths", [[2, 4, 4, 1], [1, 1], [64, 32, 10]])
def test_counting_parameters(widths):
    model = nn.MLP(widths[0], widths[1:])
    weights, biases = np.dot(widths[1:], widths[:-1]), sum(widths[1:])
    summary = model.summary()
    assert (summary.weights, summary.biases) == (weights, biases)
    assert summary.total == len(model.parameters()) == weights + biases


def test_all_parameters_move_at_once():
    history = nn.minimize(lambda u, v: (u + v - 1) ** 2, [0, 0], lr=0.25, steps=1)
    same(history.path, [(0, 0), (0.5, 0.5)])


@pytest.mark.parametrize(("at", "slope"), [(3.8, 5.6), (0, -2)])
def test_the_slope_of_the_parabola(at, slope):
    theta = Value(at)
    ((theta - 1) ** 2).backward()
    same(theta.grad, slope)


@pytest.mark.parametrize("lr", [0.1, 0.5, 0.9, 1.0, 1.1])
def test_each_step_multiplies_the_error_by_one_minus_twice_the_rate(lr):
    history = nn.minimize(lambda theta: (theta - 1) ** 2, [3.8], lr=lr, steps=6)
    same(np.ravel(history.path), 1 + 2.8 * (1 - 2 * lr) ** np.arange(7))


def test_neurons_that_start_at_zero_stay_alike():
    model = nn.MLP(2, [3, 1], "sigmoid", init="zeros")
    nn.fit(model, X, Y, loss=nn.mse, optimizer=nn.SGD(model.parameters(), 0.5), epochs=10)
    weights, _ = matrices(model.layers[0])
    assert weights.all()
    same(weights, weights[[0, 0, 0]])


def test_a_dead_relu_gets_no_gradient():
    neuron = nn.Neuron(2, seed=0)
    neuron.b.data = -100
    nn.mse(neuron(X[0]), 1).backward()
    assert [p.grad for p in neuron.parameters()] == [0, 0, 0]


XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


def test_xor_needs_a_non_linearity():
    model = nn.MLP(2, [4, 1], "linear", seed=0)
    nn.fit(model, *XOR, loss=nn.mse, optimizer=nn.SGD(model.parameters(), 0.1), epochs=300)
    assert_allclose(nn.predict(model, XOR[0]), 0.5, atol=1e-3)


@pytest.mark.parametrize(
    ("sizes", "options", "loss", "kind", "lr", "epochs"),
    [
        ([4, 1], {}, nn.mse, nn.SGD, 0.1, 400),
        ([4, 1], {"output": "sigmoid"}, nn.bce, nn.Adam, 0.05, 100),
        ([4, 4, 1], {}, nn.mse, nn.Adam, 0.02, 300),
        ([4, 1], {"activation": "tanh"}, nn.mse, nn.Adam, 0.05, 100),
    ],
)
def test_a_small_network_learns_xor_on_19_seeds_of_20(sizes, options, loss, kind, lr, epochs):
    learned = 0
    for seed in range(20):
        model = nn.MLP(2, sizes, seed=seed, **options)
        nn.fit(model, *XOR, loss=loss, optimizer=kind(model.parameters(), lr), epochs=epochs)
        learned += np.abs(nn.predict(model, XOR[0]) - XOR[1]).max() < 0.25
    assert learned >= 19
