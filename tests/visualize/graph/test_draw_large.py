"""Collapsing, focus, cutting and the limits."""

import math

import pytest
from pictured import batch_cost, box, boxes, labels, lecture_neuron, long_chain, text

import nn
from autograd_core import Value, dot, mean, total
from visualize import draw, steps
from visualize.text import number


def network(n_in, sizes, output="sigmoid"):
    return nn.MLP(n_in, sizes, "tanh", output, seed=0)


def groups(picture):
    return [b.lines[0] for b in boxes(picture) if "group" in b.classes]


def test_detail_falls_as_the_network_grows():
    small, middling, large = (
        draw(batch_cost(network(2, sizes), 2, 1)) for sizes in ([2, 1], [4, 4, 1], [16, 16, 1])
    )
    assert groups(small) == []
    assert sum("parameter" in b.classes for b in boxes(small)) == 9
    assert len(groups(middling)) == 9
    assert groups(large) == ["layer 1: 16 × tanh", "layer 2: 16 × tanh", "layer 3: 1 × sigmoid"]


def test_a_batch_is_one_example_with_the_gradients_of_all():
    model = network(2, [16, 16, 1])
    cost = batch_cost(model, 2, 100)
    picture = draw(cost)
    cost.backward()
    assert max(picture.size) <= 2000
    assert len(boxes(picture)) == 8
    assert "99 more like it" in text(picture)
    norm = math.hypot(*(p.grad for p in model.layers[1].parameters()))
    assert f"‖grad W, b‖ = {number(norm)}" in box(picture, "layer 2: 16 × tanh").lines
    cost.backward()
    assert "zero_grad" in text(draw(cost))


def test_a_neuron_shows_z_a_and_delta():
    neuron = nn.Neuron(2, "sigmoid", init="zeros")
    picture = draw(nn.bce(neuron([1, 2]), 1), level="neuron")
    assert box(picture, "neuron").lines[1:] == ["z = 0", "a = 0.5", "grad a = −2", "δ = −0.5"]


def test_a_hand_written_batch_folds_too():
    w, b = Value(0, "w"), Value(0, "b")
    picture = draw(sum((w * x + b - 1) ** 2 for x in range(1, 101)) / 100)
    assert box(picture, "w").lines[2:] == ["grad −101", "sum of 100 shares"]  # −2 · mean(x)
    assert "99 more like it" in text(picture)


def test_the_example_that_went_wrong_is_the_one_drawn():
    w = Value(1, "w")
    picture = draw(mean([(w * (1000 if i == 57 else 1)).exp() for i in range(100)]))
    assert [b.lines[0].split(" = ")[-1] for b in boxes(picture) if "first infinity" in b.lines] == [
        "exp(w · 1000)"
    ]


def test_weight_decay_and_many_outputs_leave_the_layers_in_view():
    model = network(30, [8, 30], "linear")
    cost = batch_cost(model, 30, 3, lambda outputs, y: nn.mse(outputs, [y] * 30))
    picture = draw(cost + 0.01 * total([p * p for p in model.parameters()]))
    assert len(groups(picture)) == 2
    assert max(picture.size) <= 2000


@pytest.mark.parametrize(("level", "count"), [("neuron", 6), ("layer", 3)])
def test_a_layer_that_is_called_again_is_drawn_again(level, count):
    layer, h = nn.Layer(2, 2, lambda z: z * z.sigmoid(), seed=0), [0.5, 1.0]
    for _ in range(3):
        h = layer(h)
    picture = draw(h[0] * h[1], level=level)
    assert len(groups(picture)) == count
    assert sum("operation" in b.classes for b in boxes(picture)) == 1


@pytest.mark.parametrize("level", ["op", "neuron", "layer"])
def test_a_softmax_network_at_each_level(level):
    cost = batch_cost(network(2, [3, 3], "softmax"), 2, 1, nn.cross_entropy)
    assert len(groups(draw(cost, level=level))) == {"op": 0, "neuron": 6, "layer": 2}[level]
    assert steps(cost, level=level).captions[-1].startswith("The backward pass is done")


