"""Where derived files go, and how any file is written: whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir() -> Path:
    """The folder for downloads and derived files: `EURLEX_STUDY_CACHE`, or the user's cache."""
    if folder := os.environ.get("EURLEX_STUDY_CACHE"):
        return Path(folder).expanduser()
    return user_cache_path("eurlex-study")


@contextmanager
def atomic_path(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to. It replaces `target` only if the block ends without an error."""
    target = Path(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
