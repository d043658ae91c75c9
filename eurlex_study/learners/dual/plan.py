"""Choose how each label's pairs are trained, from the labels' sizes and the memory at hand.

There are three routes to the same dual weights. In dual form, a mistake costs a row of inner
products, which are cached for all documents or computed for a few labels at a time. In primal form
the cost is linear in the documents, which wins for large labels. Labels come by falling size, so a
plan is a cut: primal before it, and dual from it on.

A plan never depends on the number of threads, because the two forms round differently.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from eurlex_study.errors import InputError, check_choice
from eurlex_study.kernels.lanes import WIDTH
from eurlex_study.learners import memory
from eurlex_study.learners.dual.similarity import Space
from eurlex_study.learners.memory import padded, require

STRATEGIES = ("auto", "cached", "on_demand", "primal")

BAND = 128
"""Small labels fetch their inner products together, in bands of up to so many documents."""


class Plan(NamedTuple):
    """Labels before `cut` train in primal form. The rest use a cache of all products, or not."""

    cut: int
    cached: bool
    max_threads: int
    costs: np.ndarray
    """Each label's expected processor cycles."""


class Costs(NamedTuple):
    """Rough processor cycles for each label on each route. Only their ratios matter."""

    primal: np.ndarray
    cached: np.ndarray
    on_demand: np.ndarray
    block: np.ndarray
    gram: float


def later_sum(values: np.ndarray) -> np.ndarray:
    """For each place, and for the one past the end, the sum from there on."""
    return np.append(np.cumsum(values[::-1])[::-1], 0)


def check_model_fits(Y: csr_matrix) -> None:
    """Refuse labels whose pairs cannot fit, even with one weight for each side of each pair."""
    n_labels, n_used = Y.shape[1], np.count_nonzero(Y.getnnz(axis=0))
    n_pairs = n_labels * (n_labels - 1) // 2
    what = f"the smallest DualMLPP of {n_pairs:,} pairs"
    size = 8 * n_pairs + 3 * int(n_used) * (n_labels - 1)
    # Putting the threads' pieces together takes the model's size once more.
    require(size, memory.budget(None, 1 / 3), what, "use HOMER, which grows with the labels alone")


def estimate_costs(space: Space, sizes: np.ndarray, epochs: int) -> Costs:
    """The constants were fitted on EUROVOC at the paper's size, on titles, and on delicious."""
    m, own = len(space.everyone), sizes.astype(float)
    terms = space.basis.nnz / max(m, 1)
    opponents, opposed = np.arange(len(own))[::-1], later_sum(own)[1:]
    updates = (2 * opponents + 0.6 * opposed) * epochs**0.4
    passes = min(epochs, 2 * epochs**0.5)
    primal = passes * (own * opponents / WIDTH * (4 * terms + 30) + opposed * (2.5 * terms + 40))
    primal += updates * (3 * terms + 60) + opponents * space.X.shape[1] / 8
    dual = updates * (100 + own / 4 + 2 * opposed / np.maximum(opponents, 1))
    needed, product = own * m * -np.expm1(-opposed / max(m, 1)), 5 * terms / WIDTH + 1
    return Costs(
        primal,
        dual + 3 * needed,
        dual + product * needed,
        product * own * (own + WIDTH),
        m * m * (product / 2 + 3),
    )


def make_plan(
    space: Space, sizes: np.ndarray, last: int, epochs: int, strategy: str, budget: int
) -> Plan:
    """The cheapest plan for the labels up to `last` whose work space fits the budget."""
    check_choice("strategy", strategy, STRATEGIES)
    (m, n_features), costs = space.X.shape, estimate_costs(space, sizes, epochs)
    linear, cuts = space.kernel.name == "linear", np.arange(last + 1)
    if strategy == "primal" and not linear:
        raise InputError(f"strategy='primal' needs the linear kernel; got {space.kernel.name!r}")

    # Bytes for each possible cut: those that all threads share, and those of one thread.
    dual_used = cuts < last
    blocks = 4 * later_sum(sizes.astype(float) ** 2)[cuts] * dual_used
    widest = np.append(np.maximum.accumulate(sizes[:last][::-1])[::-1], 0)
    band = 4.0 * (m + 1) * (np.maximum(widest, min(BAND, sizes.sum())) + WIDTH) * dual_used
    thread = 4 * WIDTH * n_features + 64 * m + np.maximum(band, 8 * WIDTH * m * (cuts > 0))

    options = []
    for cached in {"cached": [True], "on_demand": [False]}.get(strategy, [False, True]):
        dual = costs.cached if cached else costs.on_demand
        total = np.append(0, np.cumsum(costs.primal[:last])) + later_sum(dual[:last])
        total += later_sum(costs.block)[cuts] * dual_used + cached * costs.gram
        shared = blocks + cached * 4.0 * (m + 1) * padded(m)
        free = [last] if strategy == "primal" else cuts if strategy == "auto" and linear else [0]
        # Leave half of the budget to the model and the data, and room for a few threads.
        roomy = (shared <= budget / 2) & (thread <= budget / 8)
        for cut in free:
            rank = (0, total[cut]) if roomy[cut] else (1, shared[cut] + thread[cut])
            options.append((rank, int(cut), cached, shared[cut], dual))
    _, cut, cached, shared_bytes, dual = min(options, key=lambda option: option[:3])

    advice = "raise max_memory" + (", or use strategy='auto'" if strategy != "auto" else "")
    require(shared_bytes + thread[cut], budget, "the work space of this fit", advice)
    threads = max(1, int(min(budget / 4, budget - shared_bytes) // thread[cut]))
    return Plan(cut, cached, threads, np.concatenate([costs.primal[:cut], dual[cut:]]))
