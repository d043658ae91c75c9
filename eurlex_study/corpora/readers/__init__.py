"""Readers for the files that users bring: one for each format, behind `read`."""

import os
from typing import Any

from eurlex_study.corpora.corpus import Corpus
from eurlex_study.corpora.readers.arff import read_arff
from eurlex_study.corpora.readers.building import append_test


def read(
    path: str | os.PathLike[str], *, test: str | os.PathLike[str] | None = None, **options: Any
) -> Corpus:
    """Read a labelled corpus from a file."""
    corpus = read_arff(path, **options)
    return corpus if test is None else append_test(corpus, read_arff(test, **options))
