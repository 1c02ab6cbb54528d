"""A box for each layer, for models with more than neurons."""

import math
import re

import numpy as np
import pytest
from paged import check_fits
from pictured import boxes, text, wires

import nn
from visualize import draw_network

IMAGE = np.linspace(0, 1, 64).reshape(8, 8)


def convolutional():
    return nn.Sequential(
        nn.Conv2d(1, 4, 3), nn.MaxPool2d(2), nn.Flatten(), nn.Dropout(0.5),
        nn.Layer(36, 10, "softmax", seed=0),
    )  # fmt: skip


class Transformer(nn.Module):
    def __init__(self):
        self.head = nn.Layer(4, 5, "softmax")
        self.tokens, self.norm, self.attention = (
            nn.Embedding(5, 4),
            nn.LayerNorm(4),
            nn.Attention(4),
        )

    def forward(self, tokens):
        xs = self.tokens(tokens)
        mixed = self.attention([self.norm(x) for x in xs])
        return self.head([a + b for a, b in zip(xs[-1], mixed[-1], strict=True)])


def shapes(picture):
    return re.findall(r"^\d+\. (\w+);.*? ([\d ×]+ → [\d ×]*\d)", str(picture), flags=re.MULTILINE)


def test_each_layer_has_a_box_with_its_true_shapes():
    picture = draw_network(convolutional(), IMAGE, 7)
    assert shapes(picture) == [
        ("Conv2d", "8 × 8 → 4 × 6 × 6"),
        ("MaxPool2d", "4 × 6 × 6 → 4 × 3 × 3"),
        ("Flatten", "4 × 3 × 3 → 36"),
        ("Dropout", "36 → 36"),
        ("Layer", "36 → 10"),
    ]
    assert all(shape in text(picture) for _, shape in shapes(picture))
    assert picture.title.startswith("A network of 5 layers, with 410 parameters.")
    assert re.search(r"class 7: [\d.]+ +← target", str(picture))
    assert len(wires(picture)) == 5


def test_the_model_is_run_in_evaluation_mode_and_left_as_it_was():
    model = convolutional()
    before = [set(vars(layer)) for layer in model.layers]
    picture = draw_network(model, IMAGE, 7)
    assert model.training
    with pytest.raises(ValueError, match="36"):
        draw_network(model, np.zeros((12, 12)))
    assert [set(vars(layer)) for layer in model.layers] == before
    model.eval()
    nn.cross_entropy(model(IMAGE.tolist()), 7).backward()
    lengths = [math.hypot(*(p.grad for p in model.layers[i].parameters())) for i in (0, 4)]
    shown = [float(x.replace("−", "-")) for x in re.findall(r"‖grad‖ = (\S+)", str(picture))]
    assert shown == pytest.approx(lengths, rel=6e-3)


def test_layers_stand_in_their_order_of_use_and_a_residual_is_named():
    picture = draw_network(Transformer(), [0, 3, 1], 2)
    assert shapes(picture) == [
        ("Embedding", "3 → 3 × 4"),
        ("LayerNorm", "4 → 4"),
        ("Attention", "3 × 4 → 3 × 4"),
        ("Layer", "4 → 5"),
    ]
    lines = {b.lines[0]: b.lines for b in boxes(picture) if b.lines}
    assert "4 → 4, 3 times" in lines["2. LayerNorm"]
    assert "from 1, 3" in lines["4. Layer"]


def test_without_an_example_no_shape_or_arrow_is_guessed():
    picture = draw_network(Transformer())
    assert (shapes(picture), wires(picture)) == ([], [])
    assert "give an example" in text(picture)
    assert len(wires(draw_network(convolutional()))) == 4


@pytest.mark.parametrize("page", [None, "slide", "a4"])
def test_any_number_of_layers_fits(page):
    deep = nn.Sequential(*(m for _ in range(40) for m in (nn.Layer(3, 3), nn.LayerNorm(3))))
    recurrent = draw_network(nn.RNN(2, 3), [[1, 2]] * 5, page=page)
    assert shapes(recurrent) == [("RNN", "5 × 2 → 5 × 3")]
    for picture in (
        draw_network(deep, page=page),
        draw_network(convolutional(), IMAGE, 1, page=page),
    ):
        check_fits(picture, page)
    words = text(draw_network(deep, page=page))
    assert len(re.findall(r"\d+\. Layer", words)) + int(re.search(r"(\d+) more", words)[1]) == 80


def test_a_sequence_is_labelled_at_its_last_step():
    head = nn.Layer(2, 3, "softmax", init="zeros")
    model = nn.Sequential(nn.Embedding(3, 2), lambda xs: [head(x) for x in xs])
    words = str(draw_network(model, [0, 1], [1, 2], classes=["a", "b", "c"]))
    assert f"{math.log(3):.2f}" in words
    assert re.search(r"2 × 3; at the last step:; a: 0.333; b: 0.333; c: 0.333 +← target", words)
