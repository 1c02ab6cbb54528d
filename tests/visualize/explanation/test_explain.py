"""The chain rule in words: what is written must be true, and must read as a lecture's."""

import io
import sys

import mpmath
import pytest
from pictured import AWKWARD_LABELS, batch_cost, lecture_neuron, long_chain

import nn
from autograd_core import Value, define_op, sigmoid, softmax
from autograd_core.graph import topological_order
from visualize import explain


def named(root, label):
    return next(v for v in topological_order(root) if v.label == label)


def lines(root, wrt):
    wrt = named(root, wrt) if isinstance(wrt, str) else wrt
    return [line.strip() for line in str(explain(root, wrt)).splitlines()]


def test_the_lecture_neuron():
    loss = lecture_neuron()
    assert lines(loss, "w2") == [
        "∂L/∂w₂ = ∂L/∂a · ∂a/∂z · ∂z/∂w₂ ≈ (−3.12)(0.218)(2) ≈ −1.36",
        "where",
        "∂L/∂a = −1/a ≈ −3.12",
        "∂a/∂z = a(1 − a) ≈ 0.218",
        "∂z/∂w₂ = x₂ = 2",
    ]
    found = explain(loss, named(loss, "w2"))
    assert found.value == pytest.approx(float(2 * (mpmath.sigmoid(-0.75) - 1)), rel=1e-12)
    assert r"\frac{\partial {L}}{\partial {w_{2}}}" in found.latex
    assert not any(v.grad for v in topological_order(loss))


def test_paths_add_up_and_a_direct_link_is_told_from_the_whole():
    x = Value(3.0, "x")
    y = ((x * x).named("h") * x).named("y")
    first, _, *rules = lines(y, x)
    assert first == "∂y/∂x = ∂y/∂h · ∂h/∂x + (∂y/∂x)_direct = (3)(6) + (9) = 18 + 9 = 27"
    assert set(rules) == {"∂y/∂h = x = 3", "(∂y/∂x)_direct = h = 9", "∂h/∂x = 2x = 6"}


def test_invented_names_are_defined_and_clash_with_none():
    x = Value(3.0, "u1")
    h = x * x
    assert "u₂ = u₁ · u₁ = 9" in lines(h * h + h, x)


def test_through_a_network():
    model = nn.MLP(1, [1, 1], "tanh", seed=0)
    found = lines(nn.mse(model([2.0]), 1), model.parameters()[0])
    links = "∂L/∂z⁽²⁾₁ · ∂z⁽²⁾₁/∂a⁽¹⁾₁ · ∂a⁽¹⁾₁/∂z⁽¹⁾₁ · ∂z⁽¹⁾₁/∂w⁽¹⁾₁₁"
    assert found[0].split(" = ")[:2] == ["∂L/∂w⁽¹⁾₁₁", links]
    rules = [line.rpartition(" ≈ ")[0] for line in found]
    assert "∂L/∂z⁽²⁾₁ = 2(z⁽²⁾₁ − 1)" in rules
    assert "∂z⁽²⁾₁/∂a⁽¹⁾₁ = w⁽²⁾₁₁" in rules


def test_a_softmax_has_the_textbook_rules():
    zs = [Value(0.0, f"z{j}") for j in (1, 2, 3, 4)]
    a = [p.named(f"a{j}") for j, p in enumerate(softmax(zs), start=1)]
    found = lines(nn.cross_entropy(a, 1), zs[0])
    assert "∂a₁/∂z₁ = a₁(1 − a₁) = 0.1875" in found
    assert "∂a₂/∂z₁ = −a₂ · a₁ = −0.0625" in found
    found = lines(nn.cross_entropy(zs, 1, from_logits=True), zs[1])
    assert found[0] == "∂L/∂z₂ = softmax(z₁, z₂, z₃, z₄)₂ − 1 = −0.75"


def test_a_saturated_loss_goes_straight_to_its_logit():
    z = Value(800.0, "z")
    assert lines(nn.bce(sigmoid(z).named("a"), 0), z)[0] == "∂L/∂z = a ≈ 1"
    assert "∂L/∂a = −1/a ≈ −1" in lines(nn.bce(sigmoid(z).named("a"), 1), z)
    a = [p.named(name) for p, name in zip(softmax([z, Value(0.0)]), "ab", strict=True)]
    assert lines(nn.cross_entropy(a, 1), z)[0] == "∂L/∂z = a ≈ 1"


def test_too_many_paths_give_the_recursion():
    h = x = Value(1.0, "x")
    for i in range(1, 61):  # 2⁶⁰ paths, and the slope of each round is 2 + 1
        h = ((2 * h).named(f"d{i}") + h).named(f"h{i}")
    found = lines(h, x)
    assert "∂h₆₀/∂h₅₈ = ∂h₆₀/∂d₅₉ · 2 + ∂h₆₀/∂h₅₉ · 1 = (3)(2) + (3)(1) = 9" in found
    assert any("80 more Values" in line for line in found)
    assert found[-1].endswith("≈ 4.24e28")
    assert explain(h, x).value == pytest.approx(3.0**60)


def test_large_graphs_give_short_answers():
    chain = long_chain(3000)
    assert len(lines(chain, "w")) < 150
    model = nn.MLP(2, [4, 4, 1], output="sigmoid", seed=0)
    found = "\n".join(lines(batch_cost(model, 2, 30), model.parameters()[0]))
    assert "∂L/∂z⁽¹⁾₁[2]" in found
    assert "(30 terms)" in found


def test_an_operation_of_the_users():
    x = Value(2.0, "x")
    cube = define_op("cube", lambda x: x**3, lambda x, out: 3 * x**2)
    assert lines(cube(x).named("y"), x) == ["∂y/∂x = cube′(x) = 12"]


def test_ends_that_are_the_same_or_not_joined():
    x, w = Value(1.0, "x"), Value(1.0, "w")
    assert lines(x, x) == ["∂x/∂x = 1"]
    assert lines((x * (w > 0)).named("y"), w)[0] == "∂y/∂w = 0"


def test_bad_input():
    with pytest.raises(TypeError, match="two Values, not the list"):
        explain(Value(1.0), [Value(1.0)])
    with pytest.raises(ValueError, match="x₁ has requires_grad=False"):
        lines(lecture_neuron(), "x1")


@pytest.mark.parametrize("label", [*AWKWARD_LABELS, "^(2 − 1)", "a + −b"])
def test_labels_stay_as_typed(label):
    x = Value(1.0, label)
    assert str(explain((x * x).named("y"), x)).count(label) == 2


def test_printing_on_an_ascii_console(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    loss = lecture_neuron()
    print(explain(loss, named(loss, "w2")), flush=True)
    assert sys.stdout.buffer.getvalue().startswith(b"dL/dw2 = dL/da * da/dz * dz/dw2 ~ (-3.12)")
