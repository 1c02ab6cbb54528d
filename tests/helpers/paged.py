"""Whether a picture of a network is whole, and readable, on its page."""

import re
import xml.etree.ElementTree as ET

import pytest
from pictured import SVG

SIZES = {"slide": (960, 540), "a4": (595, 842), "letter": (612, 792)}


def check_fits(picture, page):
    if page is None:
        assert picture.size[0] <= 960
        assert picture.size[1] <= 540
    else:
        assert sorted(picture.size) == pytest.approx(sorted(SIZES[page]), abs=0.6)
    drawing = ET.fromstring(picture.svg).find(f"{SVG}g")
    zoom, _, _, dx, dy = map(float, re.findall(r"-?[\d.]+", drawing.get("transform")))
    for text in drawing.iter(f"{SVG}text"):
        size = zoom * float(text.get("font-size"))
        assert size >= (9 if page in ("a4", "letter") else 11)
        left, base = zoom * (float(text.get("x")) + dx), zoom * (float(text.get("y")) + dy)
        assert 0 < left < picture.size[0] - 0.35 * size * len(text.text)
        assert size < base < picture.size[1]
