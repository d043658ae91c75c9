"""The loops that give `Tagger` its evidence. Each makes one dense row for each of some documents.

A row's result does not depend on the other rows, so no batch changes a text's scores.
"""

import numpy as np
from scipy.sparse import csr_matrix

from eurlex_study.kernels.compile import allocating_kernel, inline
from eurlex_study.kernels.matches import largest
from eurlex_study.kernels.rows import Rows, entries

_kernel = allocating_kernel()


def rows_of(matrix: csr_matrix) -> Rows:
    """A matrix as the kernels take it. Unlike `as_rows` it copies nothing, so answers are quick."""
    indices = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return Rows(matrix.indptr, indices, matrix.data)


def even_rows(columns: np.ndarray, values: np.ndarray) -> Rows:
    """Sparse rows that all have as many entries, from two arrays with a line for each."""
    starts = np.arange(len(columns) + 1, dtype=np.int32) * np.int32(columns.shape[1])
    return Rows(starts, columns.astype(np.uint32).ravel(), values.astype(np.float32).ravel())


def product(rows: Rows, matrix: csr_matrix) -> np.ndarray:
    """`rows @ matrix`, as a dense array and without SciPy's overhead."""
    return _product(rows, rows_of(matrix), matrix.shape[1])


@inline
def _add_product(rows: Rows, row: int, matrix: Rows, total: np.ndarray) -> None:
    for at in entries(rows, row):
        weight = rows.data[at]
        if weight != 0:
            for p in entries(matrix, rows.indices[at]):
                total[matrix.indices[p]] += weight * matrix.data[p]


@_kernel
def _product(rows: Rows, matrix: Rows, width: int) -> np.ndarray:
    result = np.zeros((len(rows.indptr) - 1, width), np.float32)
    for row in range(len(result)):
        _add_product(rows, row, matrix, result[row])
    return result


@_kernel
def large_products(
    rows: Rows, matrix: Rows, width: int, share: np.float32, first: int
) -> tuple[Rows, np.ndarray]:
    """The `first` entries of each row of `rows @ matrix`, and those above a `share` of its largest.

    Each row's bound comes with them. No value is negative.
    """
    count, total = len(rows.indptr) - 1, np.empty(width, np.float32)
    ends, bounds = np.zeros(count + 1, np.int32), np.empty(count, np.float32)
    indices, data = np.empty(count * width, np.uint32), np.empty(count * width, np.float32)
    size = np.uint64(0)
    for row in range(count):
        total[:] = 0
        _add_product(rows, row, matrix, total)
        most = np.int32(0)  # As integers, the values keep their order, and vector units take them.
        for bits in range(width):
            most = max(most, total.view(np.int32)[bits])
        bound = bounds[row] = np.int32(most).view(np.float32) * share
        for column in range(width):
            indices[size], data[size] = column, total[column]
            size += np.uint64((total[column] > bound) | (column < first))
        ends[row + 1] = size
    return Rows(ends, indices[:size], data[:size]), bounds


@_kernel
def heaviest(rows: Rows, count: int) -> np.ndarray:
    """The places of the `count` largest entries of each row, which has at least so many."""
    places = np.empty((len(rows.indptr) - 1, count), np.int64)
    for row in range(len(places)):
        among = np.arange(rows.indptr[row], rows.indptr[row + 1])
        for rank, place in enumerate(largest(rows.data, among, count)):
            places[row, rank] = place
    return places


@_kernel
def values_at(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each row's values at its own `places`."""
    result = np.empty(places.shape, values.dtype)
    for row in range(len(places)):
        for at in range(places.shape[1]):
            result[row, at] = values[row, np.uint32(places[row, at])]
    return result


@_kernel
def column_maxima(rows: Rows, matrix: Rows, width: int) -> np.ndarray:
    """The maxima over the rows of `matrix` that each of `rows` has. No value is negative."""
    result = np.zeros((len(rows.indptr) - 1, width), np.float32)
    for row in range(len(result)):
        best = result[row]
        for at in entries(rows, row):
            for p in entries(matrix, rows.indices[at]):
                best[matrix.indices[p]] = max(best[matrix.indices[p]], matrix.data[p])
    return result


@_kernel
def similarity_by_label(related: Rows, least: np.ndarray, Y: Rows, n_labels: int) -> np.ndarray:
    """For each label, the sum, the share of the fourth powers, and the maximum over its documents.

    A row of `related` counts only the values above its entry in `least`.
    """
    result = np.zeros((3, len(least), n_labels), np.float32)
    for row in range(len(least)):
        total, fourth, best = result[0, row], result[1, row], result[2, row]
        all_fourth = 1e-9
        for at in entries(related, row):
            s = related.data[at]
            if s > least[row]:
                all_fourth += (s * s) * (s * s)
                for p in entries(Y, related.indices[at]):
                    label = Y.indices[p]
                    total[label] += s
                    fourth[label] += (s * s) * (s * s)
                    best[label] = max(best[label], s)
        for label in range(n_labels):
            fourth[label] *= np.float32(1 / all_fourth)
    return result
