"""The small network that turns the evidence on a label into its probability."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from eurlex_tagger.evidence import Evidence

HIDDEN = (48, 24)
BATCH = 512
EPOCHS = 10
STEPS = (300, 12_000)
"""The fewest and the most steps of gradient descent, whatever the number of examples."""
RATE = 0.006
DECAY = 8.0
"""The penalty on squared weights, against the summed loss: it fades as examples grow."""
MANY_LABELS = 50
"""The fixed rule's odds suit at least so many labels. Among fewer, each is likelier."""
CANDIDATES, PROTECTED = 100, 10
"""The first 10 places of a ranking go to labels among the fixed rule's best 100."""


class Fusion(NamedTuple):
    """A network of rectified units, whose output corrects the log-odds in its first input."""

    weights: list[np.ndarray]
    biases: list[np.ndarray]
    candidates: int | None = None
    """Only this many of the fixed rule's best labels can reach the top of a ranking."""
    columns: tuple[str, ...] = ()
    """The names of its inputs. The first is the fixed rule."""
    unexamined: float | None = None
    """How many of a document's relevant labels are not examined, on average."""

    def layers(self, inputs: np.ndarray) -> list[np.ndarray]:
        """The inputs, each hidden layer's values, and the output."""
        values = [inputs]
        for depth, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            value = values[-1] @ weights
            value += bias
            values.append(np.maximum(value, 0, out=value) if depth < len(HIDDEN) else value)
        return values

    def corrected(self, inputs: np.ndarray) -> np.ndarray:
        """The log-odds for inputs that lie along the last axis."""
        return inputs[..., 0] + self.layers(inputs)[-1][..., 0]

    def log_odds(self, evidence: Evidence) -> np.ndarray:
        """Documents by labels."""
        rule, log_odds = evidence.columns["rule"], self.corrected(evidence.stacked(self.columns))
        if self.candidates and rule.shape[1] > self.candidates:
            # The network has seen few examples from the long tail, and can overrate a label there.
            in_tail = rule < rule[:, self.candidates - 1, None]
            ceiling = np.sort(np.where(in_tail, -np.inf, log_odds))[:, -PROTECTED - 1, None]
            np.minimum(log_odds, ceiling, out=log_odds, where=in_tail)
        everything = evidence.rule + self._tail_correction(evidence, log_odds)
        np.put_along_axis(everything, evidence.labels, log_odds, axis=1)
        return everything

    def _tail_correction(self, evidence: Evidence, log_odds: np.ndarray) -> np.ndarray:
        """What is added to the fixed rule for the labels that were not examined."""
        rule = evidence.columns["rule"]
        if self.unexamined is None:  # They get the usual correction of the last tenth that were.
            last = rule <= rule[:, -1 - rule.shape[1] // 10, None]
            medians = map(np.median, map(np.extract, last, log_odds - rule))
            return np.array([*medians], np.float32)[:, None]
        odds = np.exp(evidence.rule)
        np.put_along_axis(odds, evidence.labels, 0, axis=1)
        correction = np.log(self.unexamined / (odds.sum(axis=1, keepdims=True) + 1e-30))
        return np.minimum(correction, np.median(log_odds, axis=1, keepdims=True) - rule[:, -1:])


class Examples(NamedTuple):
    """A sample of the labels of held-out documents, with a row for each."""

    evidence: np.ndarray
    relevant: np.ndarray
    weight: np.ndarray
    """The inverse of its chance to be in the sample."""
    document: np.ndarray
    label: np.ndarray


def fit_fusion(
    examples: Examples, columns: tuple[str, ...], n_labels: int, rng: np.random.Generator
) -> Fusion:
    """Minimise the weighted log loss with Adam.

    The output starts at a constant and is drawn back to one, so that with few examples the order
    of the fixed rule in the first column prevails.
    """
    evidence, relevant, weight, *_ = examples
    sizes = (len(columns), *HIDDEN, 1)
    net = Fusion(
        [rng.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for shape in pairwise(sizes)],
        [np.zeros(size, np.float32) for size in sizes[1:]],
        CANDIDATES,
        columns,
    )
    net.weights[-1][:], net.biases[-1][:] = 0, np.log(max(MANY_LABELS / n_labels, 1))
    if len(evidence) == 0:
        return net
    centre, spread = evidence.mean(axis=0), np.maximum(evidence.std(axis=0), 0.1)
    # All parameters lie in one array, so that a step of Adam is a few calls.
    parts = net.weights + net.biases
    parameters, cuts = np.concatenate(parts, axis=None), np.cumsum([part.size for part in parts])
    views = [
        own.reshape(part.shape)
        for own, part in zip(np.split(parameters, cuts), parts, strict=False)
    ]
    net = net._replace(weights=views[: len(net.weights)], biases=views[len(net.weights) :])
    mean, square = np.zeros_like(parameters), np.zeros_like(parameters)
    standardised = (evidence - centre) / spread
    steps = int(np.clip(EPOCHS * len(evidence) / BATCH, *STEPS))
    for step in range(1, steps + 1):
        rows = rng.integers(len(evidence), size=BATCH)
        values = net.layers(standardised.take(rows, axis=0))
        error = expit(evidence[rows, 0] + values[-1][:, 0]) - relevant[rows]
        gradients = _gradients(net, values, error * weight[rows] / BATCH, DECAY / len(evidence))
        rate = RATE * (1 - step / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        gradient = np.concatenate(gradients, axis=None)
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient**2 - square)
        parameters -= rate * mean / (np.sqrt(square) + 1e-8)
        parameters[np.abs(parameters) < 1e-12] = 0  # Idle units would decay into slow subnormals.
    net.weights[0] /= spread[:, None]
    net.biases[0] -= centre @ net.weights[0]
    return net


def _gradients(
    net: Fusion, values: list[np.ndarray], error: np.ndarray, decay: float
) -> list[np.ndarray]:
    """Backpropagation: the gradients of all weights, then of all biases."""
    of_weights: list[np.ndarray] = []
    of_biases: list[np.ndarray] = []
    error = error[:, None].astype(np.float32)
    for depth in reversed(range(len(net.weights))):
        of_weights.insert(0, values[depth].T @ error + decay * net.weights[depth])
        of_biases.insert(0, error.sum(axis=0))
        if depth:
            error = (error @ net.weights[depth].T) * (values[depth] > 0)
    return of_weights + of_biases
