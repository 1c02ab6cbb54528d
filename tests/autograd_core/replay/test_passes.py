"""Each pass of the compiler, seen in the printed program."""

import math
import re

import numpy as np
import pytest

import autograd_core as ag
import nn
from autograd_core import Value
from autograd_core.op import Op
from autograd_core.replay.listing import listing
from autograd_core.replay.program import Program
from autograd_core.replay.recording import Recording

W = [[Value(0.1 * i + j) for i in range(3)] for j in range(4)]
B = [Value(0.5) for _ in W]


def printed(f, n, trained=None):
    recording = Recording(f, [1.0] * n, requires_grad=False)
    nodes = None if trained is None else recording.find(trained)
    return listing(Program(recording, trained=nodes))


def operations(text):
    return re.findall(r"= (.*?)\(", text)


@pytest.mark.parametrize(
    "neuron",
    [
        ag.dot,
        lambda ws, xs, b: sum(w * x for w, x in zip(ws, xs, strict=True)) + b,
        lambda ws, xs, b: b + sum(x * w for w, x in zip(ws, xs, strict=True)),
        lambda ws, xs, b: ag.total([b, *(w * x for w, x in zip(ws, xs, strict=True))]),
        lambda ws, xs, b: np.array(ws) @ np.array(xs) + b,
    ],
)
def test_a_layer_is_one_product_however_it_is_written(neuron):
    assert printed(lambda *x: list(map(neuron, W, [x] * 4, B)), 3).splitlines() == [
        "W0 = weights 4×4",
        "%5..7 = arguments",
        "%12..15 = matmul[W0](%5..7 1)",
        "return %12..15",
    ]


def test_the_windows_of_a_convolution_share_a_matrix_and_are_not_copied():
    text = printed(lambda *x: [ag.dot(W[0], x[i : i + 3], B[0]) for i in range(4)], 6)
    assert operations(text) == ["matmul[W0]"]
    assert "(%5..7 1; %6..8 1; …)" in text


def test_a_bias_that_differs_by_position_does_not_split_the_matrix():
    text = printed(lambda *x: [ag.dot(W[0], x[i : i + 3], B[i]) for i in range(4)], 6)
    assert text.splitlines()[:2] == ["W0 = weights 1×3", "W1 = weights 4×1"]
    assert sorted(operations(text)) == ["add", "matmul[W0]", "matmul[W1]"]


def test_a_sum_keeps_the_order_in_which_it_was_written():
    tape = ag.record(lambda a, b, c: a + (b + c) + a + a + a + a, 1, 1, 1)
    assert tape([1.0, 2.0], 1e20, -1e20).tolist() == [5.0, 10.0]


def test_products_of_two_inputs_are_one_reduction():
    assert operations(printed(lambda *x: sum(x[i] * x[i + 5] for i in range(5)), 10)) == ["dot"]


def test_softmax_takes_one_maximum_and_one_exp():
    text = printed(lambda *x: ag.softmax(x), 6)
    assert operations(text) == ["max", "sub", "exp", "sum", "div", "mul"]


def test_the_loss_of_a_softmax_needs_no_probabilities():
    model = nn.Layer(2, 6, "softmax", seed=0)
    text = printed(lambda a, b, y: nn.cross_entropy(model([a, b]), y), 3, model.parameters())
    assert [name for name in operations(text) if "exp" in name] == ["exp"]
    assert not {"div", "mul", "where"} & set(operations(text))
    assert f"{math.exp(-30):g}" not in text  # the eager engine's test for a tiny probability


def test_an_inlined_loss_keeps_its_check():
    tape = ag.record(lambda z, *ts: nn.cross_entropy(ag.softmax([z, 0, 1]), ts), 0, 1, 0, 0)
    with pytest.raises(ValueError, match="add up to 1"):
        tape.value_and_grad([0.0, 0.0], [1.0, 0.5], 0.0, 0.0)


def test_the_loss_of_a_captured_softmax_gives_its_probabilities_their_gradient():
    zs = [Value(0.0), Value(math.log(3))]
    ps = ag.softmax(zs)
    ag.record(lambda y: nn.cross_entropy(ps, y), 0).backward([0, 0])
    assert [v.grad for v in (*ps, *zs)] == pytest.approx([-4, 0, -0.75, 0.75])


def test_a_repeated_expression_is_computed_once():
    text = printed(lambda x, y: ag.exp(x * y) + ag.exp(x * y), 2)
    assert operations(text) == ["mul", "exp", "add"]


def test_a_repeated_formula_is_fused_and_a_single_one_is_not():
    def f(*xs):
        return [(x * x + 1).relu() for x in xs]

    assert "%16..23 = fused[mul add relu](%5..12, 1)" in printed(f, 8)
    assert operations(printed(f, 1)) == ["mul", "add", "relu"]


def test_a_check_survives_fusion():
    tape = ag.record(lambda *xs: [ag.log(x - 1) * 0 for x in xs], *[2] * 9)
    assert "fused[sub log mul]" in tape.listing()
    for last in (1.0, [2.0, 1.0]):
        with pytest.raises(ValueError, match="no real answer"):
            tape(*[2.0] * 8, last)


def test_a_node_that_is_ahead_waits_to_share_an_instruction():
    def f(x, y):
        return [x.tanh().sin(), y.exp().cos().tanh().sin()]

    assert operations(printed(f, 2)) == ["exp", "cos", "tanh", "sin"]


def test_the_backward_pass_leaves_out_what_is_not_trained():
    model = nn.MLP(2, [4, 1], "tanh", seed=0)

    def backward(layers):
        trained = [p for layer in layers for p in layer.parameters()]
        text = printed(lambda a, b, y: nn.mse(model([a, b]), y), 3, trained)
        return [name for name in operations(text) if re.match("outer|matmul_t|tanh", name)]

    assert backward(model.layers) == ["tanh_with_slopes", "matmul_t[W1]", "outer[W0]", "outer[W1]"]
    assert backward(model.layers[1:]) == ["tanh", "outer[W1]"]


def test_a_program_without_its_gradient_is_the_forward_pass():
    model = nn.MLP(2, [4, 1], "relu", seed=0)

    def f(a, b):
        return model([a, ag.sqrt(b)])

    recording = Recording(f, [1.0, 1.0], requires_grad=False)
    program = Program(recording, trained=recording.find(model.parameters()))
    whole = listing(program)
    assert operations(listing(program.without_gradient())) == operations(printed(f, 2))
    assert "outer" in whole
    assert listing(program) == whole


def test_a_long_chain_reuses_two_slots():
    def f(x):
        for _ in range(7):
            x = x.sin() + x.cos()
        return x

    assert len(set(re.findall(r"%\d+", printed(f, 1)))) <= 4  # the argument, x, its sine and cosine


def test_an_operation_that_cannot_be_traced_is_refused():
    branching = Op("branching", lambda x: x if x > 0 else 0.0, None)
    with pytest.raises(ag.RecordError, match="cannot branch"):
        printed(branching, 1)
