"""How kernels are compiled: once, cached on disk, and free of Python's lock."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

# Numba notices a change in a cached function's own file, but not in the files that it calls into.
# Kernels therefore share code through these files alone, and their digest is part of every name.
_SHARED = ("compile.py", "lanes.py", "rows.py", "rules.py")
_DIGEST = hashlib.sha256(
    b"".join(Path(__file__).with_name(name).read_bytes() for name in _SHARED)
).hexdigest()[:8]

# Callers allocate every array. Without Numba's run-time library, no loop counts references.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile an entry point that Python calls, from any number of threads."""
    function.__qualname__ += f"_{_DIGEST}"
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return njit(**_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a part of a kernel, to be inlined wherever it is called."""
    options: dict[str, Any] = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}
    return njit(**options)(function)
