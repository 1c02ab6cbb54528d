"""Each caption is true, and computes only with numbers that have been given."""

import re
from math import isclose

import mpmath
import pytest
from calculator import check, random_graph
from pictured import textbook, with_new_layers
from stepped import random_network

import nn
from autograd_core import Value, softmax
from nn.labels import notation
from visualize import steps

NUMBER = r"(?<![\w.])\d+(?:\.\d+)?(?:e−?\d+)?"
OPERAND = rf"[(−]*{NUMBER}\)*"
ARITHMETIC = re.compile(rf"{OPERAND}(?: [×+−] {OPERAND})+(?= [=≈])")

PROSE = re.compile(r"[,:.](?: |$)|(?<![\w'])[A-Za-z][a-z']+(?![\w'])")


def sizes(text):
    return [float(found.replace("−", "-")) for found in re.findall(NUMBER, text)]


def unexplained(captions):
    """The operands of sums and products that nothing before them has given."""
    story = "\n".join(captions)
    return [
        (x, found[0])
        for found in ARITHMETIC.finditer(story)
        for given in [sizes(story[: found.start()])]
        for x in sizes(found[0])
        if not any(isclose(x, known, rel_tol=5e-3) for known in given)
    ]


def equations(caption):
    """What is left of a caption without its prose."""
    masked = caption = re.sub(r"y = \[.*?\] ", "", caption.replace("grad ", "∇"))
    for _ in range(4):  # a comma inside brackets parts nothing
        masked = re.sub(r"\([^()]*\)|\[[^][]*\]", lambda found: "_" * len(found[0]), masked)
    cuts = [0, *(i for found in PROSE.finditer(masked) for i in found.span()), len(caption)]
    parts = (caption[a:b].strip() for a, b in zip(cuts[::2], cuts[1::2], strict=True))
    return [part for part in parts if re.search("^[^=≈].* [=≈] ", part)]


def count_true(captions, known=None):
    """Every equation is recomputed. Returns how many of its signs could be checked."""
    return sum(check(found, known) for caption in captions for found in equations(caption))


def test_a_false_caption_is_noticed():
    assert count_true(["The slope is 2x = 6, so x gets 2 × 6 = 12."], {"x": 3}) == 2
    with pytest.raises(AssertionError):
        count_true(["The 2 shares of a add up to ∂L/∂a ≈ 0.1 − 0.3 ≈ 0.2."])


def test_a_number_from_nowhere_is_noticed():
    assert unexplained(["a = 2.", "The slope is 3, so b gets 2 × 3 = 6."]) == []
    assert unexplained(["The slope is 3, so b gets −2 × 3 = −6."]) == [(2, "−2 × 3")]


@pytest.mark.parametrize("name", textbook())
def test_an_expression(name):
    root = textbook()[name]
    for focus in (None, next(v for v in root.parents if v is not None)):
        captions = steps(root, focus=focus).captions
        assert unexplained(captions) == []
        assert count_true(captions) > 0


def test_networks_with_other_layers():
    stories = {name: steps(root).captions for name, root in with_new_layers().items()}
    assert not any(map(unexplained, stories.values()))
    assert sum(map(count_true, stories.values())) > 0
    assert stories["conv"][1] == "Layer 1 (Conv2d) computes h, which has 144 values."


@pytest.mark.parametrize("seed", range(30))
def test_a_random_network(seed):
    captions = steps(random_network(seed)).captions
    assert unexplained(captions) == []
    assert count_true(captions) > len(captions) / 3


@pytest.mark.parametrize("seed", range(40))
def test_a_random_graph(seed):
    root, _, known = random_graph(seed)
    captions = steps(root).captions
    assert unexplained(captions) == []
    assert count_true(captions, known) > 2


@pytest.mark.parametrize("z", [-800, -40, -7, 0.5, 7, 31, 40, 800])
@pytest.mark.parametrize("level", ["auto", "op"])
def test_at_saturation(z, level):
    for y in (0, 1):
        with mpmath.workdps(400):
            known = {"z": z, "a": mpmath.sigmoid(z)}
        loss = nn.bce(Value(z, "z").sigmoid().named("a"), y)
        assert count_true(steps(loss, level=level).captions, known) >= 3
        logits = {"z": z, "p": 0, "q": 1}
        loss = nn.cross_entropy(softmax([Value(x, name) for name, x in logits.items()]), y)
        assert count_true(steps(loss, level=level).captions, logits) >= 3


@pytest.mark.parametrize("scale", [1, 5, 40])
def test_each_symbol_of_a_network_has_its_true_value(scale):
    model, known = nn.MLP(2, [3, 3], "tanh", "softmax", seed=scale), {"x₁": 1, "x₂": -0.5}
    for p in model.parameters():
        p.data = known[p.label] = p.data * scale + 0.1
    with mpmath.workdps(400):
        w1, w2 = (mpmath.matrix(layer.weights.tolist()) for layer in model.layers)
        x = mpmath.matrix([1, -0.5])
        z1 = w1 * x + mpmath.mpf(0.1)
        a1 = z1.apply(mpmath.tanh)
        z2 = w2 * a1 + mpmath.mpf(0.1)
        a2 = z2.apply(mpmath.exp) / sum(z2.apply(mpmath.exp))
        d2 = a2 - mpmath.matrix([0, 1, 0])
        back = w2.T * d2
        d1 = [back[j] * (1 - a1[j] ** 2) for j in range(3)]
        for layer, inputs, zs, outputs, deltas in ((1, x, z1, a1, d1), (2, a1, z2, a2, d2)):
            for j, values in enumerate(zip(zs, outputs, deltas, strict=True), start=1):
                known |= {notation(s, layer, j): v for s, v in zip("zaδ", values, strict=True)}
                known[f"∂L/∂{notation('b', layer, j)}"] = values[2]
                for k, given in enumerate(inputs, start=1):
                    known[f"∂L/∂{notation('w', layer, j, k)}"] = values[2] * given
        for j in range(3):
            known[f"∂L/∂{notation('a', 1, j + 1)}"] = back[j]
            known[f"f′({notation('z', 1, j + 1)})"] = 1 - a1[j] ** 2
    captions = steps(nn.cross_entropy(model([1, -0.5]), 1).named("L")).captions
    assert count_true(captions, known) > 2 * len(captions)
