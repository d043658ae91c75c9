"""The options of the readers, in one place for `load`, the command line and the manual."""

import codecs
import difflib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from eurlex_study.errors import InputError, check_choice

FORMATS = tuple("arff xmc libsvm fasttext csv tsv excel jsonl annif annif-folder".split())  # noqa: SIM905
Columns = str | int | Sequence[str | int]
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "newline": "\n", "\\n": "\n"}


def _option(meaning: str, default: str | None = None) -> Any:
    return field(default=default, metadata={"meaning": meaning})


@dataclass(frozen=True, kw_only=True)
class Options:
    """What a user can say about a file. Whatever is left out is recognised, or refused."""

    format: str | None = _option(f"one of {', '.join(FORMATS)}")
    encoding: str | None = _option("the text encoding, such as cp1250")
    labels: str | int | os.PathLike[str] | None = _option(
        "the file that goes with the corpus: Mulan's XML, qrels, an Annif vocabulary or label names"
    )
    text_column: Columns | None = _option("the column with the text, or several to join")
    label_column: Columns | None = _option("the column with the labels, or several")
    id_column: str | int | None = _option("the column that identifies a document")
    ignore: Columns | None = _option("columns or attributes to leave out")
    label_separator: str | None = _option("what parts the labels in a cell: ; | , space or none")
    delimiter: str | None = _option("what parts the cells of a row: , ; | or tab")
    sheet: str | None = _option("the name of the sheet in a workbook")
    missing: str = _option("what a ? in ARFF does: refuse, zero, or drop (its row)", "refuse")

    def __post_init__(self) -> None:
        if self.format is not None:
            check_choice("format", self.format, FORMATS)
        check_choice("missing", self.missing, ("refuse", "zero", "drop"))
        for name in ("delimiter", "label_separator"):
            value = getattr(self, name)
            if value is not None and not (value and isinstance(value, str)):
                raise InputError(f"{name} must be a character, such as ';'; got {value!r}")
            object.__setattr__(self, name, _SPELLED.get(value, value))
        if self.delimiter is not None and (len(self.delimiter) > 1 or self.delimiter in '"\r\n'):
            raise InputError(f"delimiter must be one character, or tab; got {self.delimiter!r}")
        if self.encoding is not None:
            try:
                b"\0\0\0\0".decode(codecs.lookup(self.encoding).name, "ignore")
            except (LookupError, ValueError):
                raise InputError(f"encoding {self.encoding!r} is not a known encoding") from None

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Options":
        """Check the names and the values. None stands for an option that is not given."""
        for name in sorted(given.keys() - OPTIONS.keys()):
            close = difflib.get_close_matches(name, OPTIONS, n=1)
            advice = f"did you mean {close[0]}?" if close else f"there are {', '.join(OPTIONS)}"
            raise InputError(f"{name!r} is not an option for reading a file; {advice}")
        return cls(**{name: value for name, value in given.items() if value is not None})


OPTIONS: dict[str, str] = {option.name: option.metadata["meaning"] for option in fields(Options)}
"""The name and the meaning of every option."""


def hint(name: str, value: str) -> str:
    """An option as it is typed, for the end of a message."""
    typed = f"'{name}={value}'" if set(value) & set(";|* ") else f"{name}={value}"
    return f"-o {typed} (in Python, {name}={value!r})"
