"""The time of a training step inside `fit`, beside JAX, PyTorch and NumPy."""

from dataclasses import dataclass

import numpy as np
import peers
from timing import duration, race, seconds, verdict

import autograd_core
import nn

HEADERS = ["Workload", "autograd-core", "JAX", "PyTorch", "NumPy", "Ratio", "Target"]


@dataclass
class Job:
    name: str
    sizes: list[int]
    rows: int
    batch: int
    target: float
    activation: str = "relu"
    loss: str = "mse"
    optimizer: str = "SGD"
    lr: float = 0.01
    over_torch: float = 0  # a further target, against PyTorch alone
    span: float = 0.25  # seconds that each contestant runs for, each round

    def prepare(self):
        rng = np.random.default_rng(0)
        self.X = rng.normal(size=(self.rows, self.sizes[0]))
        scores = np.sin(self.X @ rng.normal(size=(self.sizes[0], self.sizes[-1])))
        self.y = scores.argmax(axis=1) if self.sizes[-1] > 1 else (scores[:, 0] > 0) * 1.0
        self.weights = weights_of(self.model())

    def model(self):
        output = {"mse": "linear", "bce": "sigmoid", "cross_entropy": "softmax"}[self.loss]
        return nn.MLP(self.sizes[0], self.sizes[1:], self.activation, output, seed=0)

    def fit(self, model, epochs, forward=None):
        optimizer = getattr(nn, self.optimizer)(model.parameters(), lr=self.lr)
        settings = {"batch_size": self.batch, "seed": 0, "engine": "compiled", "progress": False}
        loss = getattr(nn, self.loss)
        history = nn.fit(
            forward or model,
            self.X,
            self.y,
            loss=loss,
            optimizer=optimizer,
            epochs=epochs,
            **settings,
        )
        assert history.stop_reason == "epochs"

    def batches(self, epochs):
        if self.batch == self.rows:
            return np.zeros((epochs, 0), int)
        orders = np.random.default_rng(0).permuted(
            np.tile(np.arange(self.rows), (epochs, 1)), axis=1
        )
        return orders.reshape(-1, self.batch)


def jobs(scale):
    n, h = round(100 * scale), round(16 * scale)
    small = f"2-{h}-{h}-1"
    digits = [round(64 * scale), round(32 * scale), 10]
    mnist = [round(784 * scale), round(128 * scale), 10]
    yield Job(f"logistic neuron, {n} rows", [2, 1], n, n, 2, loss="bce")
    for activation in ("relu", "tanh", "sigmoid"):
        yield Job(f"{small}, {n} rows, {activation}", [2, h, h, 1], n, n, 2, activation)
    name = "-".join(map(str, digits)) + ", softmax, Adam, batches of 32"
    yield Job(name, digits, 1792, 32, 2, loss="cross_entropy", optimizer="Adam", lr=1e-3)
    yield Job(f"{small}, one example a step", [2, h, h, 1], n, 1, 1)
    name = "-".join(map(str, mnist)) + ", softmax, batches of 64"
    yield Job(name, mnist, 4096, 64, 1, loss="cross_entropy", over_torch=2)


def weights_of(model):
    return [part for layer in model.layers for part in (layer.weights.T.copy(), layer.biases)]


def by_hand(model):
    """The same network, as a user would write it on bare Values."""

    def forward(x):
        for layer in model.layers:
            zs = [sum(w * a for w, a in zip(n.w, x, strict=True)) + n.b for n in layer.neurons]
            whole = layer.activation is autograd_core.softmax
            x = layer.activation(zs) if whole else [layer.activation(z) for z in zs]
        return x

    return forward


def our_timer(job, forward=lambda model: None):
    """A step's time: a long `fit`, less a `fit` of one epoch, which has the same setting up."""
    model = job.model()
    job.fit(model, 2, forward(model))
    trained = weights_of(model)

    def fit_time(epochs):
        for p, x in zip(model.parameters(), start, strict=True):
            p.data = x
        return seconds(lambda: job.fit(model, epochs, forward(model)))

    start, epochs = [p.data for p in model.parameters()], 8
    setup = min(fit_time(1) for _ in range(3))
    job.span = max(job.span, min(6 * setup, 2 + setup))
    while fit_time(epochs) < 0.7 * job.span:
        epochs *= 2
    return trained, lambda: (fit_time(1 + epochs) - setup) / (epochs * job.rows // job.batch)


def peer_timer(job, train):
    few = job.batches(2)
    trained = train(few)
    epochs = max(1, round(2 * job.span / seconds(lambda: train(few), 3)))
    for _ in range(2):  # the first estimate is mostly the cost of the call
        batches = job.batches(epochs)
        train(batches)
        epochs = max(1, round(epochs * job.span / seconds(lambda b=batches: train(b))))
    return trained, lambda: seconds(lambda: train(batches)) / len(batches)


def _race(job, options, entries):
    for name, (trained, _) in entries.items():
        for ours, theirs in zip(entries["ours"][0], trained, strict=True):
            np.testing.assert_allclose(
                ours, theirs, rtol=1e-6, atol=1e-9, err_msg=f"{job.name}: {name}"
            )
    return race({name: timer for name, (_, timer) in entries.items()}, options.rounds).values()


def _chosen(options):
    for job in jobs(options.scale):
        if options.match in job.name:
            job.prepare()
            yield job


def rows(options):
    for job in _chosen(options):
        others = (peers.with_jax, peers.with_torch, peers.with_numpy)
        entries = {"ours": our_timer(job), **{p.__name__: peer_timer(job, p(job)) for p in others}}
        ours, *theirs = _race(job, options, entries)
        yield [job.name, *map(duration, [ours, *theirs]), *verdict(min(theirs) / ours, job.target)]
        if job.over_torch:
            cells = [duration(ours), "", duration(theirs[1]), ""]
            yield ["the same, against PyTorch", *cells, *verdict(theirs[1] / ours, job.over_torch)]


BY_HAND_HEADERS = ["Workload", "`sum(w * x …)`", "`nn.MLP`", "Ratio", "Target"]


def by_hand_rows(options):
    for job in _chosen(options):
        written, built = _race(
            job, options, {"ours": our_timer(job, by_hand), "MLP": our_timer(job)}
        )
        yield [job.name, duration(written), duration(built), *verdict(built / written, 0.8)]
