import base64
import os
import re
import sys

import pytest

from visualize.picture import Picture
from visualize.text import display, number

TWO_NODES = "digraph { a -> b }"


@pytest.mark.parametrize(
    ("ending", "start"),
    [("svg", b"<svg"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF"), ("dot", b"digraph")],
)
def test_saves_each_format_with_no_dot_on_path(tmp_path, monkeypatch, ending, start):
    monkeypatch.setenv("PATH", "")
    path = Picture(TWO_NODES).save(str(tmp_path / f"σ picture.{ending}"))
    assert path.read_bytes().startswith(start)
    assert list(tmp_path.iterdir()) == [path]


def test_a_failed_save_leaves_the_old_file(tmp_path):
    old = tmp_path / "old.svg"
    old.write_bytes(b"precious")
    with pytest.raises(ValueError, match="Invalid"):
        Picture("digraph { a -> ").save(old)
    assert old.read_bytes() == b"precious"
    assert list(tmp_path.iterdir()) == [old]


def test_a_bad_path_is_named(tmp_path):
    picture = Picture(TWO_NODES)
    with pytest.raises(ValueError, match=r"g\.jpg.*\.svg, \.png, \.pdf, \.dot"):
        picture.save(tmp_path / "g.jpg")
    with pytest.raises(FileNotFoundError, match=r"nowhere.g\.svg"):
        picture.save(tmp_path / "nowhere" / "g.svg")
    (tmp_path / "folder.svg").mkdir()
    with pytest.raises(OSError, match=r"folder\.svg"):
        picture.save(tmp_path / "folder.svg")
    with pytest.raises(TypeError, match="name of a file"):
        picture.save(None)
    assert [path.name for path in tmp_path.iterdir()] == ["folder.svg"]


def test_displays():
    picture = Picture(TWO_NODES, 'A "<b>" title\nand more')
    assert repr(picture) == 'A "<b>" title\nand more'
    source, alt = re.search('base64,(.*?)" alt="(.*?)"', picture._repr_html_()).groups()
    assert base64.b64decode(source).decode() == picture.svg
    assert alt == "A &quot;&lt;b&gt;&quot; title"


def test_pinned_nodes_stay_where_they_are():
    pinned = 'graph { layout=neato; pad=0; node [width=1 height=1]; a [pos="0,0!"] b [pos="4,1!"] }'
    assert Picture(pinned).size == (5 * 72, 2 * 72)


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for dot is a shell script")
def test_without_pygraphviz_a_dot_on_path_serves(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RuntimeError, match="Install Graphviz"):
        Picture(TWO_NODES).save(tmp_path / "g.pdf")
    (tmp_path / "dot").write_text('#!/bin/sh\nread -r source; printf "%s" "$1 $source"')
    (tmp_path / "dot").chmod(0o755)
    assert Picture(TWO_NODES).save(tmp_path / "g.pdf").read_text() == f"-Tpdf {TWO_NODES}"


@pytest.mark.parametrize(
    ("x", "written"),
    [
        (-1.3583612, "−1.36"),
        (0.3000001, "0.300"),
        (0.1 + 0.2, "0.3"),
        (99.960001, "100"),
        (999.60001, "1000"),
        (12345.678, "12346"),
        (1.2345678e10, "1.23e10"),
        (-7.715e-22 * 1.010001, "−7.79e−22"),
        (-0.0, "0"),
        (float("-inf"), "−∞"),
        (float("nan"), "NaN"),
    ],
)
def test_numbers(x, written):
    assert number(x) == written


def test_labels():
    assert [display(x) for x in ("w10", "x01", "w_1", "a\nb")] == ["w₁₀", "x₀₁", "w_1", r"a\nb"]
