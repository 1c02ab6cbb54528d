"""Saved pictures in Chromium: in a window, on a phone, and printed."""

import io

import pytest
from pictured import textbook
from pypdf import PdfReader
from served import browser, tab  # noqa: F401

from visualize import draw

pytestmark = pytest.mark.slow
TEXTBOOK = textbook()

MEASURE = """() => {
  const texts = [...document.querySelectorAll("text")].filter((t) => t.textContent.trim());
  const inside = (a, b) =>
    a.left > b.left - 1 && a.right < b.right + 1 && a.top > b.top - 1 && a.bottom < b.bottom + 1;
  const frame = (t) => t.parentNode.querySelector("path, polygon, ellipse").getBoundingClientRect();
  const view = { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
  const spills = (t) =>
    !inside(t.getBoundingClientRect(), view) ||
    (t.parentNode.matches(".node:not(.caption)") && !inside(t.getBoundingClientRect(), frame(t)));
  const root = document.documentElement;
  return {
    spilt: texts.filter(spills).map((t) => t.textContent),
    scrolls: !inside(root.getBoundingClientRect(), view),
    pixels: 13 * texts[0].getScreenCTM().a,
  };
}"""


def test_a_picture_fits_a_window_and_a_phone(tab, tmp_path):  # noqa: F811
    for i, (name, root) in enumerate(TEXTBOOK.items()):
        tab.goto(draw(root).save(tmp_path / f"{i}.svg").as_uri())
        for width, height in ((390, 844), (1280, 720)):
            tab.set_viewport_size({"width": width, "height": height})
            found = tab.evaluate(MEASURE)
            assert (found["spilt"], found["scrolls"]) == ([], False), name
        assert found["pixels"] >= 13, name


@pytest.mark.parametrize("page", [None, "a4"])
@pytest.mark.parametrize("name", ["sigmoid written out", "ridge"])
def test_a_worksheet_prints_whole_with_room_to_write(tab, tmp_path, name, page):  # noqa: F811
    tab.goto(draw(TEXTBOOK[name], "worksheet", page=page).save(tmp_path / "sheet.svg").as_uri())
    [sheet] = PdfReader(io.BytesIO(tab.pdf(format="A4", prefer_css_page_size=True))).pages
    found = []

    def visit(words, page_matrix, text_matrix, font, size):
        if words.strip():
            x = text_matrix[4] * page_matrix[0] + page_matrix[4]
            found.append((words, x, size * abs(page_matrix[0] * text_matrix[0])))

    sheet.extract_text(visitor_text=visit)
    assert any(words.split() == ["grad", "1"] for words, _, _ in found)  # the loss
    assert all(0 < x < sheet.mediabox.width for _, x, _ in found)
    blank = min(size * 0.556 * words.count("_") for words, _, size in found if "___" in words)
    assert blank * 25.4 / 72 >= 13  # millimetres; an underscore is 0.556 of the text's size
