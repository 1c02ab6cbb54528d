"""The gallery's examples run, and the committed page is the one that its script writes."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.slow
def test_the_gallery_is_up_to_date(tmp_path):
    subprocess.run([sys.executable, DOCS / "make_gallery.py", tmp_path], check=True)
    page = (tmp_path / "gallery.md").read_text(encoding="utf-8")
    assert page == (DOCS / "gallery.md").read_text(encoding="utf-8")
    shown = set(re.findall(r"\]\(images/(.+)\)", page))
    assert shown == {image.name for image in (tmp_path / "images").iterdir()}


def test_the_manual_shows_each_image_and_no_other():
    pages = "\n".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))
    shown = set(re.findall(r"\]\(images/(.+)\)", pages))
    assert shown == {image.name for image in (DOCS / "images").iterdir()}
