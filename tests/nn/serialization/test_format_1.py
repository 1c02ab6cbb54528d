"""Files that commit 6d91080 wrote, with the outputs that it computed."""

import json
import runpy
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import nn
from autograd_core import sigmoid

KINDS = runpy.run_path(str(Path(__file__).parents[2] / "fixtures/make_format_1.py"))
FOLDER, MAKERS = KINDS["FOLDER"], KINDS["REBUILT"] | KINDS["NEED_CODE"]
OUTPUTS = json.loads((FOLDER / "outputs.json").read_text())


@pytest.mark.parametrize("name", KINDS["REBUILT"])
def test_a_built_in_model_is_rebuilt(name):
    model = nn.load(FOLDER / f"{name}.safetensors")
    assert_allclose(nn.predict(model, KINDS["X"]), OUTPUTS[name], rtol=1e-13)


@pytest.mark.filterwarnings("ignore:.*(without_biases|pruned).* lacks 2 ")
@pytest.mark.parametrize("name", MAKERS)
def test_every_kind_loads_into_a_model_like_it_and_can_be_saved_again(name, tmp_path):
    model = nn.load(FOLDER / f"{name}.safetensors", into=MAKERS[name](1))
    assert_allclose(nn.predict(model, KINDS["X"]), OUTPUTS[name], rtol=1e-13)
    nn.save(model, tmp_path / "again")
    again = nn.load(tmp_path / "again", into=MAKERS[name](2))
    assert_allclose(nn.predict(again, KINDS["X"]), OUTPUTS[name], rtol=1e-13)


def swish(z):
    return z * sigmoid(z)


@pytest.mark.parametrize(
    ("name", "into"),
    [
        ("activation", nn.MLP(2, [3, 1], swish)),
        ("function", nn.Sequential(nn.Layer(2, 2, "tanh"), swish)),
    ],
)
def test_another_function_is_refused(name, into):
    with pytest.raises(ValueError, match="in the file, but swish here"):
        nn.load(FOLDER / f"{name}.safetensors", into=into)


def test_parameters_that_the_format_left_out_are_told_of():
    class Wider(nn.Neuron):
        def parameters(self):
            return [*super().parameters(), *outside.parameters()]

    outside = nn.Neuron(2)
    with pytest.warns(UserWarning, match="lacks 3 parameter"):
        nn.load(FOLDER / "neuron.safetensors", into=Wider(2, "sigmoid"))


def test_a_layer_that_was_kept_neuron_by_neuron_does_not_load_into_a_wider_one():
    with pytest.raises(ValueError, match="does not fit this MLP"):
        nn.load(FOLDER / "pruned.safetensors", into=nn.MLP(3, [3, 1], "tanh"))
