"""A character-level transformer on bare Values: one block, with one head of attention.

In the text, what follows "b" depends on the letter before it, so the model has to look back.
"""

import random

import nn
from autograd_core import Value, dot, mean, relu, softmax, sqrt

TEXT = "abcdbe" * 3
LETTERS = sorted(set(TEXT))
CONTEXT, WIDTH = 4, 8


def matrix(rows, columns):
    return [[Value(random.gauss(0, columns**-0.5)) for _ in range(columns)] for _ in range(rows)]


def times(weights, x):
    return [dot(row, x) for row in weights]


def plus(x, y):
    return [a + b for a, b in zip(x, y, strict=True)]


def normalised(x):
    size = sqrt(mean(a * a for a in x) + 1e-5)
    return [a / size for a in x]


class Transformer(nn.Module):
    def __init__(self):
        self.letter, self.position = matrix(len(LETTERS), WIDTH), matrix(CONTEXT, WIDTH)
        self.query, self.key, self.value = (matrix(WIDTH, WIDTH) for _ in range(3))
        self.widen, self.narrow = matrix(2 * WIDTH, WIDTH), matrix(WIDTH, 2 * WIDTH)
        self.readout = matrix(len(LETTERS), WIDTH)

    def forward(self, text):
        """After each letter of `text`, the probability of each letter that could come next."""
        keys, values, predictions = [], [], []
        for t, letter in enumerate(text):
            x = plus(self.letter[LETTERS.index(letter)], self.position[t])
            h = normalised(x)
            keys.append(times(self.key, h))
            values.append(times(self.value, h))
            scores = times(keys, times(self.query, h))  # only the letters so far have keys
            attention = softmax(score / WIDTH**0.5 for score in scores)
            x = plus(x, times(zip(*values, strict=True), attention))
            x = plus(x, times(self.narrow, [relu(z) for z in times(self.widen, normalised(x))]))
            predictions.append(softmax(times(self.readout, x)))
        return predictions


def cost(model):
    losses = []
    for start in range(6):  # the text repeats after six letters
        window = TEXT[start : start + CONTEXT + 1]
        for prediction, letter in zip(model(window[:-1]), window[1:], strict=True):
            losses.append(nn.cross_entropy(prediction, LETTERS.index(letter)))
    return mean(losses)


def continued(model, text, length):
    while len(text) < length:
        prediction = model(text[-CONTEXT:])[-1]
        text += LETTERS[prediction.index(max(prediction))]
    return text


random.seed(0)
model = Transformer()
optimizer = nn.Adam(model.parameters(), lr=0.02)
for _ in range(60):
    optimizer.zero_grad()
    cost(model).backward()
    optimizer.step()

print(f"cost {cost(model):.3f}, and it writes {continued(model, 'a', 18)}")
