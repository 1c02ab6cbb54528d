"""The fonts that Graphviz draws with: this machine's, and Matplotlib's where it has none."""

import os
import tempfile
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from html import escape
from importlib.util import find_spec
from pathlib import Path

# One name, as a list breaks Graphviz's metrics. It measures "Helvetica" in a font that no browser
# would choose, but finds Arial, or its twin Liberation Sans.
FONT = "Arial"
SUBSTITUTES = ("Liberation Sans", "Arimo", "DejaVu Sans")
SYSTEM_FOLDERS = [
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
    "~/.fonts",
    "/System/Library/Fonts",
    "/Library/Fonts",
    "~/Library/Fonts",
    "$WINDIR/Fonts",
]


def _system_folders() -> list[Path]:
    folders = (Path(os.path.expanduser(os.path.expandvars(name))) for name in SYSTEM_FOLDERS)
    return [folder for folder in folders if folder.is_dir()]


def _matplotlib_folder() -> Path:
    """Where Matplotlib keeps DejaVu Sans, found without the cost of importing it."""
    spec = find_spec("matplotlib")
    assert spec is not None
    return Path(str(spec.origin)).parent / "mpl-data" / "fonts" / "ttf"


@contextmanager
def fontconfig_file() -> Iterator[str]:
    """A temporary file of Fontconfig settings, for `FONTCONFIG_FILE`."""
    shipped = escape(str(_matplotlib_folder()))
    folders = "".join(f"<dir>{escape(str(folder))}</dir>" for folder in _system_folders())
    families = "".join(f"<string>{family}</string>" for family in SUBSTITUTES)
    settings = f"""<?xml version="1.0" encoding="UTF-8"?>
    <fontconfig>
      {folders}<dir>{shipped}</dir>
      <cachedir prefix="xdg">fontconfig</cachedir>
      <selectfont>
        <rejectfont><glob>{shipped}*</glob></rejectfont>
        <acceptfont><glob>{shipped}?DejaVuSans.ttf</glob></acceptfont>
        <acceptfont><glob>{shipped}?DejaVuSans-*</glob></acceptfont>
      </selectfont>
      <match><edit name="family" mode="append" binding="same">{families}</edit></match>
      <match><edit name="hintstyle" mode="append"><const>hintslight</const></edit></match>
    </fontconfig>"""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "fonts.conf")
        path.write_text(settings, encoding="utf-8")
        yield str(path)


@contextmanager
def fontconfig_starting() -> Iterator[None]:
    """Within this, a Fontconfig that starts in this process takes our settings, and is quiet.

    The one in pygraphviz warns of newer systems' sample files, straight to file descriptor 2.
    """
    with ExitStack() as undo:
        if "FONTCONFIG_FILE" in os.environ:
            undo.callback(os.environ.update, FONTCONFIG_FILE=os.environ["FONTCONFIG_FILE"])
        os.environ["FONTCONFIG_FILE"] = undo.enter_context(fontconfig_file())
        undo.callback(os.environ.pop, "FONTCONFIG_FILE")
        with suppress(OSError):  # a program with no console has no descriptor 2
            stderr = undo.enter_context(open(os.dup(2), "wb"))
            captured = undo.enter_context(tempfile.TemporaryFile())

            @undo.callback
            def pass_on_what_other_threads_wrote() -> None:
                os.dup2(stderr.fileno(), 2)
                captured.seek(0)
                stderr.writelines(line for line in captured if not line.startswith(b"Fontconfig"))

            os.dup2(captured.fileno(), 2)
        yield


def missing_glyphs(text: str) -> str:
    """The characters of `text` that no font here has, so that Graphviz would draw boxes."""
    # DejaVu Sans has Latin, Greek, Cyrillic, mathematics and the marks of homework.
    unsure = set(text) - set("✓✗")
    missing = {c for c in unsure if unicodedata.category(c) in ("Lo", "So") or c > "\uffff"}
    if not missing:
        return ""
    from matplotlib.ft2font import FT2Font

    installed = (path for folder in _system_folders() for path in folder.rglob("*.[oOtT][tT]?"))
    for path in (_matplotlib_folder() / "DejaVuSans.ttf", *installed):
        with suppress(OSError, RuntimeError):  # a damaged font has no glyphs
            font = FT2Font(str(path))
            missing = {c for c in missing if not font.get_char_index(ord(c))}
        if not missing:
            break
    return "".join(sorted(missing))
