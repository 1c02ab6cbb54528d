"""The quick ways through large jobs give the answers of the plain ways."""

import copy
import gc
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd_core as ac
import nn
import visualize
from autograd_core import Value

X = np.random.default_rng(0).normal(size=(16, 2))
Y = X[:, 0] * X[:, 1]


def first(model):
    return model.layers[0].neurons[0]


CHANGES = {
    "nothing": lambda m: None,
    "a number": lambda m: setattr(first(m).b, "data", 0.5),
    "an activation": lambda m: setattr(first(m), "activation", ac.softplus),
    "an activation of one's own": lambda m: setattr(first(m), "activation", lambda z: z * z),
    "a weight for another": lambda m: first(m).w.__setitem__(0, first(m).w[1]),
    "a weight for its number": lambda m: first(m).w.__setitem__(0, first(m).w[0].data),
    "a frozen weight": lambda m: setattr(first(m).b, "requires_grad", False),
    "the order of neurons": lambda m: m.layers[0].neurons.reverse(),
    "a layer more": lambda m: m.layers.append(nn.Layer(1, 1, "tanh", seed=0)),
    "forward": lambda m: setattr(m, "forward", lambda x: 2 * nn.MLP.forward(m, x)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_replay_follows_what_a_callback_changes(change):
    def costs(engine):
        model = nn.MLP(2, [3, 1], "tanh", seed=0)
        return nn.fit(
            model, X, Y, loss=nn.mse, optimizer=nn.Adam(model.parameters(), 0.1), epochs=5,
            engine=engine, callback=lambda h: len(h.cost) == 2 and CHANGES[change](model),
        ).cost  # fmt: skip

    assert_allclose(costs("compiled"), costs("eager"), rtol=1e-10)


@pytest.mark.parametrize("engine", ["eager", "compiled"])
def test_a_callback_sees_the_mean_gradient_of_the_epoch(engine):
    w, seen = Value(0.0), []
    nn.fit(
        lambda x: w * x[0], [1, 2, 6], [0, 0, 0], loss=lambda a, y: a, epochs=2, batch_size=2,
        optimizer=nn.SGD([w]), engine=engine, callback=lambda _: seen.append(w.grad),
    )  # fmt: skip
    assert seen == pytest.approx([3, 3])


def test_a_prediction_inside_a_model_is_not_frozen_into_its_recording():
    w = Value(1.0)

    def model(x):
        return w * x[0] * nn.predict(lambda z: w * z[0], [2])[0]

    with pytest.raises(ac.RecordError):
        nn.fit(model, X, Y, loss=nn.mse, optimizer=nn.SGD([w]), epochs=2, engine="compiled")


@pytest.mark.parametrize(
    ("loss", "note"),
    [(nn.mse, "on 400 examples"), (lambda a, y: nn.mse(a, float(y)), "on 311 of the 400 examples")],
)
@pytest.mark.usefixtures("no_windows")
def test_the_gradient_flow_of_a_large_job(loss, note):
    model, row = nn.Neuron(1000, "linear", init="zeros"), np.linspace(0, 1, 1000)
    model.b.grad = 7.0
    ax = visualize.plot_gradient_flow(model, np.tile(row, (400, 1)), [3] * 400, loss=loss)
    assert_allclose(ax.lines[0].get_ydata(), [6 * np.sqrt(np.mean(row**2))])
    assert note in [text.get_text() for text in ax.texts]
    assert (model.b.data, model.b.grad) == (0, 7)


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_the_names_in_a_copy_follow_the_copy(copied):
    model = nn.MLP(2, [2, 1], seed=0)
    first(model).w[1].grad = 3.0
    twin = copied(model)
    nn.Sequential(nn.Layer(2, 2), twin)
    assert (first(twin).w[1].label, first(twin).w[1].grad) == ("w⁽²⁾₁₂", 3)
    assert first(model).w[1].label == "w⁽¹⁾₁₂"


@pytest.mark.parametrize("switch", [gc.disable, gc.enable])
def test_building_a_layer_leaves_the_garbage_collector_as_it_was(switch):
    switch()
    nn.Layer(2, 2)
    found = gc.isenabled()
    gc.enable()
    assert found == (switch is gc.enable)
