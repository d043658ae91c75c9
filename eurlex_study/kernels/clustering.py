"""The assignment step of balanced k-means (Tsoumakas, Katakis and Vlahavas, 2008)."""

import numpy as np

from eurlex_study.kernels.compile import kernel


@kernel
def assign_evenly(nearest_first: np.ndarray, sizes: np.ndarray, clusters: np.ndarray) -> None:
    """Give each label the nearest cluster that no nearer labels have filled.

    `nearest_first` sorts the flattened labels-by-clusters distances. `sizes` starts at zero and
    `clusters` at -1. Cluster sizes end up differing by at most one.
    """
    small, n_large = divmod(len(clusters), len(sizes))
    for place in nearest_first:
        label, cluster = divmod(place, len(sizes))
        if clusters[label] < 0 and sizes[cluster] < small + (n_large > 0):
            clusters[label] = cluster
            n_large -= sizes[cluster] == small
            sizes[cluster] += 1
