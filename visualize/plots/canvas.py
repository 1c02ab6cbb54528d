"""The figure, and the look that all the plots share. It is set on each artist, not in rcParams."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from autograd_core.support.display import shorten
from autograd_core.support.imports import import_safely
from visualize import palette
from visualize.plots.inputs import check_limit
from visualize.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_PANELS = 12
MAX_SERIES = 12
MARKERS = "os^DvPX<>phd"  # with the colours, these tell series apart in greyscale
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}  # a user's "$" is a dollar sign
SMALL = 11  # points: ticks, notes and legends
_LETTER = 0.088  # inches: a generous width for one letter of that size

Entry = tuple[Any, str]  # an artist, and its words in the legend


class Panels(list["Axes"]):
    """The Axes of a plot with several panels, in reading order."""

    @property
    def figure(self) -> Any:
        """The Figure that holds them."""
        return self[0].figure

    def __repr__(self) -> str:
        return f"<{len(self)} panels>"


class Canvas:
    """`count` panels on a new figure, or the caller's own `ax` (one Axes for each panel).

    Panels for `images` have a thin frame, and no ticks.
    """

    def __init__(
        self,
        count: int = 1,
        ax: Any = None,
        *,
        size: tuple[float, float] | None = None,
        columns: int | None = None,
        in_3d: bool = False,
        images: bool = False,
    ) -> None:
        import_safely("matplotlib.pyplot")
        from matplotlib.colors import to_rgb

        if columns is None:
            check_limit("That is {} panels", count, MAX_PANELS)
        self.is_new = ax is None
        self._headings: list[tuple[Any, str, list[str]]] = []  # a panel, its title, its note
        if ax is None:
            columns = columns or even_columns(count, 3)
            size = size or ((7.2, 4.6) if count == 1 else (4.6 if columns == 2 else 4.0, 3.9))
            self.axes = _new_axes(count, columns, size, in_3d)
        else:
            self.axes = _given_axes(count, ax, in_3d)
        self.figure: Any = self.axes.figure
        dark = sum(to_rgb(self.figure.get_facecolor())) < 1.2 and self.figure.get_facecolor()[3]
        self.ink = palette.BACKGROUND if dark else palette.INK  # for text outside the panels
        self.muted = palette.FAINT if dark else palette.MUTED
        for panel in self.axes:
            panel.set_facecolor(palette.BACKGROUND)
            (_frame if images else self.style)(panel)

    def style(self, ax: Any) -> None:
        """Give the frame and the ticks their look."""
        ax.grid(False)
        ax.set_axisbelow(True)
        ax.tick_params(which="both", color=self.muted, labelcolor=self.ink, labelsize=SMALL)
        for side, spine in ax.spines.items():
            spine.set(color=self.muted, visible=side not in ("top", "right"))

    def label(self, ax: Any, title: str = "", note: str = "", x: str = "", y: str = "") -> None:
        """Give a panel a title, a note under the title, and the names of its axes."""
        self._headings.append((ax, _title(ax, title), _wrap(note, _letters(ax), 6)))
        ax.set_xlabel(short(x, 50), color=self.ink, size=12, **AS_TYPED)
        ax.set_ylabel(short(y, 40), color=self.ink, size=12, **AS_TYPED)

    def legend(self, entries: Sequence[Entry]) -> None:
        """Put the legend under the figure, or with the panel if the figure is the caller's."""
        if not entries:
            return
        handles, texts = [handle for handle, _ in entries], [short(t, 70) for _, t in entries]
        blanks = ["·"] * len(texts)  # Matplotlib would drop a label that starts with "_"
        style: dict[str, Any] = {"labelcolor": palette.INK, "handlelength": 2.4}
        if self.is_new:
            width, height = self.figure.get_size_inches()
            columns = max(1, int(width / (max(map(len, texts)) * _LETTER + 0.7)))
            rows = math.ceil(len(texts) / columns)
            style |= {"loc": "outside lower center", "ncols": math.ceil(len(texts) / rows)}
            legend = self.figure.legend(handles, blanks, frameon=False, fontsize=SMALL, **style)
            self.figure.set_size_inches(width, height + 0.24 * rows)
        else:
            style |= {"facecolor": palette.BACKGROUND, "edgecolor": palette.FAINT, "loc": "best"}
            if len(texts) > 6 and self.figure.get_layout_engine():  # it would hide the panel
                style |= {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 5}
            legend = self.axes[-1].legend(handles, blanks, framealpha=0.9, fontsize=9, **style)
        for shown, text in zip(legend.get_texts(), texts, strict=True):
            shown.set(text=text, **AS_TYPED)

    def colour_bar(self, ax: Any, shaded: Any, name: str, **options: Any) -> None:
        """A key to the shades of a panel."""
        bar = self.figure.colorbar(shaded, ax=ax, **{"pad": 0.03} | options)
        self.style(bar.ax)
        bar.ax.minorticks_off()
        bar.set_label(short(name, 40), color=self.ink, size=12, **AS_TYPED)

    def shared_colour_bar(self, shaded: Any, name: str, **options: Any) -> None:
        """A key to the shades of all the panels."""
        panels = list(self.axes)
        if self.is_new:  # the layout measures the bar once for each, and the corners span them all
            top_right = panels[0].get_gridspec().ncols - 1  # type: ignore[union-attr]
            panels = list(dict.fromkeys([panels[0], panels[top_right], panels[-1]]))
        self.colour_bar(panels, shaded, name, panchor=False, **options)

    def caption(self, ax: Any, text: str) -> None:
        """Write a small title over an image."""
        ax.set_title(text, size=SMALL, color=self.ink, pad=4, y=1, **AS_TYPED)

    def heading(self, title: str) -> None:
        """Write a title over all the panels."""
        self.figure.suptitle(_title(self.figure, title), color=self.ink, size=15, **AS_TYPED)

    def finish(self, title: str | None = None) -> Any:
        """What a plot returns. `title` stands over the panels, or replaces a lone one's own."""
        self._write_headings()
        if title is not None and len(self.axes) == 1:
            self.axes[0].title.set_text(_title(self.axes[0], title))
        elif title is not None:
            self.heading(title)
        return self.axes[0] if len(self.axes) == 1 else self.axes

    def _write_headings(self) -> None:
        """Each panel leaves room for the longest note, so that the titles are level."""
        most = max((len(lines) for _, _, lines in self._headings), default=0)
        for ax, title, lines in self._headings:
            if lines:
                above = 6 + 1.2 * SMALL * (most - len(lines))
                ax.annotate(
                    "\n".join(lines), (0.5, 1), (0, above), "axes fraction", "offset points",
                    ha="center", va="bottom", color=self.muted, size=SMALL, **AS_TYPED,
                )  # fmt: skip
            ax.set_title(title, color=self.ink, size=14, pad=9 + 14.5 * most, y=1, **AS_TYPED)


