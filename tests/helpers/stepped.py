"""Random networks to step through."""

import random

import autograd_core as ac
import nn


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
