"""Inner products between documents.

Each adds its terms in feature order, so a product has the same bits on every route: cached or on
demand, in a panel or through the inverted index.
"""

import numpy as np

from eurlex_study.kernels.compile import inline, kernel
from eurlex_study.kernels.lanes import WIDTH, fma, store, zeros
from eurlex_study.kernels.rows import Rows, columns, dot, entries


@inline
def _spread(rows: Rows, picked: np.ndarray, panel: np.ndarray, factor: float) -> None:
    """Write rows into the lanes of a panel; with a factor of 0, wipe them out again."""
    for lane in range(len(picked)):
        for at in entries(rows, picked[lane]):
            panel[rows.indices[at], lane] = rows.data[at] * factor


@kernel
def fill(
    left: Rows,
    wanted: np.ndarray,
    right: Rows,
    picked: np.ndarray,
    panel: np.ndarray,
    out: np.ndarray,
    column: int,
) -> None:
    """Set `out[i, column + s]` to `left[i] · right[picked[s]]` for each wanted i.

    `panel` is zero before and after. The rows of `out` have room for whole panels.
    """
    for start in range(0, len(picked), WIDTH):
        _spread(right, picked[start : start + WIDTH], panel, 1.0)
        for i in wanted:
            products = dot(left, i, panel, 0, WIDTH, zeros(WIDTH))
            store(out, i * out.shape[1] + column + start, products)
        _spread(right, picked[start : start + WIDTH], panel, 0.0)


@kernel
def fill_blocks(
    left: Rows,
    right: Rows,
    members: Rows,
    first: int,
    last: int,
    panel: np.ndarray,
    blocks: np.ndarray,
    starts: np.ndarray,
) -> None:
    """Write the square of products among each label's own documents, from `starts[label]` on."""
    line = panel[-1]  # One line past the features, to cut a row of products to its length.
    for label in range(first, last):
        own = columns(members, label)
        for start in range(0, len(own), WIDTH):
            picked = own[start : start + WIDTH]
            _spread(right, picked, panel, 1.0)
            for i in range(len(own)):
                store(line, 0, dot(left, own[i], panel, 0, WIDTH, zeros(WIDTH)))
                for lane in range(len(picked)):
                    blocks[starts[label] + i * len(own) + start + lane] = line[lane]
            _spread(right, picked, panel, 0.0)


@kernel
def mirror(gram: np.ndarray, first: int, last: int) -> None:
    """Copy the columns `first` to `last` of a symmetric matrix from below the diagonal."""
    size = np.uint64(len(gram))
    for start in range(np.uint64(last), size, np.uint64(16)):
        for i in range(np.uint64(first), np.uint64(last)):
            for j in range(start, min(start + np.uint64(16), size)):
                gram[i, j] = gram[j, i]


@kernel
def gather(gram: np.ndarray, wanted: np.ndarray, picked: np.ndarray, out: np.ndarray) -> None:
    """Like `fill`, from a symmetric matrix of all products."""
    for start in range(0, len(picked), 16):
        some = picked[start : start + 16]
        for i in wanted:
            line = out[i, start:]
            for s in range(len(some)):
                line[s] = gram[some[s], i]


@kernel
def through_index(postings: Rows, rows: Rows, row: int, out: np.ndarray) -> None:
    """One row's products with all documents, from their inverted index. `out` starts at zero."""
    for at in entries(rows, row):
        value = rows.data[at]
        for posting in entries(postings, rows.indices[at]):
            document = postings.indices[posting]
            out[document] = fma(postings.data[posting], value, out[document])


@kernel
def squared_norms(rows: Rows, out: np.ndarray) -> None:
    """Each row's product with itself."""
    for row in range(len(out)):
        total = np.float32(0)
        for at in entries(rows, row):
            total = fma(rows.data[at], rows.data[at], total)
        out[row] = total
