"""Where the project's own data is: the published figures and the shipped results."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]


def in_checkout() -> bool:
    """Whether the package runs from its repository rather than from an installed wheel."""
    return not (_PACKAGE / "_data").is_dir() and (_PACKAGE.parent / "data" / "published").is_dir()


def data_dir() -> Path:
    """The folder that holds `published/` and `results/`, in a checkout or in an installed wheel."""
    return _PACKAGE.parent / "data" if in_checkout() else _PACKAGE / "_data"
