"""Exercises that check themselves, and the student's version of a lab, made from its solution."""

import copy
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import issparse

_SOLUTION = re.compile(r"^([ \t]*)# BEGIN SOLUTION\n.*?^[ \t]*# END SOLUTION$", re.M | re.S)


def check(name: str, got: Any, expected: Any, *, hint: str = "", tolerance: float = 1e-6) -> None:
    """Say that `got` equals `expected`, or raise an `AssertionError` that shows both and the hint.

    Numbers and arrays, dense or sparse, must agree in shape, and in value within `tolerance`.
    """
    if got is None or got is ...:
        raise AssertionError(f"{name}: not solved yet. {hint}".strip())
    if not _same(got, expected, tolerance):
        raise AssertionError(f"{name}: expected\n{expected}\nbut got\n{got}\n{hint}".strip())
    print(f"✓ {name}")


def _same(got: Any, expected: Any, tolerance: float) -> bool:
    got, expected = (x.toarray() if issparse(x) else x for x in (got, expected))
    if isinstance(expected, Mapping):
        return (
            isinstance(got, Mapping)
            and got.keys() == expected.keys()
            and all(_same(got[key], expected[key], tolerance) for key in expected)
        )
    if isinstance(expected, list | tuple):
        return (
            isinstance(got, list | tuple | np.ndarray)
            and getattr(got, "ndim", 1) > 0
            and len(got) == len(expected)
            and all(_same(a, b, tolerance) for a, b in zip(got, expected, strict=True))
        )
    try:
        got, expected = np.asarray(got), np.asarray(expected)
    except ValueError:  # ragged
        return False
    if got.shape != expected.shape:
        return False
    if got.dtype.kind in "biuf" and expected.dtype.kind in "biuf":
        return bool(np.allclose(got, expected, rtol=tolerance, atol=tolerance))
    return bool(np.array_equal(got, expected))


def without_solution(source: str) -> str:
    """Code with a gap in place of each block from `# BEGIN SOLUTION` to `# END SOLUTION`."""
    blanked, blocks = _SOLUTION.subn(r"\1...  # Your code here.", source)
    if not blocks == source.count("BEGIN SOLUTION") == source.count("END SOLUTION"):
        raise ValueError(f"# BEGIN SOLUTION and # END SOLUTION do not pair up in:\n{source}")
    return blanked


def student_version(solution: Any) -> Any:
    """The notebook without its outputs, its solution blocks and its cells tagged `solution`."""
    student = copy.deepcopy(solution)
    student.cells = [c for c in student.cells if "solution" not in c.metadata.get("tags", ())]
    for cell in student.cells:
        if cell.cell_type == "code":
            cell.update(source=without_solution(cell.source), outputs=[], execution_count=None)
    return student
