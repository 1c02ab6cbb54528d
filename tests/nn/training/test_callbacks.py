"""A callback sees and changes the same run on both engines, by whatever way it gets at it."""

import functools
import sys
import warnings
import weakref

import numpy as np
import pytest

import autograd_core as ag
import nn

X = np.random.default_rng(0).normal(size=(12, 2))
Y = X @ [1.0, -2.0]
gain = 1.0


class Run:
    """A model whose loss reads a global, a closure's variable, a list and an array."""

    def __init__(self):
        self.model = model = nn.Sequential(nn.Layer(2, 3, "tanh", seed=0), nn.Dropout(0.0))
        self.optimizer = nn.Adam(model.parameters(), lr=0.1)
        self.listed, self.array = listed, array = [1.0], np.ones((2, 2))
        factor = 1.0

        def loss(a, y):
            return gain * factor * listed[0] * array[0, 0] * nn.mse(sum(a), y)

        def rebind(history):
            nonlocal factor
            factor += 1

        self.loss, self.rebind, self.w = loss, rebind, model.parameters()[0]


def assign_a_global(history):
    global gain
    gain += 1


def by_import(history):
    import __main__

    return __main__.MODEL.parameters()[0].data


class Printed:
    def __init__(self, w):
        self.w = w

    def __repr__(self):
        return f"{self.w.data:.8f}"


def cached(run):
    held = [run.w]
    get = functools.cache(lambda: held.pop())
    get()
    return lambda history: get().data


def using(thing, use):
    return lambda history: use(thing)


def through_print(run):
    lines = []

    class Log:
        def write(self, text):
            lines.append(run.w.data)

        def flush(self):
            pass

    sys.stdout = Log()
    return lambda history: print() or lines[-1]


def through_a_warning(run):
    shown = []
    warnings.simplefilter("always")
    warnings.showwarning = lambda *_: shown.append(run.w.data)
    return lambda history: warnings.warn("slow", stacklevel=1) or shown[-1]


def a_listed_setting(run):
    run.optimizer.betas = betas = [0.5, 0.9]
    return adding_to(betas, 0)


def adding_to(container, key):
    def callback(history):
        container[key] += 0.1

    return callback


WAYS = {
    "a Value": lambda run: lambda history, w=run.w: w.data + w.grad,
    "a list of Values": lambda run: lambda history, ws=[run.w]: ws[0].data,
    "a bound method": lambda run: lambda history, f=run.model.parameters: f()[0].data,
    "a partial": lambda run: functools.partial(lambda w, history: w.data, run.w),
    "a tape": lambda run: using(ag.record(lambda x: x * run.w, 1), lambda f: f(2.0)),
    "a weak reference": lambda run: using(weakref.ref(run.optimizer), lambda r: r().state[0][0]),
    "a cache": cached,
    "a repr": lambda run: using(Printed(run.w), lambda x: float(f"{x}")),
    "an import": lambda run: by_import,
    "the loaded modules": lambda run: (
        lambda history: sys.modules["__main__"].MODEL.parameters()[0].data
    ),
    "a function's globals": lambda run: (
        lambda history: using.__globals__["sys"].modules["__main__"].MODEL.parameters()[0].data
    ),
    "standard output": through_print,
    "a warning": through_a_warning,
    "a setting in a list": a_listed_setting,
    "a global": lambda run: assign_a_global,
    "a closure's variable": lambda run: run.rebind,
    "a shared list": lambda run: adding_to(run.listed, 0),
    "a view of an array": lambda run: adding_to(run.array[0], 0),
}


def watched(callback, seen):
    return lambda history: seen.append(callback(history) or 0.0)


def numbers(way, engine, monkeypatch):
    run, seen = Run(), []
    monkeypatch.setattr(sys.modules[__name__], "gain", 1.0)
    monkeypatch.setattr("__main__.MODEL", run.model, raising=False)
    monkeypatch.setattr(sys, "stdout", sys.stdout)  # so that it is put back
    options = {"loss": run.loss, "optimizer": run.optimizer, "epochs": 4, "seed": 0}
    history = nn.fit(run.model, X, Y, callback=watched(way(run), seen), engine=engine, **options)
    return [*seen, *history.cost, run.w.data]


@pytest.mark.parametrize("way", WAYS)
def test_a_callback_that_can_get_at_the_run_finds_it_up_to_date(way, monkeypatch):
    expected, found = (numbers(WAYS[way], e, monkeypatch) for e in ("eager", "compiled"))
    np.testing.assert_allclose(found, expected, rtol=1e-7)


def test_a_callback_on_the_history_alone_has_no_weights_written_back(monkeypatch):
    def way(run):
        lowest = 1e9

        def callback(history):
            nonlocal lowest
            lowest = min(lowest, history.cost[-1])
            print(f"{len(history.cost)}: {np.mean(history.cost):.3f}")
            return lowest

        return callback

    monkeypatch.delattr("nn.training.compiled.CompiledEngine.release")
    expected, found = (numbers(way, e, monkeypatch) for e in ("eager", "compiled"))
    np.testing.assert_allclose(found, expected, rtol=1e-9)


def test_a_property_that_was_added_to_the_history_sees_the_run_too(monkeypatch):
    def way(run):
        monkeypatch.setattr(nn.History, "w", property(lambda _: run.w.data), raising=False)
        return lambda history: history.w

    expected, found = (numbers(way, e, monkeypatch) for e in ("eager", "compiled"))
    np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("engine", ["eager", "compiled"])
def test_a_loss_may_read_the_history_that_a_callback_has_kept(engine):
    w, kept = ag.Value(1.0), []

    def loss(a, y):
        return a / (1 + (len(kept[0].cost) if kept else 0))

    options = {"optimizer": nn.SGD([w], lr=0), "validation": ([0], [0]), "engine": engine}
    history = nn.fit(lambda x: w, [0], [0], loss=loss, epochs=4, callback=kept.append, **options)
    assert history.cost == pytest.approx([1, 1 / 2, 1 / 3, 1 / 4])
    assert history.validation_cost == pytest.approx([1, 1 / 3, 1 / 4, 1 / 5])


@pytest.mark.parametrize("engine", ["eager", "compiled"])
def test_an_error_in_a_callback_leaves_the_model_as_that_epoch_did(engine):
    def stop(history):
        if len(history.cost) == 3:
            raise LookupError

    short, stopped = Run(), Run()
    nn.fit(short.model, X, Y, loss=short.loss, optimizer=short.optimizer, epochs=3, engine="eager")
    options = {"loss": stopped.loss, "optimizer": stopped.optimizer, "engine": engine}
    with pytest.raises(LookupError):
        nn.fit(stopped.model, X, Y, epochs=9, callback=stop, **options)
    assert stopped.w.data == pytest.approx(short.w.data)
    np.testing.assert_allclose(stopped.optimizer.state, short.optimizer.state)


@pytest.mark.parametrize("engine", ["eager", "compiled"])
def test_an_optimiser_s_state_may_be_set_before_its_first_step(engine):
    w = ag.Value(0.0)
    optimizer = nn.SGD([w], lr=1.0, momentum=0.5)
    optimizer.state[0] = (2.0,)
    nn.fit(lambda x: w, [0], [0], loss=lambda a, y: a, optimizer=optimizer, epochs=1, engine=engine)
    assert (w.data, optimizer.state) == (-(0.5 * 2 + 1), [(2.0,)])
