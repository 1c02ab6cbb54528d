"""The same training run in JAX, PyTorch and NumPy, each written as an expert would write it.

Each takes a job, and returns a function from the batches to the trained weights. The batches are
drawn beforehand, so no peer pays for shuffling.
"""

import jax
import jax.numpy as jnp
import numpy as np
import torch

jax.config.update("jax_enable_x64", True)


def _adam(xp, p, g, m, v, t, lr):
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    return p - lr / (1 - 0.9**t) * m / (xp.sqrt(v / (1 - 0.999**t)) + 1e-8), m, v


def with_jax(job):
    """The whole loop under one `jit`."""
    activation = getattr(jax.nn, job.activation)

    def cost(weights, a, y):
        for i in range(0, len(weights), 2):
            z = a @ weights[i] + weights[i + 1]
            a = activation(z)
        if job.loss == "cross_entropy":
            return -jnp.take_along_axis(jax.nn.log_softmax(z), y[:, None], axis=1).mean()
        z = z[:, 0]
        return (jax.nn.softplus(z) - y * z if job.loss == "bce" else (z - y) ** 2).mean()

    @jax.jit
    def train(weights, X, y, batches):
        def step(carried, rows):
            weights, m, v, t = carried
            batch = (X, y) if job.batch == job.rows else (X[rows], y[rows])
            value, g = jax.value_and_grad(cost)(weights, *batch)
            if job.optimizer == "SGD":
                return ([p - job.lr * d for p, d in zip(weights, g, strict=True)], m, v, t), value
            new = [_adam(jnp, *each, t, job.lr) for each in zip(weights, g, m, v, strict=True)]
            return (*map(list, zip(*new, strict=True)), t + 1), value

        zeros = [jnp.zeros_like(p) for p in weights] if job.optimizer == "Adam" else []
        return jax.lax.scan(step, (weights, zeros, zeros, 1.0), batches)

    arguments = jax.device_put((job.weights, job.X, job.y))
    return lambda batches: jax.block_until_ready(train(*arguments, batches))[0][0]


def with_torch(job):
    X, y = torch.tensor(job.X), torch.tensor(job.y)
    activation, F = getattr(torch, job.activation), torch.nn.functional
    loss = {"mse": F.mse_loss, "bce": F.binary_cross_entropy_with_logits}.get(job.loss)

    def train(batches):
        torch.set_num_threads(2 if job.weights[0].size > 10_000 else 1)  # whichever is faster
        weights = [torch.tensor(p, requires_grad=True) for p in job.weights]
        optimizer = getattr(torch.optim, job.optimizer)(weights, lr=job.lr, fused=True)
        for rows in torch.tensor(batches):
            z, target = (X, y) if job.batch == job.rows else (X[rows], y[rows])
            for i in range(0, len(weights), 2):
                z = torch.addmm(weights[i + 1], activation(z) if i else z, weights[i])
            optimizer.zero_grad()
            (loss(z[:, 0], target) if loss else F.cross_entropy(z, target)).backward()
            optimizer.step()
        return [p.detach().numpy() for p in weights]

    return train


def _sigmoid(z):
    return 1 / (1 + np.exp(-z))


def with_numpy(job):
    activation, slope = {
        "relu": (lambda z: np.maximum(z, 0), lambda a: a > 0),
        "tanh": (np.tanh, lambda a: 1 - a * a),
        "sigmoid": (_sigmoid, lambda a: a * (1 - a)),
    }[job.activation]

    def train(batches):
        weights = [p.copy() for p in job.weights]
        moments = [(0.0, 0.0)] * len(weights)
        for t, rows in enumerate(batches, start=1):
            z, y = (job.X, job.y) if job.batch == job.rows else (job.X[rows], job.y[rows])
            inputs, g = [], [None] * len(weights)
            for i in range(0, len(weights), 2):
                inputs.append(activation(z) if i else z)
                z = inputs[-1] @ weights[i] + weights[i + 1]
            if job.loss == "cross_entropy":
                delta = np.exp(z - z.max(axis=1, keepdims=True))
                delta /= delta.sum(axis=1, keepdims=True)
                delta[np.arange(len(y)), y] -= 1
            else:
                delta = _sigmoid(z) - y[:, None] if job.loss == "bce" else 2 * (z - y[:, None])
            delta /= len(y)
            for i in range(len(weights) - 2, -1, -2):
                g[i : i + 2] = inputs[i // 2].T @ delta, delta.sum(axis=0)
                if i:
                    delta = delta @ weights[i].T * slope(inputs[i // 2])
            for i, d in enumerate(g):
                if job.optimizer == "SGD":
                    weights[i] -= job.lr * d
                else:
                    weights[i], *moments[i] = _adam(np, weights[i], d, *moments[i], t, job.lr)
        return weights

    return train
