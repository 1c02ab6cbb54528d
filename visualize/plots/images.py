"""What a classifier of images gets right and wrong: the confusion matrix, and the images."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd_core.support.validation import check_bool, check_int
from nn.data import table
from visualize import palette
from visualize.plots.canvas import AS_TYPED, Canvas, colour_map, short
from visualize.plots.inputs import class_names, classes_of, same_length
from visualize.text import number

MAX_CLASSES = 30
MAX_IMAGES = 100


def plot_confusion(
    y: Any, predicted: Any, *, classes: Any = None, title: str | None = None, ax: Any = None
) -> Any:
    """Plot how often each true class (a row) was taken for each class (a column).

    y           class numbers, or one-hot rows
    predicted   class numbers, or the probabilities that `nn.predict` returns
    classes     the names of the classes: a list by class number, or a dict
    """
    truth, guesses = classes_of("y", y), classes_of("predicted", predicted)
    same_length("y", truth, "predicted", guesses)
    found = np.union1d(truth, guesses)
    if (count := len(found)) > MAX_CLASSES:
        raise ValueError(f"There are {count:,} classes, and the limit is {MAX_CLASSES}.")
    names = [short(name, 16) for name in class_names(found, classes).values()]
    counts = np.zeros((count, count), dtype=int)
    np.add.at(counts, (np.searchsorted(found, truth), np.searchsorted(found, guesses)), 1)

    cell = max(0.42, 0.11 * len(str(counts.max())) + 0.1)  # inches
    side = max(3.2, cell * count) + 0.08 * max(map(len, names))
    canvas = Canvas(1, ax, size=(side + 1.2, side + 1.3))
    [ax] = canvas.axes
    # The diagonal and the mistakes have a scale each, or the mistakes would all be white.
    right = np.eye(count, dtype=bool)
    for part, colour in ((right, palette.BLUE), (~right, "#e8a070")):
        cells = np.ma.masked_where(~part, counts)
        most = max(1, counts[part].max(initial=0))
        ax.imshow(
            cells, cmap=colour_map(palette.BACKGROUND, colour), vmin=0, vmax=most, origin="upper"
        )
    for row, column in np.argwhere((counts > 0) | right):
        dark = row == column and counts[row, column] > 0.7 * counts[right].max()
        colour = palette.BACKGROUND if dark else palette.INK
        ax.text(column, row, counts[row, column], ha="center", va="center", color=colour, size=11)
    fits = 0.1 * max(map(len, names)) < max(cell, 3.2 / count)
    ax.set_xticks(range(count), names, rotation=0 if fits else 90, **AS_TYPED)
    ax.set_yticks(range(count), names, **AS_TYPED)
    for edges in (ax.hlines, ax.vlines):
        edges(np.arange(count + 1) - 0.5, -0.5, count - 0.5, color=palette.FAINT, linewidth=0.6)
    hits = int(counts.trace())
    note = f"{hits:,} of {len(truth):,} right ({number(100 * hits / len(truth), 4)}%)"
    canvas.label(ax, "Confusion matrix", note, "predicted class", "true class")
    return canvas.finish(title)


def plot_images(
    X: Any,
    y: Any = None,
    predicted: Any = None,
    *,
    wrong: bool = False,
    most: int = 24,
    shape: Any = None,
    classes: Any = None,
    title: str | None = None,
    ax: Any = None,
) -> Any:
    """Plot the first rows of X as grey images, each under its class and its prediction.

    X              one image in each row, flat or not; larger numbers are darker
    y, predicted   as for `plot_confusion`
    wrong          True to show only the images that are predicted wrongly
    most           how many images to show at most
    shape          (height, width) of a flat image that is not square
    """
    if (most := check_int("most", most)) > MAX_IMAGES:
        raise ValueError(f"most is {most:,}, and the limit is {MAX_IMAGES}.")
    images, wrong = _images(X, shape), check_bool("wrong", wrong)
    given = {"y": y, "predicted": predicted}
    known = {name: classes_of(name, rows) for name, rows in given.items() if rows is not None}
    for name, rows in known.items():
        same_length("X", images, name, rows)
    names = class_names(np.unique(list(known.values())), classes)
    if wrong and len(known) < 2:
        raise TypeError("wrong=True needs both y and predicted.")
    missed = known["y"] != known["predicted"] if len(known) == 2 else np.zeros(len(images), bool)
    chosen = np.flatnonzero(missed) if wrong else np.arange(len(images))
    if wrong and title is None:
        title = f"{len(chosen):,} of {len(images):,} images are wrong"
        title += f"; the first {most}" * (len(chosen) > most)
    chosen = chosen[:most]

    count = max(1, len(chosen))
    columns = math.ceil(count / math.ceil(count / (8 if count <= 48 else 10)))
    width = max(1.15, 4.5 / columns) if title else 1.15
    canvas = Canvas(count, ax, size=(width, 1.3 + 0.2 * len(known)), columns=columns)
    style = {"cmap": "gray_r", "vmin": images.min(), "vmax": images.max(), "origin": "upper"}
    for panel in canvas.axes:
        panel.set(xticks=[], yticks=[], frame_on=bool(len(chosen)))
    for panel, i in zip(canvas.axes, chosen, strict=False):
        panel.imshow(images[i], interpolation="nearest", **style)
        words = [short(names[rows[i]], 9) for rows in known.values()]
        if "predicted" in known:
            words = [f"is {word}" for word in words[:-1]] + [f"says {words[-1]}"]
        colour = palette.VERMILLION if missed[i] else palette.FAINT
        panel.spines[:].set(visible=True, color=colour, linewidth=2 if missed[i] else 0.8)
        panel.set_title("\n".join(words), size=11, color=canvas.ink, pad=4, **AS_TYPED)
    if title is not None:
        canvas.heading(title)
    return canvas.finish()


def _images(X: Any, shape: Any) -> Any:
    if getattr(X, "ndim", 0) == 3:
        X, shape = X.reshape(len(X), -1), X.shape[1:] if shape is None else shape
    rows = table(X, "X")
    pixels = rows.shape[1]
    if shape is None:
        if pixels == 1 or math.isqrt(pixels) ** 2 != pixels:
            raise ValueError(
                f"Each row of X is one image, and {pixels} pixel(s) make no square. "
                "Give shape=(height, width), or put a lone image in a list."
            )
        shape = (math.isqrt(pixels),) * 2
    sides = [check_int("A side in shape", side) for side in np.ravel(shape).tolist()]
    if len(sides) != 2 or math.prod(sides) != pixels:
        raise ValueError(f"shape must be the (height, width) of {pixels} pixels, not {shape!r}.")
    return rows.reshape(-1, *sides)