def even_columns(count: int, most: int) -> int:
    """At most `most` columns for `count` panels, with the last row as full as it can be."""
    return math.ceil(count / math.ceil(count / most))


def series(i: int) -> dict[str, Any]:
    """The colour and marker of the i-th run or class."""
    return {"color": palette.SERIES[i % len(palette.SERIES)], "marker": MARKERS[i % len(MARKERS)]}


def legend_key(**style: Any) -> Any:
    """A sample of a line or a marker, for the legend alone."""
    from matplotlib.lines import Line2D

    style.setdefault("color", palette.INK)
    return Line2D([], [], **style)


def halo(width: float) -> list[Any]:
    """A white outline, which lifts a line or a text off whatever is behind it."""
    from matplotlib.patheffects import withStroke

    return [withStroke(linewidth=width, foreground=palette.BACKGROUND)]


def colour_map(*colours: str) -> Any:
    """A colour map that runs through these colours."""
    from matplotlib.colors import LinearSegmentedColormap

    return LinearSegmentedColormap.from_list("shades", colours)


def signed_style(numbers: Any) -> dict[str, Any]:
    """The options of `imshow` for numbers of either sign, with 0 in white."""
    colours = colour_map(palette.PURPLE, palette.BACKGROUND, palette.BLUE)
    reach = float(abs(numbers).max()) or 1.0
    style = {"vmin": -reach, "vmax": reach, "interpolation": "nearest", "origin": "upper"}
    return style | {"cmap": colours.with_extremes(bad=palette.FAINT)}


def grid_lines(ax: Any, axis: str = "both") -> None:
    """Draw a faint grid."""
    ax.grid(True, axis=axis, color=palette.FAINT, alpha=0.45, linewidth=0.7, linestyle="-")


def short(text: object, most: int) -> str:
    """`text` on one line of at most `most` letters."""
    return shorten(printable(str(text)), most)


def _frame(ax: Any) -> None:
    """Nothing here is left for the layout to measure, which takes long in a grid of many images."""
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color=palette.FAINT, linewidth=0.8, in_layout=False)
    ax.xaxis.set_label_coords(0.5, -0.04)
    ax.yaxis.set_label_coords(-0.04, 0.5)


def _letters(box: Any) -> int:
    """About how many letters of a note fit across a panel or a figure."""
    return max(16, int(box.bbox.width / box.figure.dpi / _LETTER * 1.1))


def _title(box: Any, title: object) -> str:
    return "\n".join(_wrap(str(title), int(0.64 * _letters(box)), 3))


def _wrap(text: str, letters: int, max_lines: int) -> list[str]:
    parts = [short(part, 1000) for part in text.splitlines()[:max_lines]]
    limits: dict[str, Any] = {"max_lines": max_lines, "placeholder": " …"}
    return [line for part in parts for line in textwrap.wrap(part, letters, **limits)]


def _new_axes(count: int, columns: int, size: tuple[float, float], in_3d: bool) -> Panels:
    import matplotlib.pyplot as plt
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    rows = math.ceil(count / columns)
    figure: Figure = plt.figure(
        figsize=(size[0] * columns, size[1] * rows),
        facecolor=palette.BACKGROUND,
        layout=ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.08),
    )
    options = {"projection": "3d"} if in_3d else {}
    return Panels(figure.add_subplot(rows, columns, i + 1, **options) for i in range(count))


def _given_axes(count: int, ax: Any, in_3d: bool) -> Panels:
    import numpy as np
    from matplotlib.axes import Axes

    axes = Panels(np.ravel(np.asarray(ax, dtype=object)))
    if not all(isinstance(panel, Axes) for panel in axes):
        raise TypeError(f"ax must be a Matplotlib Axes, or a list of them, not {ax!r:.60}.")
    if len(axes) != count:
        raise ValueError(f"This plot has {count} panel(s), but ax holds {len(axes)} Axes.")
    if any((panel.name == "3d") != in_3d for panel in axes):
        need = 'an Axes made with projection="3d"' if in_3d else "a flat Axes, not a 3-D one"
        raise ValueError(f"This plot needs {need}.")
    return axes
