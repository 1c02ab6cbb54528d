"""The δ recursion, as the stepper tells it."""

import re

import numpy as np
import pytest
from pictured import batch_cost, box, labels

import nn
from autograd_core import Value, mean, softmax
from nn.labels import notation
from visualize import steps

NUMBER = r"−?\d+(?:\.\d+)?(?:e−?\d+)?"
X, Y = np.array([1.0, 2.0, -1.0]), np.array([0.0, 1.0, 0.0])


def told(captions, name):
    """The first step that works out `name`, and the number that it comes to."""
    pattern = rf"(?<![/\w]){re.escape(name)} [=≈] (?:[^,:]*? [=≈] )?({NUMBER})(?:,|\.$|\. )"
    i, found = next((i, m) for i, text in enumerate(captions) if (m := re.search(pattern, text)))
    return i, float(found[1].replace("−", "-"))


def near(x):
    return pytest.approx(x, rel=6e-3)


@pytest.mark.parametrize("from_logits", [False, True])
def test_each_share_their_sum_the_delta_and_each_weight(from_logits):
    model = nn.MLP(3, [4, 3], "tanh", "linear" if from_logits else "softmax", seed=0)
    w1, w2 = (layer.weights for layer in model.layers)
    a1 = np.tanh(w1 @ X)
    d2 = np.exp(w2 @ a1) / np.exp(w2 @ a1).sum() - Y
    d1 = (w2.T @ d2) * (1 - a1**2)
    stepper = steps(nn.cross_entropy(model(X), 1, from_logits).named("C"))
    captions = stepper.captions
    first, found = zip(*(told(captions, notation("δ", 2, j)) for j in (1, 2, 3)), strict=True)
    assert list(found) == near(d2)
    assert len(set(first)) == 1
    assert "a − y" in captions[first[0]]
    assert "1 − (a⁽¹⁾₁)²" in " ".join(captions)
    for k in range(4):
        shares = [f"{notation('δ', 2, j)} · {notation('w', 2, j, k + 1)}" for j in (1, 2, 3)]
        names = [*shares, f"∂C/∂{notation('a', 1, k + 1)}", notation("δ", 1, k + 1)]
        when, found = zip(*(told(captions, name) for name in names), strict=True)
        assert list(when) == list(range(when[0], when[0] + 5))
        assert list(found) == near([*(d2 * w2[:, k]), d2 @ w2[:, k], d1[k]])
    shown = [
        float(text.split()[-1].replace("−", "-"))
        for text in labels(stepper.frames[-1])
        if "grad w" in text
    ]
    assert sorted(shown) == near(sorted([*np.outer(d1, X).flat, *np.outer(d2, a1).flat]))
    for layer, deltas, inputs in ((1, d1, X), (2, d2, a1)):
        for j, delta in enumerate(deltas, start=1):
            assert told(captions, f"∂C/∂{notation('b', layer, j)}")[1] == near(delta)
            for k, x in enumerate(inputs, start=1):
                i, found = told(captions, f"∂C/∂{notation('w', layer, j, k)}")
                assert (i > when[-1], found) == (True, near(delta * x))


def test_the_sum_builds_up_in_a_neurons_box():
    model = nn.MLP(1, [1, 2], "linear", "linear", init="zeros")
    model.layers[1].weights = [[2], [3]]
    model.layers[0].activation = "tanh"
    frames = steps(sum(model([1]))).frames
    seen = dict.fromkeys(tuple(box(frame, "neuron 1 of layer 1").lines[2:]) for frame in frames)
    assert list(seen) == [
        (),
        ("grad a = 2 so far",),
        ("grad a = 5",),
        ("grad a = 5", "δ = 5"),
        ("δ = 5", "grad b = 5"),
    ]


def test_a_batch_tells_one_share_and_the_whole_gradient():
    model = nn.MLP(2, [2, 1], "tanh", "sigmoid", seed=0)
    cost = batch_cost(model, 2, 4).named("J")
    captions = steps(cost).captions
    cost.backward()
    for p in model.parameters():
        i, found = told(captions, f"∂J/∂{p.label}")
        assert found == near(p.grad)
        assert "3 more shares" in captions[i]


def test_a_large_network_is_told_a_layer_at_a_time():
    model = nn.MLP(20, [16, 10], "relu", "softmax", seed=0)
    loss = nn.cross_entropy(model([0.5] * 20), 3).named("L")
    captions = steps(loss).captions
    loss.backward()
    for number, layer in enumerate(model.layers, start=1):
        length = np.linalg.norm([neuron.b.grad for neuron in layer.neurons])
        assert told(captions, f"‖{notation('δ', number)}‖")[1] == near(length)
    story = " ".join(captions)
    assert re.search("a − y.* W⁽²⁾ᵀ δ⁽²⁾.*⊙ f′.*δ⁽²⁾ a⁽¹⁾ᵀ.*δ⁽¹⁾ xᵀ", story)


def test_what_is_frozen_gets_no_gradient():
    model = nn.MLP(2, [2, 1], "tanh", seed=0)
    model.layers[0].requires_grad = False
    story = " ".join(steps(nn.mse(model([1, 2]), 0).named("L")).captions)
    assert "∂L/∂w⁽²⁾₁₂" in story
    assert not re.search("δ⁽¹⁾|∂[wba]⁽¹⁾", story)


def test_an_activation_of_several_operations():
    model = nn.MLP(1, [1, 1], lambda z: z * z.sigmoid(), init="zeros")
    model.layers[0].biases, model.layers[1].weights = [1], [[2]]
    sigma = 1 / (1 + np.exp(-1))
    captions = steps(model([0]).named("y")).captions
    assert told(captions, "δ⁽¹⁾₁")[1] == near(2 * sigma * (2 - sigma))


def logits():
    return [Value(x, f"z{i}") for i, x in enumerate([40, 0, 1], start=1)]


def test_a_softmax_is_one_step_only_where_nothing_else_needs_it():
    def is_fused(root, **options):
        return any("a − y" in caption for caption in steps(root, **options).captions)

    outputs = softmax(logits())
    loss = nn.cross_entropy(outputs, 1)
    assert is_fused(loss)
    assert is_fused(mean([loss, Value(1.0)]))
    assert not is_fused(loss, level="op")
    assert not is_fused(loss, focus=outputs[0])
    assert not is_fused(loss + outputs[2])
    assert loss.parents[0] is outputs[0]  # the user's graph is as it was


def test_a_saturated_softmax_keeps_its_digits():
    last = steps(nn.cross_entropy(softmax(logits()), 0)).captions
    assert told(last, "grad z₁")[1] == pytest.approx(-np.exp(-40) - np.exp(-39), rel=6e-3, abs=0)


def test_the_calls_of_one_neuron_are_told_apart():
    layer = nn.Layer(1, 1, "tanh", init="zeros")
    layer.weights = [[3]]
    captions = steps(layer(layer([0]))).captions
    assert [told(captions, f"δ₁[{call}]")[1] for call in (1, 2)] == [3, 1]
