"""Textbook expressions and random networks to step through."""

import random
import re

import autograd_core as ac
import nn

TEXTBOOK = [
    "x * x",
    "(x + y) * z",
    "(x + y) * maximum(y, z)",
    "(w * x + b - y) ** 2",
    "1 / (1 + exp(-(w0 * x0 + w1 * x1 + w2)))",
    "-(y * log(sigmoid(w * x + b)) + (1 - y) * log(1 - sigmoid(w * x + b)))",
    "log(x1) + x1 * x2 - sin(x2)",
    "(x + sigmoid(y)) / (sigmoid(x) + (x + y) ** 2)",
    "(1 - x) ** 2 + 100 * (y - x ** 2) ** 2",
    "tanh(x1 * w1 + x2 * w2 + b)",
    "(exp(2 * x) - 1) / (exp(2 * x) + 1)",
    "sqrt(x * x + y * y)",
    "relu(w2 * relu(w1 * x + b1) + b2)",
    "exp(-((x - m) ** 2) / (2 * s ** 2))",
    "log(exp(a) + exp(b) + exp(c)) - a",
    "maximum(0, 1 - y * (w * x + b))",
    "x ** y",
    "abs(w * x - y) + 0.1 * w * w",
    "softplus(x) * cos(y)",
    "(a + b) * (b + 1)",
]


def build(text):
    """The expression, on leaves of 0.3, 0.7, 1.1… in the order of their names."""
    names = sorted(set(re.findall(r"\b[a-z]\d?\b", text)))
    leaves = {name: ac.Value(round(0.3 + 0.4 * i, 1), name) for i, name in enumerate(names)}
    return eval(text, vars(ac) | leaves).named("f")


def random_network(seed):
    """The cost of a small network, often saturated, on an example or a batch. Some have L2."""
    rng = random.Random(seed)
    output, loss, classes = rng.choice(
        [("sigmoid", nn.bce, 1), ("softmax", nn.cross_entropy, 3), ("linear", nn.mse, 1)]
    )
    hidden = [rng.randint(1, 3) for _ in range(rng.randint(1, 2))]
    activation = rng.choice(["tanh", "sigmoid", "relu", "softplus", "leaky_relu", "gelu", "linear"])
    model = nn.MLP(2, [*hidden, classes], activation, output, seed=seed)
    scale = rng.choice([1, 1, 1, 10, 100])
    for p in model.parameters():
        p.data = rng.choice([round(p.data, 1), p.data]) * scale
    xs = [[rng.randint(-3, 3), rng.uniform(-2, 2)] for _ in range(rng.choice([1, 1, 3]))]
    losses = [loss(model(x), rng.randint(0, 1)) for x in xs]
    cost = losses[0] if len(losses) == 1 else ac.mean(losses)
    if rng.random() < 0.2:
        cost = cost + 0.1 * model.parameters()[0] ** 2
    return cost.named("L")
