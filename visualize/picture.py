"""A picture: Graphviz source that shows itself in a notebook and saves itself to a file."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from base64 import b64encode
from collections.abc import Callable, Mapping
from contextlib import redirect_stderr, suppress
from functools import cache, cached_property, partial
from io import StringIO
from pathlib import Path
from typing import Any

from autograd_core.support.console import for_console
from autograd_core.support.files import as_path, write_atomically
from visualize.text import html_text

# One name, as a list breaks Graphviz's metrics. It measures "Helvetica" in a font that no browser
# would choose, but finds Arial, or its twin Liberation Sans.
FONT = "Arial"
PNG_DPI = 192
PNG_LONGEST_SIDE = 8000  # pixels; a larger picture gets fewer dots to the inch


class Picture:
    """A drawing, as `.dot` source and as `.svg` text.

    `description` is its plain-text display, and the first line of that is its title.
    The source chooses its own layout: `layout=neato` with `pos="x,y!"` pins the nodes.

    >>> picture = Picture("digraph { a -> b }", "Two nodes")
    >>> picture
    Two nodes
    >>> picture.svg[:4]
    '<svg'
    """

    def __init__(self, dot: str, description: str = "A picture") -> None:
        if not isinstance(dot, str):
            raise TypeError(f"A Picture is made from DOT text, not {dot!r:.60}. See draw(root).")
        self.dot = dot
        self.description = description

    @cached_property
    def svg(self) -> str:
        """One `<svg>` element. It serves as a file, and inside a page."""
        svg = render(self.dot, "svg").decode()
        # Graphviz's comments hold its version, and its titles would pop up as "n3->n7".
        svg = re.sub(r"<!--.*?-->\n?|<title>.*?</title>\n?", "", svg, flags=re.DOTALL)
        svg = svg.replace(f' font-family="{FONT}"', f' font-family="{FONT},Helvetica,sans-serif"')
        tag, _, rest = svg[svg.index("<svg") :].partition(">")
        return f'{tag} role="img">\n<title>{html_text(self.title)}</title>{rest}'

    @property
    def title(self) -> str:
        return self.description.partition("\n")[0]

    @property
    def size(self) -> tuple[float, float]:
        """Width and height, in points."""
        width, height = re.findall(r'"([\d.]+)pt"', self.svg.partition(">")[0])
        return float(width), float(height)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a .svg, .png, .pdf or .dot file, and return its path."""
        formats: dict[str, Callable[[], str | bytes]] = {
            ".svg": lambda: self.svg,
            ".png": self._png,
            ".pdf": partial(render, self.dot, "pdf", "-Gmargin=0"),
            ".dot": lambda: self.dot,
        }
        return save_as(path, formats)

    def _png(self) -> bytes:
        dpi = min(PNG_DPI, 72 * PNG_LONGEST_SIDE / max(self.size))
        return render(self.dot, "png", f"-Gdpi={dpi:.2f}")

    def _repr_html_(self) -> str:
        return image_tag(self.svg, self.title)

    def __repr__(self) -> str:
        return for_console(self.description)


def image_tag(svg: str, title: str) -> str:
    """An SVG as an HTML image. An untrusted notebook hides SVG output, but shows this."""
    source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    return f'<img src="{source}" alt="{html_text(title)}" style="max-width:100%">'


def render(dot: str, kind: str, *options: str) -> bytes:
    """Lay out DOT as "svg", "png", "pdf" or "plain". Only this function knows where Graphviz is."""
    try:
        from pygraphviz import AGraph
    except ImportError as error:
        program = shutil.which("dot")
        if program is None:
            raise RuntimeError(
                f"Pictures need Graphviz, but pygraphviz does not import ({error}) and there is "
                "no `dot` on PATH. Install Graphviz: on Debian or Ubuntu, apt install graphviz."
            ) from error
        command = [program, f"-T{kind}", *options]
        done = subprocess.run(command, input=dot.encode(), capture_output=True, check=False)
        if done.returncode:
            raise ValueError(f"Graphviz failed: {done.stderr.decode(errors='replace')}") from None
        return done.stdout
    _load_fonts(AGraph)
    with redirect_stderr(StringIO()):  # pygraphviz warns of every graph of over 1,000 nodes
        return bytes(AGraph(string=dot).draw(format=kind, prog="dot", args=" ".join(options)))


@cache
def _load_fonts(graph_class: Any) -> None:
    """The bundled Fontconfig complains of newer systems' settings, once. Nobody need hear it."""
    with suppress(OSError), open(os.devnull, "wb") as nowhere:
        stderr = os.dup(2)
        try:
            os.dup2(nowhere.fileno(), 2)
            graph_class(string="graph { a }").draw(format="plain", prog="dot")
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


def save_as(path: str | os.PathLike[str], formats: Mapping[str, Callable[[], str | bytes]]) -> Path:
    """Write what `formats` makes for the path's ending. A failure leaves an old file as it was."""
    path = as_path(path)
    if path.suffix.lower() not in formats:
        raise ValueError(f"Cannot save {str(path)!r}: it must end in one of {', '.join(formats)}.")
    content = formats[path.suffix.lower()]()
    write_atomically(path, content.encode() if isinstance(content, str) else content)
    return path