def test_focus_opens_a_neuron():
    model = network(2, [4, 4, 1])
    cost, neuron = batch_cost(model, 2, 10), model.layers[0].neurons[1]
    close, among_others = draw(cost, focus=neuron), draw(cost, level="neuron", focus=neuron)
    cost.backward()
    for picture in (close, among_others):
        assert sum("parameter" in b.classes for b in boxes(picture)) == 3
        assert f"grad {number(neuron.w[0].grad)}" in box(picture, "w⁽¹⁾₂₁").lines
    assert "left out" in text(close)
    assert len(groups(among_others)) == 8
    assert len(groups(draw(cost, level="layer", focus=neuron))) == 3 + 2


def test_focus_on_a_wide_neuron_and_on_one_of_its_weights():
    model = network(300, [2, 1])
    cost, neuron = batch_cost(model, 300, 2), model.layers[0].neurons[0]
    picture = draw(cost, focus=neuron)
    assert max(picture.size) <= 2000
    assert "590 operands" in text(picture)
    [shares] = box(draw(cost, focus=neuron.w[150]), "w⁽¹⁾₁,₁₅₁").lines[3:4]
    assert shares.startswith(("= ", "≈ "))


def test_the_example_in_focus_is_the_one_drawn():
    model = network(1, [2, 1])
    losses = [nn.bce(model(x), 1).named(f"loss {x}") for x in range(9)]
    assert "loss 5 = " in text(draw(mean(losses), level="layer", focus=losses[5]))


def test_a_dot_of_weights_is_no_neuron():
    model = network(2, [2, 1])
    cost = batch_cost(model, 2, 1) + dot(model.parameters(), model.parameters())
    assert len(groups(draw(cost, level="neuron"))) == 3


def test_focus_on_a_value_deep_inside():
    h = middle = long_chain(200).named("middle")
    for _ in range(200):
        h = h.sin()
    picture = draw(h, focus=middle)
    assert "middle = " in text(picture)
    assert 4 <= len(boxes(picture)) <= 8
    assert picture.svg == draw(h, focus="middle").svg
    assert "−0.679 × 2" in labels(draw(lecture_neuron(), focus="w2"))


def test_a_deep_graph_is_wrapped_before_it_is_cut():
    picture = draw(long_chain(6))
    assert "left out" not in text(picture)
    assert picture.size[0] <= 1280
    assert picture.size[1] <= 720


def test_a_long_graph_is_cut_and_says_so():
    picture = draw(long_chain(5000))
    assert max(picture.size) <= 2000
    drawn = sum("gap" not in b.classes for b in boxes(picture))
    assert f"{10_002 - drawn:,} values left out" in text(picture)
    assert box(picture, "x").lines[1] == "0.5"


def test_an_infinity_that_is_cut_away_is_still_named():
    h = Value(1000).exp().named("blown")
    for _ in range(200):
        h = h * 2
    assert "The first infinity is in blown" in text(draw(h))


@pytest.mark.parametrize("term", [lambda x, i: Value(i), lambda x, i: x, lambda x, i: float(i)])
def test_a_wide_sum_fits(term):
    x = Value(1, "x")
    picture = draw(total([x, *(term(x, i) for i in range(3000))]))
    assert max(picture.size) <= 2000
    assert "operands" in text(picture)


@pytest.mark.slow
def test_too_much_detail_is_refused():
    with pytest.raises(ValueError, match=r"10,002 boxes, and the limit is 500"):
        draw(long_chain(5000), level="op")
    with pytest.raises(ValueError, match=r"wire, and the limit is 2,000"):
        draw(batch_cost(network(2, [50, 50, 1]), 2, 1), level="neuron")
    with pytest.raises(ValueError, match=r"steps, and the limit is 500"):
        steps(batch_cost(network(2, [22, 22, 1]), 2, 1), level="neuron")
