"""The steps as frames, as one page with controls, as an animation and as slides."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from string import Template

from autograd_core.support.console import for_console
from autograd_core.support.files import as_path
from visualize import palette
from visualize.graph.notes import omissions
from visualize.graph.painting import Diagram, Element, source
from visualize.graph.scene import Wire
from visualize.pages.page import Page, asset
from visualize.pages.stepper.slides import slides
from visualize.pages.stepper.story import Story, StoryStep
from visualize.picture import Picture, image_tag
from visualize.text import html_text

MAX_STEPS = 500
MAX_FOLLOWED = 24  # parts of the picture that the view tries to show at one step
SECONDS = 2.0  # for each step, when they play by themselves


class Steps(Page):
    """Both passes over one graph. `captions` and `frames` have one entry for each step."""

    def __init__(self, diagram: Diagram) -> None:
        scene = diagram.scene
        count = sum(bool(box.wires_in) for box in scene.boxes) + sum(w.carries for w in scene.wires)
        count += sum(len(box.wires_in) + 3 for box in scene.boxes if box.kind == "group")
        if count + 3 > MAX_STEPS:
            raise ValueError(
                f"That would be about {count + 3:,} steps, and the limit is {MAX_STEPS}. "
                "Use level='auto', or step through one part with focus=."
            )
        self._diagram = diagram
        self._steps = list(Story(diagram))
        self.captions = [step.caption for step in self._steps]
        self.title = f"Forward and backward through {diagram.words.names[scene.boxes[-1]]}"
        self.notebook_height = min(760, max(400, 1.15 * diagram.height + 190))

    def __len__(self) -> int:
        return len(self._steps)

    @cached_property
    def frames(self) -> list[Picture]:
        """One picture for each step, with its caption. All have the same size and layout."""
        return [
            Picture(source(elements), f"Step {i} of {len(self)}: {self.captions[i - 1]}")
            for i, elements in enumerate(self._captioned, start=1)
        ]

    @cached_property
    def _looks(self) -> tuple[str, dict[str, list[int]]]:
        return self._overlaid(self._uncaptioned)

    @cached_property
    def _uncaptioned(self) -> list[list[Element]]:
        sheet = self._diagram.page([], 0)
        return [[sheet, *step.looks.values()] for step in self._steps]

    @property
    def _note(self) -> str:
        return " ".join(omissions(self._diagram.scene))

    def _body(self) -> str:
        body = Template(asset(__package__, "page.html"))
        return body.substitute(svg=self._looks[0], note=html_text(self._note))

    def _style(self) -> str:
        return asset(__package__, "page.css")

    def _scripts(self) -> list[str]:
        return [asset(__package__, "page.js")]

    def _data(self) -> object:
        return {
            "captions": self.captions,
            "backward": [step.phase for step in self._steps].index("backward"),
            "shown": {name: _spans(when) for name, when in self._looks[1].items()},
            "follow": [self._selectors(step) for step in self._steps],
            "seconds": SECONDS,
        }

    @cached_property
    def _ids(self) -> dict[Element, str]:
        looks = dict.fromkeys(element for frame in self._uncaptioned for element in frame)
        return dict(zip(looks, self._looks[1], strict=True))

    def _selectors(self, step: StoryStep) -> list[str]:
        """What the view follows. Of a wire, the label counts first and the whole length last."""
        ids = {part: f"#{self._ids[step.looks[part]]}" for part in step.about[:MAX_FOLLOWED]}
        wires = [name for part, name in ids.items() if isinstance(part, Wire)]
        return [f"{name} text" if name in wires else name for name in ids.values()] + wires

    def _still(self) -> str:
        return image_tag(self.svg, self.title)

    def _repr_png_(self) -> bytes | None:
        """The last step, for where HTML is not shown."""
        return Picture(source(self._captioned[-1]))._repr_png_()

    @cached_property
    def svg(self) -> str:
        """A looping animation with no script. Where it cannot play, it shows the last step."""
        svg, shown = self._overlaid(self._captioned)
        last, length = len(self) - 1, len(self) + 1  # the last step stays twice as long

        def animated(group: re.Match[str]) -> str:
            when = set(shown[group[1]])
            if len(when) == len(self):
                return group[0]
            changes = [i for i in range(len(self)) if i == 0 or (i in when) != (i - 1 in when)]
            values = ";".join("visible" if i in when else "hidden" for i in changes)
            times = ";".join(f"{i / length:.5f}" for i in changes)
            return (
                f'{group[0][:-1]} visibility="{"visible" if last in when else "hidden"}">'
                f'<animate attributeName="visibility" calcMode="discrete" values="{values}" '
                f'keyTimes="{times}" dur="{length * SECONDS:g}s" repeatCount="indefinite"/>'
            )

        return re.sub(r'<g id="(look\d+)"[^>]*>', animated, svg)

    def _formats(self) -> dict[str, Callable[[], str | bytes]]:
        pdf = partial(slides, self._diagram, self._steps, self._note, self.title)
        return super()._formats() | {".svg": lambda: self.svg, ".pdf": pdf}

    def save_frames(self, path: str | os.PathLike[str]) -> list[Path]:
        """Write numbered frames: "step.png" gives step-01.png, step-02.png… Also .svg and .pdf."""
        path, digits = as_path(path), max(2, len(str(len(self))))
        return [
            frame.save(path.with_stem(f"{path.stem}-{i:0{digits}}"))
            for i, frame in enumerate(self.frames, start=1)
        ]

    @cached_property
    def _captioned(self) -> list[list[Element]]:
        diagram, left_out = self._diagram, omissions(self._diagram.scene)
        numbered = [f"{i}/{len(self)}   {caption}" for i, caption in enumerate(self.captions, 1)]
        captions = diagram.wrap([[caption, *left_out] for caption in numbered])
        rows = max(map(len, captions))
        return [
            [diagram.page(caption, rows, palette.INK), *step.looks.values()]
            for caption, step in zip(captions, self._steps, strict=True)
        ]

    def _overlaid(self, frames: Sequence[list[Element]]) -> tuple[str, dict[str, list[int]]]:
        """One SVG with every look of every box and wire; and for each id, when it is shown."""
        shown: dict[Element, list[int]] = {}
        for i, elements in enumerate(frames):
            for element in dict.fromkeys(elements):
                shown.setdefault(element, []).append(i)
        # A box's looks are nodes of their own. Wires need their ends, but not in any one look.
        first: dict[str, int] = {}
        looks: list[Element] = []
        for i, (names, attributes) in enumerate(shown):
            if len(names) == 1 and first.setdefault(names[0], i) != i:
                names = (f"{names[0]}_{i}",)
            looks.append((names, (*attributes, ("id", f"look{i}"))))
        svg = Picture(source(looks), self.title).svg
        return svg, {f"look{i}": when for i, when in enumerate(shown.values())}

    def __repr__(self) -> str:
        return for_console(
            "\n".join(f"{i}. {text}" for i, text in enumerate(self.captions, start=1))
        )


def _spans(steps: list[int]) -> list[list[int]]:
    """Rising numbers as runs, each [first, last]."""
    spans: list[list[int]] = []
    for step in steps:
        if spans and spans[-1][1] == step - 1:
            spans[-1][1] = step
        else:
            spans.append([step, step])
    return spans
