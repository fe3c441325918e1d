"""The second stage of `auto` on interactions: a small network that learns to order candidates."""

import numpy as np

from hdi_bench.arrays import Flags, Floats

_UNITS, _BATCH, _STEP_SIZE = 32, 64, 0.01
_DECAY = 0.002
_PRIOR_LISTS = 20  # the pull towards the first stage's order weighs as much as this many lists
_FIRST_ORDER = 1  # the feature that keeps that order


def learn_network(
    features: Floats, is_real: Flags, is_hit: Flags, steps: int, random: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Return the hidden, output and direct weights that put each list's hits first.

    The arguments have a row for each list, which has a hit, and a column for each place in it.
    The loss is the cross-entropy of a softmax over the list. `features` is overwritten.
    """
    n_lists, _, width = features.shape
    prior = np.zeros(width, np.float32)
    prior[_FIRST_ORDER] = 1
    if not n_lists:
        return np.zeros((width, _UNITS), np.float32), np.zeros(_UNITS, np.float32), prior
    standardise = _standardiser(features[:: n_lists // 2000 + 1][is_real[:: n_lists // 2000 + 1]])
    for rows in np.array_split(features, n_lists // 1000 + 1):
        rows[:] = rows @ standardise
    targets = (is_hit / is_hit.sum(axis=1, keepdims=True)).astype(np.float32)
    hidden = random.standard_normal((width, _UNITS), np.float32) / width**0.5
    outputs, direct = np.zeros(_UNITS, np.float32), prior.copy()
    weights, pull = (hidden, outputs, direct), _PRIOR_LISTS / n_lists
    moments = [(np.zeros_like(each), np.zeros_like(each)) for each in weights]
    for step in range(1, steps + 1):
        batch = random.integers(n_lists, size=min(_BATCH, n_lists))
        inputs = features[batch].reshape(-1, width)
        units = np.maximum(inputs @ hidden, 0)
        scores = (units @ outputs + inputs @ direct).reshape(len(batch), -1)
        scores[~is_real[batch]] = -np.inf
        chances = np.exp(scores - scores.max(axis=1, keepdims=True))
        errors = (chances / chances.sum(axis=1, keepdims=True) - targets[batch]).ravel() / len(
            batch
        )
        gradients = (
            inputs.T @ ((units > 0) * errors[:, None]) * outputs + (_DECAY + pull) * hidden,
            errors @ units + (_DECAY + pull) * outputs,
            errors @ inputs + pull * (direct - prior),
        )
        size = _STEP_SIZE * (1 - step / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for weight, gradient, (mean, square) in zip(weights, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)  # Adam
            square += 0.01 * (gradient**2 - square)
            weight -= size * mean / (np.sqrt(square) + 1e-8)
    return standardise @ hidden, outputs, standardise @ direct


def _standardiser(sample: Floats) -> Floats:
    """The matrix that centres and scales features, by means of the first, which is always 1."""
    scales = 1 / (sample.std(axis=0, dtype=np.float64) + 1e-3)
    matrix = np.diag(scales)
    matrix[0] = -sample.mean(axis=0, dtype=np.float64) * scales
    matrix[0, 0] = 1
    return matrix.astype(np.float32)
