"""The pages that a picture can be laid out for. Lengths are in points, 72 to the inch."""

from __future__ import annotations

from typing import NamedTuple

from autograd_core.support.validation import check_choice
from visualize.text import TEXT_SIZE


class Page(NamedTuple):
    """Room for a picture, with text from `smallest` to `largest`, and `ideal` or more.

    With no `smallest`, the size only guides the layout: nothing is collapsed or refused for it.
    """

    width: float
    height: float
    smallest: float = 0
    largest: float = TEXT_SIZE
    margin: float = 14
    name: str = ""
    ideal: float = 0

    @property
    def size(self) -> tuple[float, float]:
        return self.width, self.height

    @property
    def inside(self) -> tuple[float, float]:
        """The size within the margins."""
        return self.width - 2 * self.margin, self.height - 2 * self.margin


WINDOW = Page(960, 540)  # 1280 × 720 pixels
PAGES = {
    "slide": Page(960, 540, smallest=11, largest=24, margin=12, name="slide", ideal=16),
    "a4": Page(595, 842, smallest=9, largest=14, margin=28, name="a4"),
    "letter": Page(612, 792, smallest=9, largest=14, margin=28, name="letter"),
}


def page_named(name: str | None) -> Page:
    """The page that a user asks for with `page=`."""
    return WINDOW if name is None else PAGES[check_choice("page", name, PAGES)]
