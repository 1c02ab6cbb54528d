"""Where the weights start. They must differ, or the neurons of a layer all learn the same thing."""

import math
import random
from typing import Any

from nn.options import one_of, whole

SCHEMES = ("auto", "he", "xavier", "uniform", "zeros")


def generator(seed: Any) -> random.Random:
    """The source of a model's randomness. Without a seed, `random.seed` decides."""
    if isinstance(seed, random.Random):
        return seed
    return random.Random(random.getrandbits(64) if seed is None else whole("seed", seed, least=0))


def starting_point(
    init: str, activation: str, n_in: int, n_out: int, rng: random.Random
) -> tuple[list[float], float]:
    """The weights and the bias of one neuron in a layer of `n_out`.

    he        normal, variance 2 / n_in: a ReLU passes half of its input, and this makes up for it
    xavier    uniform, variance 2 / (n_in + n_out): keeps signals and gradients the same size
    uniform   uniform on [−1, 1], whatever the size
    auto      he for ReLU and softplus, xavier for the rest
    """
    init = one_of("init", init, SCHEMES)
    bias = 0.0
    if init == "auto":
        init = "he" if activation in ("relu", "softplus") else "xavier"
        bias = 0.1 if activation == "relu" else 0.0  # a ReLU that starts inactive cannot learn
    if init == "he":
        spread = math.sqrt(2 / n_in)
        return [rng.gauss(0.0, spread) for _ in range(n_in)], bias
    if init == "zeros":
        return [0.0] * n_in, bias
    limit = math.sqrt(6 / (n_in + n_out)) if init == "xavier" else 1.0
    return [rng.uniform(-limit, limit) for _ in range(n_in)], bias
