"""Each layer against PyTorch's figures, from tests/fixtures/make_layers.py."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose, assert_array_equal

import nn
from autograd_core import as_values, dot, gradcheck
from nn.layers.shapes import each
from nn.structure import tensors

PYTORCH = json.loads((Path(__file__).parents[2] / "fixtures/layers.json").read_text())
LAYERS = {
    "conv": lambda: nn.Conv2d(2, 3, 2),
    "strided": lambda: nn.Conv2d(1, 2, (3, 2), stride=(2, 3), padding=(1, 2), activation="linear"),
    "pool": lambda: nn.MaxPool2d(2),
    "flatten": nn.Flatten,
    "embedding": lambda: nn.Embedding(4, 3),
    "norm": lambda: nn.LayerNorm(4),
    "rnn": lambda: nn.RNN(2, 3),
    "causal": lambda: nn.Attention(4, 2),
    "full": lambda: nn.Attention(3, causal=False),
    "padded": lambda: nn.Attention(2, causal=False),
}
WEIGHTED = [name for name in LAYERS if PYTORCH[name]["parameters"]]


def made(name):
    layer = LAYERS[name]()
    for key, tensor in tensors(layer).items():
        for p, x in zip(tensor.flat, np.ravel(PYTORCH[name]["parameters"][key]), strict=True):
            p.data = x
    return layer


def options(name):
    return {"padding": [0, 0, 1]} if name == "padded" else {}


def weighted_sum(name, output):
    return dot(nn.Flatten()(output), np.ravel(PYTORCH[name]["upstream"]))


@pytest.mark.parametrize("name", LAYERS)
def test_outputs_and_gradients(name):
    layer, case = made(name), PYTORCH[name]
    x = as_values(case["x"])
    output = layer(x, **options(name))
    assert_allclose(each(lambda a: a.data, output), case["output"], rtol=1e-12, strict=True)
    weighted_sum(name, output).backward()
    for key, tensor in tensors(layer).items():
        assert_allclose(each(lambda p: p.grad, tensor), case["gradients"][key], atol=1e-13)
    if case["x_gradient"]:
        assert_allclose(each(lambda v: v.grad, x), case["x_gradient"], atol=1e-13)


@pytest.mark.parametrize("engine", ["eager", "compiled"])
@pytest.mark.parametrize("name", WEIGHTED)
def test_a_step_of_fit_follows_pytorchs_gradient(name, engine):
    layer, case = made(name), PYTORCH[name]
    nn.fit(
        lambda x: layer(x, **options(name)),
        [case["x"]] * 2,
        [0, 0],
        loss=lambda output, _: weighted_sum(name, output),
        optimizer=nn.SGD(layer.parameters(), lr=1),
        epochs=1,
        engine=engine,
    )
    for key, tensor in tensors(layer).items():
        expected = np.subtract(case["parameters"][key], case["gradients"][key])
        assert_allclose(each(lambda p: p.data, tensor), expected, atol=1e-12)


@pytest.mark.parametrize("name", LAYERS)
def test_compiled_predictions(name):
    layer, case = made(name), PYTORCH[name]
    first = np.flip(case["x"]).tolist()  # so that the recording is made on another example
    found = nn.predict(lambda x: layer(x, **options(name)), [first, case["x"]], engine="compiled")
    assert_allclose(found[1], case["output"], rtol=1e-12)


@pytest.mark.parametrize("name", ["causal", "full", "padded"])
def test_attention_weights(name):
    heads = made(name).attention_weights(PYTORCH[name]["x"], **options(name))
    found = [nn.pad(each(lambda share: share.data, head)) for head in heads]
    assert_allclose(found, PYTORCH[name]["attention"], rtol=1e-12)


@pytest.mark.parametrize("name", WEIGHTED)
def test_gradcheck_and_summary(name):
    layer = made(name)
    report = gradcheck(
        lambda: weighted_sum(name, layer(PYTORCH[name]["x"])), params=layer.parameters()
    )
    sizes = {key: np.size(numbers) for key, numbers in PYTORCH[name]["parameters"].items()}
    assert len(report.rows) == layer.summary().total == sum(sizes.values())
    assert layer.summary().biases == sum(n for key, n in sizes.items() if "bias" in key)


@pytest.mark.parametrize("name", WEIGHTED)
def test_a_file_is_pytorchs_state_dict_and_copies_are_alike(name, tmp_path):
    layer, path = made(name), tmp_path / "layer"
    nn.save(layer, path)
    stored = safetensors.numpy.load_file(path)
    assert {key: array.tolist() for key, array in stored.items()} == PYTORCH[name]["parameters"]
    X = [PYTORCH[name]["x"]]
    for other in (nn.load(path), copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        assert repr(other) == repr(layer)
        assert set(other.parameters()).isdisjoint(layer.parameters())
        assert_array_equal(nn.predict(other, X), nn.predict(layer, X))
