"""A page that computes."""

from collections.abc import Sequence
from string import Template
from typing import Any

from visualize.pages.page import WebPage, asset
from visualize.pages.runtime.bundling import bundle
from visualize.text import html_text


class ComputingPage(WebPage):
    """Made from the page.html, page.css and app.js in one folder of `visualize/pages`.

    `generated` is the text of generated.js, and `setup` is the scripts' data. Each piece of
    `markup` fills the $ of that name in page.html.
    """

    def __init__(self, folder: str, generated: str, setup: dict[str, Any], **markup: str) -> None:
        self._folder, self._generated, self._setup = folder, generated, setup
        self._markup = markup

    def _body(self) -> str:
        template = Template(asset("visualize.pages", f"{self._folder}/page.html"))
        return template.substitute(self._markup, title=html_text(self.title))

    def _style(self) -> str:
        names = "runtime/panels.css", f"{self._folder}/page.css"
        return "\n".join(asset("visualize.pages", name) for name in names)

    def _scripts(self) -> Sequence[str]:
        return [bundle(f"{self._folder}/app.js", self._generated)]

    def _data(self) -> object:
        return self._setup
