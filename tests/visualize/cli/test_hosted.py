"""`autograd-core notebooks DIR --install SOURCE`."""

import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from visualize.cli import course
from visualize.cli.commands import main


def first_cell_words(folder, source):
    assert main(["notebooks", str(folder), "--install", source]) == 0
    notebook = nbformat.read(next(folder.glob("01_*.ipynb")), 4)
    return shlex.split(notebook.cells[0].source.splitlines()[-1])


def test_each_copy_is_the_notebook_with_one_cell_before_it(tmp_path):
    words = first_cell_words(tmp_path, "git+https://example.org/core.git")
    assert words[:4] == ["%pip", "install", "-q", "git+https://example.org/core.git"]
    assert any(word.startswith("scikit-learn") for word in words)
    assert not any("jupyter" in word for word in words)
    for name, content in course.files():
        if name.suffix == ".ipynb":
            copy = nbformat.read(tmp_path / name, 4)
            nbformat.validate(copy)
            assert copy.cells[1:] == nbformat.reads(content.decode(), 4).cells
            assert "%pip" in copy.cells[0].source
        else:
            assert (tmp_path / name).read_bytes() == content


@pytest.mark.parametrize(
    ("typed", "for_pip"),
    [
        ("https://example.org/me/core", "git+https://example.org/me/core"),
        ("git+https://example.org/core.git@v1", "git+https://example.org/core.git@v1"),
        ("https://example.org/a b/c.whl", "https://example.org/a%20b/c.whl"),
        ('https://example.org/$x{y}".zip', "https://example.org/%24x%7By%7D%22.zip"),
    ],
)
def test_a_url_reaches_pip_as_one_word(tmp_path, typed, for_pip):
    assert first_cell_words(tmp_path, typed)[3] == for_pip


def test_a_wheel_goes_with_the_notebooks(tmp_path):
    wheel = tmp_path / "autograd_core-1.0-py3-none-any.whl"
    wheel.write_bytes(b"a wheel")
    named = first_cell_words(tmp_path / "course", str(wheel))[3]
    assert (tmp_path / "course" / named).read_bytes() == b"a wheel"


# A build backend that needs no download. It hands over a wheel with one module.
BACKEND = """
import zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(f"{folder}/sample-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("sample.py", "ANSWER = 42")
        about = "Metadata-Version: 2.1\\nName: sample\\nVersion: 1"
        wheel.writestr("sample-1.dist-info/METADATA", about)
        wheel.writestr("sample-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr("sample-1.dist-info/RECORD", "")
    return "sample-1-py3-none-any.whl"
"""


@pytest.mark.slow
def test_the_cell_installs_from_a_local_git_url(tmp_path, monkeypatch):
    repository = tmp_path / "my core.git"
    repository.mkdir()
    (repository / "backend.py").write_text(BACKEND)
    (repository / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    )
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *words], cwd=repository, check=True)
    monkeypatch.setattr(course, "requires", lambda name: [])  # they would need the network
    first_cell_words(tmp_path / "course", f"file://{repository.as_posix()}")
    cell = nbformat.read(next((tmp_path / "course").glob("01_*.ipynb")), 4).cells[0].source
    monkeypatch.setenv("PIP_TARGET", str(tmp_path / "site"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    subprocess.run([sys.executable, "-m", "IPython", "-c", cell], cwd=tmp_path, check=True)
    assert Path(tmp_path / "site/sample.py").read_text() == "ANSWER = 42"
