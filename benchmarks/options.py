"""What `fit`'s options add to a step or an epoch, and a loop by hand around `tape.backward`."""

from dataclasses import replace

import networks
import numpy as np
import training
from timing import duration, missed, race, seconds, verdict

import autograd_core as ac
import nn

HEADERS = ["Work", "With", "Without", "Ratio", "Target"]
JOBS = {name: make for name, _, make in networks.ROWS}


def usual(name):
    return JOBS[name](lambda n: n)


def with_dropout(job):
    *hidden, last = job.layers.layers
    parts = [part for layer in hidden for part in (layer, nn.Dropout(0.2))]
    return replace(job, layers=nn.Sequential(*parts, last))


def steps(name):
    job = usual(name)
    plain = training.fit(job).step
    for option, found in {
        "`Dropout`": training.fit(with_dropout(job)),
        "`schedule`": training.fit(job, schedule="cosine"),
        "`clip_norm`": training.fit(job, clip_norm=1.0),
        "`metrics`": job.loss == "cross_entropy" and training.fit(job, metrics="accuracy"),
    }.items():
        if found:
            ratio = found.step / plain
            limit = "at most 1.3×" + missed(ratio > 1.3)
            cells = [duration(found.step), duration(plain), f"{ratio:.2f}×", limit]
            yield [f"a step with {option}: {job.shape}", *cells]


def epochs(name, count, options):
    job = usual(name)
    params = [v for part in job.weights for v in part.flat]
    held_out = job.X[: len(job.X) // 4], job.y[: len(job.X) // 4]

    def epoch(**settings):
        """A long `fit`, less a short one, which has the same setting up."""

        def run(epochs):
            optimizer = getattr(nn, job.optimizer)(params, lr=job.lr)
            settings.update(batch_size=job.batch, engine="compiled", progress=False, epochs=epochs)
            return seconds(
                lambda: nn.fit(
                    job.layers, job.X, job.y, loss=job.our_loss, optimizer=optimizer, **settings
                )
            )

        return lambda: (run(2 + count) - min(run(2), run(2))) / count

    timers = {"plain": epoch(), "validation": epoch(validation=held_out)}
    timers["a callback"] = epoch(callback=lambda history: None)
    times = race(timers, min(options.rounds, 2))
    plain = times.pop("plain")
    for option, time in times.items():
        # A forward pass over a quarter of the rows is about an eighth of an epoch's arithmetic.
        allowed = max(3e-4, 1.5 * plain / 8 * (option == "validation"))
        limit = f"adds at most {duration(allowed)}" + missed(time - plain > allowed)
        yield [f"an epoch with {option}: {job.shape}", duration(time), duration(plain), "", limit]


def by_hand(options):
    job = usual("transformer")
    optimizer = nn.Adam([v for part in job.weights for v in part.flat])
    X, y = job.X[:4], job.y[:4]

    def loss(*row):
        return job.our_loss(job.layers(list(row[: X.shape[1]])), list(row[X.shape[1] :]))

    def step(backward):
        optimizer.zero_grad()
        backward()
        optimizer.step()

    rows = np.column_stack([X, y])
    tape = ac.record(loss, *rows[0])
    ways = {
        "tape": lambda: tape.backward(*rows.T),
        "eager": lambda: ac.mean([loss(*row) for row in rows.tolist()]).backward(),
    }
    timers = {name: lambda way=way: seconds(lambda: step(way)) for name, way in ways.items()}
    fast, slow = race(timers, options.rounds).values()
    name = "a step by hand with `tape.backward`: the transformer, 4 a step"
    return [name, duration(fast), duration(slow), *verdict(slow / fast, 10)]


def rows(options):
    for name in ("small network, ReLU", "softmax", "MNIST, Adam"):
        yield from steps(name)
    for name, count in (("small network, ReLU", 500), ("softmax", 200), ("MNIST, Adam", 15)):
        yield from epochs(name, count, options)
    yield by_hand(options)
