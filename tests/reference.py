"""The algorithms as their sources print them, in plain Python: the second route to each answer."""

from collections import defaultdict
from itertools import combinations, product

import numpy as np


def problem(seed, documents=40, features=7, labels=6, low=-2, high=3):
    """Small integer features, long-tailed labels, and some documents to test on."""
    rng = np.random.default_rng(seed)
    X = rng.integers(low, high + 1, (documents + 12, features))
    X *= rng.random(X.shape) < 0.6
    Y = rng.random((documents, labels)) < rng.permutation(0.7 / (1 + np.arange(labels)) ** 0.7)
    return X[:documents], Y.astype(int), X[documents:]


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def split(row):
    return [u for u, y in enumerate(row) if y], [v for v, y in enumerate(row) if not y]


def binary(X, signs, epochs, base="perceptron", C=1.0, start=None):
    """Eq. 10, its average over all turns (times their number), or PA-I."""
    w = [0] * X.shape[1] if start is None else start.tolist()
    total = [0] * X.shape[1]
    for _ in range(epochs):
        for x, y in zip(X.tolist(), signs, strict=True):
            if base == "passive_aggressive":
                step = min(C, max(0, 1 - y * dot(w, x)) / dot(x, x)) if any(x) else 0
            else:
                step = int(y * dot(w, x) <= 0)
            w = [a + step * y * b for a, b in zip(w, x, strict=True)]
            total = [a + b for a, b in zip(total, w, strict=True)]
    return np.array(total if base == "averaged" else w)


def binary_relevance(X, Y, epochs, base="perceptron", C=1.0):
    return np.array([binary(X, (2 * y - 1).tolist(), epochs, base, C) for y in Y.T])


def mlpp(X, Y, epochs, base="perceptron", C=1.0):
    """Fig. 3: each pair's weight vector."""
    weights = {}
    for u, v in combinations(range(Y.shape[1]), 2):
        signs = Y[:, u] - Y[:, v]
        weights[u, v] = binary(X[signs != 0], signs[signs != 0].tolist(), epochs, base, C)
    return weights


def max_wins(weights, T, n_labels):
    """Fig. 5."""
    votes = np.zeros((len(T), n_labels))
    for (u, v), w in weights.items():
        votes[:, u] += T @ w > 0
        votes[:, v] += T @ w < 0
    return votes


def dmlpp(X, Y, epochs, kernel=dot):
    """Fig. 8, with s ≤ 0 and a sum over all examples. Also counts the weights that it reads."""
    X, alpha, reads = X.tolist(), defaultdict(dict), 0
    for _ in range(epochs):
        for m, (x, row) in enumerate(zip(X, Y, strict=True)):
            p = [kernel(other, x) for other in X]
            for u, v in product(*split(row)):
                reads += len(alpha[u, v])
                if sum(weight * p[i] for i, weight in alpha[u, v].items()) <= 0:
                    alpha[u, v][m] = alpha[u, v].get(m, 0) + 1
                    alpha[v, u][m] = -alpha[u, v][m]
    return alpha, reads


def dmlpp_votes(alpha, X, T, n_labels, kernel=dot):
    """Fig. 9."""
    votes = np.zeros((len(T), n_labels))
    for t, x in enumerate(T.tolist()):
        p = [kernel(other, x) for other in X.tolist()]
        for (u, _), weights in alpha.items():
            votes[t, u] += sum(weight * p[i] for i, weight in weights.items()) > 0
    return votes


def ranking_loss_of(name, scores, P, N):
    """Section 3.1, with irrelevant labels first where scores tie."""
    order = sorted(P + N, key=lambda label: (-scores[label], label in P))
    r = {label: place + 1 for place, label in enumerate(order)}
    errors = sum(r[u] > r[v] for u, v in product(P, N))
    return {
        "is_error": float(errors > 0),
        "one_error": float(order[0] not in P),
        "ranking_loss": errors / (len(P) * len(N)),
        "margin": max(0, max(r[u] for u in P) - min(r[v] for v in N)),
        "average_precision": 1 - np.mean([sum(r[w] <= r[u] for w in P) / r[u] for u in P]),
    }[name]


def mmp(X, Y, epochs, start, loss="is_error", penalty="uniform", draw=None):
    """Fig. 2. `draw(turn, u, v)` is the random penalty."""
    W = np.array(start, float)
    for turn, (x, row) in enumerate(list(zip(X, Y, strict=True)) * epochs):
        scores, (P, N) = W @ x, split(row)
        E = [(u, v) for u, v in product(P, N) if scores[u] <= scores[v]]
        if not E:
            continue
        worst = max(scores[v] - scores[u] for u, v in E)
        tau, sigma = np.zeros(len(W)), 0
        for u, v in E:
            p = 1 if penalty == "uniform" else float(scores[v] - scores[u] == worst)
            p = draw(turn, u, v) if penalty == "random" else p
            tau[u], tau[v], sigma = tau[u] + p, tau[v] - p, sigma + p
        W += ranking_loss_of(loss, scores, P, N) * np.outer(tau / sigma, x)
    return W
