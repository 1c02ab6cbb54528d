"""A small GPT reads a story letter by letter, and writes its own."""

import random
from pathlib import Path

import numpy as np

import nn
from autograd_core import record

TEXT = " ".join(Path(__file__).with_name("story.txt").read_text().split())
LETTERS = sorted(set(TEXT))
CONTEXT, WIDTH = 12, 24


class GPT(nn.Module):
    def __init__(self):
        self.letter, self.position = nn.Embedding(len(LETTERS), WIDTH), nn.Embedding(CONTEXT, WIDTH)
        self.attend = nn.Sequential(nn.LayerNorm(WIDTH), nn.Attention(WIDTH, heads=4))
        self.think = nn.Sequential(nn.LayerNorm(WIDTH), nn.MLP(WIDTH, [4 * WIDTH, WIDTH]))
        self.choose = nn.Sequential(nn.LayerNorm(WIDTH), nn.Layer(WIDTH, len(LETTERS), "softmax"))

    def forward(self, tokens):
        """After each letter, the probability of each letter that could come next."""
        xs = np.add(self.letter(tokens), self.position(range(len(tokens))))
        xs = xs + self.attend(xs)
        return [self.choose(x + self.think(x)) for x in xs]


def write(model, text, length):
    next_letter = record(lambda *tokens: model(tokens)[-1], *[0] * CONTEXT)
    while len(text) < length:
        chances = next_letter(*map(LETTERS.index, text[-CONTEXT:]))
        text += random.choices(LETTERS, np.square(chances))[0]  # a temperature of ½
    return text


random.seed(0)
model = GPT()
windows = np.lib.stride_tricks.sliding_window_view([LETTERS.index(c) for c in TEXT], CONTEXT + 1)
history = nn.fit(
    model,
    windows[:, :-1],
    windows[:, 1:],
    loss=nn.sequence_loss(nn.cross_entropy),
    optimizer=nn.AdamW(model.parameters(), lr=0.01),
    epochs=20,
    batch_size=32,
    schedule="cosine",
    clip_norm=1.0,
)
story = write(model, "the old mill ", 300)
print(f"{history.engine} engine; cost {history.cost[-1]:.2f}\n{story}")
