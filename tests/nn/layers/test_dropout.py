import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nn
from autograd_core import RecordError, Value, record
from nn.layers.dropout import masks
from nn.module import in_mode

KEYS = 4000


def table(keys, sites, p=0.5, engine="compiled"):
    """A row of masks for each key."""

    def drawn(x):
        with masks(x[0]) as source:
            return [source.draw(p) for _ in range(sites)]

    return nn.predict(drawn, np.array(keys, dtype=float)[:, None], engine=engine)


def test_both_engines_draw_the_same_bits():
    keys = [0, 1, 2**26 - 1, 2**26, 2**52 - 1, *np.random.default_rng(0).integers(2**52, size=20)]
    assert_array_equal(table(keys, 300, 0.3), table(keys, 300, 0.3, "eager"))


@pytest.mark.parametrize("p", [0.01, 0.3, 0.9])
def test_the_rate_is_p_and_the_mean_is_kept(p):
    found = table(range(KEYS), 300, p)
    assert set(found.flat) == {0, 1 / (1 - p)}
    assert abs((found == 0).mean() - p) < 4 * np.sqrt(p * (1 - p) / found.size)


@pytest.mark.parametrize(("start", "step"), [(0, 1), (2**51 + 12345, 1), (7, 2**26), (0, 2**40)])
def test_masks_are_independent_across_sites_and_keys(start, step):
    signs = table(start + step * np.arange(KEYS), 600) - 1  # ±1
    assert np.abs(signs.mean(axis=0)).max() < 5 / np.sqrt(KEYS)
    pairs = signs.T @ signs / np.sqrt(KEYS)  # standard normal, if the sites are independent
    pairs = pairs[np.triu_indices(600, 1)]
    assert np.abs(pairs).max() < 5.5
    assert pairs.std() == pytest.approx(1, abs=0.02)
    for lag in (1, 2, 64):
        assert abs((signs[lag:] * signs[:-lag]).mean()) < 4 / np.sqrt(signs.size)
    counts = signs.sum(axis=1) / np.sqrt(600)  # binomial: variance 1, and fourth moment 3
    assert (counts.var(), (counts**4).mean()) == pytest.approx((1, 3), rel=0.15)


def test_each_use_of_a_layer_has_its_own_sites_and_the_gradient_follows_the_mask():
    dropout, xs = nn.Dropout(0.5), [Value(1.0) for _ in range(40)]
    with masks(5) as source:
        first, second = dropout(xs), dropout([xs])[0]
    assert source.sites == 80
    assert [a.data for a in first] != [a.data for a in second]
    sum(first).backward()
    assert [x.grad for x in xs] == [a.data for a in first]


def test_on_its_own_it_follows_random_seed_and_cannot_be_recorded():
    dropout, state = nn.Dropout(), random.getstate()
    first, second = dropout([1.0] * 60), dropout([1.0] * 60)
    random.setstate(state)
    assert dropout([1.0] * 60) == first != second
    with pytest.raises(RecordError, match="random"):
        record(lambda x: dropout(x), 1.0)


@pytest.mark.parametrize("change", [None, nn.Dropout.eval, lambda layer: setattr(layer, "p", 0.2)])
def test_both_engines_train_alike_and_predict_drops_nothing(change):
    X = np.random.default_rng(0).normal(size=(10, 2))

    def trained(engine, p):
        layers = nn.Layer(2, 6, "tanh", seed=0), nn.Dropout(p), nn.Layer(6, 1, "linear", seed=1)
        model = nn.Sequential(*layers).eval()
        settings = {"epochs": 3, "batch_size": 4, "seed": 0, "engine": engine}
        settings["callback"] = change and (lambda history: change(layers[1]))
        nn.fit(
            model, X, X[:, 0], loss=nn.mse, optimizer=nn.SGD(model.parameters(), 0.1), **settings
        )
        assert not model.training
        assert_array_equal(nn.predict(model.train(), X), nn.predict(nn.Sequential(*layers[::2]), X))
        return [p.data for p in model.parameters()]

    assert_allclose(trained("compiled", 0.5), trained("eager", 0.5), rtol=1e-10)
    assert not np.allclose(trained("eager", 0), trained("eager", 0.5))


def test_each_module_gets_its_own_mode_back():
    model = nn.Sequential(nn.Dropout(), nn.Dropout())
    model.layers[0].eval()
    for subject in (model, lambda x: model(x), model.forward):
        with pytest.raises(KeyError), in_mode(subject, training=False):
            raise KeyError if model([1.0] * 30) == [1.0] * 30 else AssertionError
        assert [m.training for m in model.modules()] == [True, False, True]
    with pytest.raises(TypeError, match=r"nn\.fit"):
        model.train([[0, 1]])


def test_a_mode_set_for_one_thread_does_not_reach_another():
    model = nn.Dropout()
    with in_mode(model, training=False), ThreadPoolExecutor(1) as pool:
        assert (model.training, pool.submit(lambda: model.training).result()) == (False, True)
