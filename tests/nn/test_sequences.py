import numpy as np
import pytest
from numpy.testing import assert_allclose

import nn
from autograd_core import Value, mean, sigmoid, softmax

WORDS = [[0, 1, 2, 1], [2, 2], [1, 0, 2]]


def language_model():
    layers = nn.Embedding(3, 2, seed=0), nn.RNN(2, 4, seed=0), nn.Attention(4, seed=0)
    return nn.Sequential(*layers, softmax)


def step(model, X, y, loss, engine):
    optimizer = nn.SGD(model.parameters(), lr=1)
    return nn.fit(model, X, y, loss=loss, optimizer=optimizer, epochs=1, engine=engine)


@pytest.mark.parametrize("engine", ["eager", "compiled"])
@pytest.mark.parametrize("one_hot", [False, True])
def test_padding_changes_neither_the_cost_nor_the_step(engine, one_hot):
    by_hand = language_model()
    cost = mean([mean(list(map(nn.cross_entropy, by_hand(w[:-1]), w[1:]))) for w in WORDS])
    cost.backward()
    model = language_model()
    X = nn.pad([w[:-1] for w in WORDS])
    y = nn.pad([nn.one_hot(w[1:], 4) if one_hot else w[1:] for w in WORDS], -1)
    history = step(model, X, y, nn.sequence_loss(nn.cross_entropy, padding=-1), engine)
    assert history.cost[0] == pytest.approx(cost.data, rel=1e-12)
    expected = [p.data - p.grad for p in by_hand.parameters()]
    assert_allclose([p.data for p in model.parameters()], expected, atol=1e-12)


def test_a_target_at_one_step_alone():
    loss = nn.sequence_loss(nn.bce, padding=-1)
    assert loss([0.9, 0.25, 0.5], [-1, 1, -1]) == pytest.approx(np.log(4))
    assert loss([sigmoid(Value(z)) for z in (-800, 0, 800)], [-1, 1, -1]).data == np.log(2)


@pytest.mark.parametrize("engine", ["eager", "compiled"])
@pytest.mark.parametrize(("padding", "cause"), [(-1, "is padding"), (None, "sequence_loss")])
def test_padding_that_cannot_be_right_is_refused(padding, cause, engine):
    loss = nn.sequence_loss(nn.cross_entropy, padding)
    with pytest.raises(ValueError, match=f"row 1.*{cause}"):
        step(language_model(), [[0, 0], [0, 0]], [[1, 1], [-1, -1]], loss, engine)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: nn.sequence_loss(nn.mse)([1, 2], [1]), "2 prediction.*1 target"),
        (lambda: nn.sequence_loss("mse"), "loss of one step"),
        (lambda: nn.sequence_loss(nn.mse, float("nan")), "NaN"),
        (lambda: nn.cross_entropy([[0.5, 0.5]] * 2, [0, 1]), "sequence_loss"),
        (lambda: nn.pad([[1], [[1, 2]]]), "one number and 2"),
        (lambda: nn.pad(["ab"]), "sequence 0"),
        (lambda: nn.pad([]), "none"),
    ],
)
def test_mistakes_are_named(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call()
