"""What features alone say about a user or an item: a kernel ridge regression of learned rows."""

import numpy as np

from hdi_bench.arrays import Array, Flags, Floats, Indices
from hdi_bench.data.features.table import FeatureTable

_MAX_EXAMPLES = 20_000
_LANDMARKS = 384
_SHARPNESS = 2.0  # two ids at the mean squared distance have the similarity exp(-this)
_RELEVANCE_STEPS = 10
_PENALTIES = 2.0 ** np.arange(-6, 15)  # times the mean eigenvalue
_USEFUL_SHARE = 0.05  # of the targets' variance
_ROWS_AT_ONCE = 2**13
_TINY = 1e-9


def group_scales(variances: Array, groups: Indices) -> Floats:
    """Return the divisors that give each group a total variance of one.

    So a rare category stays weak, and a column counts no more for having many categories.
    """
    return np.asarray(np.sqrt(np.bincount(groups, variances)[groups] + 1e-6), np.float32)


def centre_of(features: FeatureTable, rated: Flags | bool = True) -> Floats:
    """Return the mean features of the `rated` ids that have some."""
    rows = features.described & rated
    return np.asarray(rows.astype(np.float32) @ features.values / max(rows.sum(), 1), np.float32)


def regression_memory(features: FeatureTable) -> int:
    """Return roughly the bytes that a `FeatureRegression` of `features` takes at its peak."""
    rows = min(int(features.described.sum()), _MAX_EXAMPLES)
    width = len(features.names) + min(rows, _LANDMARKS)
    return 8 * 4 * (rows + width) * width


class FeatureRegression:
    """Learns from the ids in `examples`, and chooses its settings to predict their `targets`.

    `targets` has a centred row for each index.
    """

    def __init__(
        self, features: FeatureTable, examples: Array, targets: Array, random: np.random.Generator
    ) -> None:
        self._features, self._examples = features, random.permutation(examples)[:_MAX_EXAMPLES]
        values, targets = features.values[self._examples], targets[self._examples]
        self._centre = values.mean(axis=0, dtype=np.float64)
        centred = values - self._centre
        weights = _relevances(centred, features.groups, targets)
        self._weights = weights / np.sqrt(centred.var(axis=0) @ weights**2 + _TINY)
        self._landmarks = self._weighted(self._examples[:_LANDMARKS])
        sizes, axes = np.linalg.eigh(self._similarities(self._landmarks))
        self._whitening = axes[:, sizes > 1e-4] / np.sqrt(sizes[sizes > 1e-4])  # Nyström's method

        points = self._weighted(self._examples)
        design = np.hstack([points, self._similarities(points) @ self._whitening])
        self._sizes, self._axes = np.linalg.eigh(design.T @ design)
        self._rotated = design @ self._axes
        penalties = _PENALTIES * self._sizes.mean()
        errors = [np.square(targets - self._left_out(targets, each)).sum() for each in penalties]
        self._penalty = penalties[np.argmin(errors)]
        self._explained = 1 - min(errors) / (np.square(targets).sum() + _TINY)

    def _weighted(self, ids: Array) -> Array:
        return np.asarray((self._features.values[ids] - self._centre) * self._weights)

    def _similarities(self, points: Array) -> Array:
        lengths = np.square(points).sum(axis=1)[:, None] + np.square(self._landmarks).sum(axis=1)
        return np.asarray(np.exp(-_SHARPNESS * (lengths / 2 - points @ self._landmarks.T)))

    def _coefficients(self, targets: Array, penalty: float) -> Array:
        return np.asarray(self._rotated.T @ targets / (self._sizes + penalty)[:, None])

    def _left_out(self, targets: Array, penalty: float) -> Array:
        """Each example's prediction by all the others."""
        leverages = np.square(self._rotated) @ (1 / (self._sizes + penalty))
        errors = targets - self._rotated @ self._coefficients(targets, penalty)
        return np.asarray(targets - errors / (1 - leverages)[:, None])

    def _times(self, matrix: Array) -> Floats:
        """The design of every index times `matrix`, and zeros for an id without features."""
        product = np.zeros((len(self._features.values), matrix.shape[1]), np.float32)
        described = np.flatnonzero(self._features.described)
        linear, whitened = np.split(matrix, [len(self._weights)])
        of_landmarks = self._whitening @ whitened
        for ids in np.split(described, range(_ROWS_AT_ONCE, len(described), _ROWS_AT_ONCE)):
            points = self._weighted(ids)
            product[ids] = points @ linear + self._similarities(points) @ of_landmarks
        return product

    def predict(self, targets: Array) -> Floats:
        """Return a prediction of each row of any centred `targets`, made without that row."""
        known = targets[self._examples]
        predictions = self._times(self._axes @ self._coefficients(known, self._penalty))
        predictions[self._examples] = self._left_out(known, self._penalty)
        return predictions

    def traits(self, count: int) -> Floats:
        """Return `count` principal components for each index, with a total variance of one.

        They fade where the features explain almost nothing, so that nothing is fitted to noise.
        """
        design = self._rotated - self._rotated.mean(axis=0)
        sizes, axes = np.linalg.eigh(design.T @ design / len(design))
        leading = axes[:, -count:] / np.sqrt(np.abs(sizes[-count:]).sum() + _TINY)
        leading *= np.sqrt(np.clip(self._explained / _USEFUL_SHARE, 0, 1))
        traits = self._times(self._axes @ leading)
        traits[self._features.described] -= self._rotated.mean(axis=0) @ leading
        return np.pad(traits, ((0, 0), (0, count - traits.shape[1])))


def _relevances(values: Array, groups: Indices, targets: Array) -> Array:
    """The prior deviation of each feature's linear effect, one for each group (MacKay 1992).

    It is near zero for a column that says nothing, which so cannot blur the similarities.
    """
    scales = group_scales(values.var(axis=0), groups)
    scaled = values / scales
    gram, moments = scaled.T @ scaled, scaled.T @ targets
    noise = np.square(targets).sum() / len(targets) + _TINY
    penalties = np.full(len(groups), 10.0)
    for _ in range(_RELEVANCE_STEPS):
        inverse = np.linalg.inv(gram + np.diag(penalties))
        degrees = np.bincount(groups, 1 - penalties * inverse.diagonal())
        sizes = np.bincount(groups, np.square(inverse @ moments).sum(axis=1)) / noise
        penalties = ((degrees + 1e-3) / (sizes + _TINY)).clip(0.1, 1e6)[groups]
    return np.asarray(penalties**-0.5 / scales)
