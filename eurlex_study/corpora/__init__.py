"""Corpora by name or by path."""

from typing import Any

from eurlex_study.corpora.corpus import Corpus, CorpusUnavailable
from eurlex_study.corpora.demo import generate
from eurlex_study.errors import check_choice

__all__ = ["Corpus", "CorpusUnavailable", "is_available", "load", "names", "views"]


def names() -> tuple[str, ...]:
    return ("demo",)


def views(name: str) -> tuple[str, ...]:
    return ("subject_matter", "directory_code", "eurovoc")


def is_available(name: str) -> bool:
    return name == "demo"


def load(source: Any, view: str | None = None, *, test: Any = None, **options: Any) -> Corpus:
    if source == "demo":
        check_choice("view", view or "eurovoc", views("demo"))
        return generate(view or "eurovoc")
    if str(source).startswith("eurlex-") and "." not in str(source):
        raise CorpusUnavailable(f"{source} is not available")
    from eurlex_study.corpora.readers import read

    return read(source, test=test, **options)
