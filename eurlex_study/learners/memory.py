"""Memory budgets, and arrays in the layout that the kernels need."""

import math
import re
from numbers import Real
from pathlib import Path

import numpy as np
import psutil

from eurlex_study.errors import InputError
from eurlex_study.kernels.lanes import WIDTH

_PREFIXES = "kmgt"


def machine_memory() -> int:
    """The bytes that this machine has, or that its container may use."""
    total = int(psutil.virtual_memory().total)
    try:
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    except (OSError, ValueError):
        return total


def budget(max_memory: float | str | None, share: float) -> int:
    """Read a number of bytes, or a size such as "1GB". None is a share of the machine."""
    if max_memory is None:
        return int(machine_memory() * share)
    size = math.nan
    if isinstance(max_memory, Real):
        size = float(max_memory)
    elif match := re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([kmgt])(i)?)?b?", str(max_memory).lower()):
        power = _PREFIXES.index(match[2]) + 1 if match[2] else 0
        size = float(match[1]) * (1024 if match[3] else 1000) ** power
    if not 1 <= size < math.inf:
        raise InputError(f"max_memory must be bytes or a size such as '1GB'; got {max_memory!r}")
    return int(size)


def readable(size: float) -> str:
    """Write a number of bytes as in "156 GB"."""
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def require(size: float, limit: float, what: str, advice: str) -> None:
    """Refuse what cannot fit, before any of it is allocated."""
    if size > limit:
        raise InputError(
            f"{what} needs {readable(size)}, past the limit of {readable(limit)}; {advice}"
        )


def padded(count: int) -> int:
    """Round up to whole panels."""
    return -(-count // WIDTH) * WIDTH


def aligned_zeros(*shape: int) -> np.ndarray:
    """Zeros of float32 that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    buffer = np.zeros(size + 32, np.float32)
    start = -buffer.ctypes.data % 128 // 4
    return buffer[start : start + size].reshape(shape)


def weight_matrix(n_features: int, n_learners: int) -> np.ndarray:
    """Zero weights, features by perceptrons, with spare lines for a vector to read past the end."""
    return aligned_zeros(n_features + -(-WIDTH // max(n_learners, 1)), n_learners)
