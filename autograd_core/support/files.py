"""Writing a file so that a failure leaves the old one as it was."""

import os
import shutil
from pathlib import Path
from uuid import uuid4


def as_path(path: object) -> Path:
    """The name of a file that the user gave, as a Path."""
    if not isinstance(path, (str, os.PathLike)):
        raise TypeError(f"The path must be the name of a file, not {path!r:.60}.")
    return Path(path).expanduser()


def write_atomically(path: Path, content: bytes) -> None:
    """Write a draft beside the file, then put it in the file's place in one step."""
    target = path.resolve()  # so that a link stays a link
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        kind = IsADirectoryError if target.is_dir() else PermissionError
        raise kind(f"Cannot save to {path}: it is not a file that may be written.")
    draft = target.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
