"""How results are shown: a small table, as text in a terminal and as HTML in a notebook."""

from collections.abc import Iterable, Sequence
from html import escape

from autograd_core.support.console import for_console


class Table:
    """Rows of cells under headers, with a title above and a note below. Cells stay plain text."""

    def __init__(
        self,
        headers: Sequence[str],
        rows: Iterable[Sequence[object]],
        title: str = "",
        note: str = "",
    ) -> None:
        self.headers = list(headers)
        self.rows = [[str(cell) for cell in row] for row in rows]
        self.title, self.note = title, note

    def _right_aligned(self) -> list[bool]:
        """Columns of numbers line up on the right, and columns of words on the left."""
        return [
            all(row[i][:1] in "0123456789+-−–" or row[i] in ("inf", "nan") for row in self.rows)
            for i in range(len(self.headers))
        ]

    def __str__(self) -> str:
        lines = [list(map(for_console, line)) for line in (self.headers, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        pads = [str.rjust if right else str.ljust for right in self._right_aligned()]
        body = [
            "  ".join(pad(c, w) for pad, c, w in zip(pads, line, widths, strict=True)).rstrip()
            for line in lines
        ]
        return for_console("\n".join(filter(None, [self.title, *body, self.note])))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        sides = ["right" if right else "left" for right in self._right_aligned()]

        def row(tag: str, cells: Sequence[str]) -> str:
            pairs = zip(cells, sides, strict=True)
            return "".join(f'<{tag} style="text-align:{s}">{escape(c)}</{tag}>' for c, s in pairs)

        def paragraph(text: str) -> str:
            return "<p>" + escape(text).replace("\n", "<br>") + "</p>" if text else ""

        body = "".join(f"<tr>{row('td', cells)}</tr>" for cells in self.rows)
        table = (
            f"<table><thead><tr>{row('th', self.headers)}</tr></thead><tbody>{body}</tbody></table>"
        )
        # The classes keep a notebook from reading a label such as $x$ as LaTeX.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"{paragraph(self.title)}{table}{paragraph(self.note)}</div>"
        )


class Shown:
    """Shows as its table, in plain text and in a notebook."""

    def table(self) -> Table:
        raise NotImplementedError

    def __repr__(self) -> str:
        return str(self.table())

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


def plural(count: int, thing: str) -> str:
    """A count of things.

    >>> plural(1, "value"), plural(1200, "value")
    ('1 value', '1,200 values')
    """
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def shorten(text: str, limit: int) -> str:
    """`text`, cut to `limit` characters with an ellipsis."""
    return text if len(text) <= limit else text[: limit - 1] + "…"
