"""Ratings and intervals from the averaged factors, corrected by each user's own residuals."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from hdi_bench.arrays import Array, Floats, Indices, Offsets, Times
from hdi_bench.errors import InputError
from hdi_bench.kernels.row_layout import BIAS_LANES, LANES, as_rows, zero_rows
from hdi_bench.models.contract import Scorer
from hdi_bench.models.solver_input import standardise

DEVIATIONS = np.linspace(0, 4, 41)
"""The half-widths of the normal intervals whose real half-widths a model keeps."""
MAX_RESIDUALS = 1024
"""Residuals kept for one user, which bounds the cost of a prediction."""
_POWERS = 4  # a cubic bends predictions near the ends of the scale
_PAIRS_AT_ONCE = 2**14


@dataclass(frozen=True, eq=False)
class Corrected(Scorer):
    """Averaged factors with the residual correction, in standard units.

    Index n is at position n + 1, so position 0 stands for UNKNOWN.
    """

    is_costly = True

    mean: float
    unit: float
    lowest: float
    highest: float
    user_rows: Floats
    user_noise: Floats
    user_variance: Floats
    item_rows: Floats
    item_noise: Floats
    item_variance: Floats
    rated_starts: Offsets
    rated_items: Indices
    rated_times: Times | None
    residuals: Floats
    blend: Floats
    """The weight of each column of `terms`."""
    half_widths: Floats

    def __post_init__(self) -> None:
        """Kernels trust these shapes and indices, and a saved model may be damaged."""
        n_users, n_items, starts = len(self.user_rows), len(self.item_rows), self.rated_starts
        width = self.user_rows.shape[-1]
        self._require(
            user_rows=(n_users, width - width % LANES),
            user_noise=(n_users,),
            user_variance=(n_users,),
            item_rows=(n_items, width),
            item_noise=(n_items,),
            item_variance=(n_items,),
            rated_starts=(n_users + 1,),
            rated_items=(starts[-1],),
            rated_times=(starts[-1],) if self.needs_times else (),
            residuals=(starts[-1],),
            blend=(self.n_terms,),
            half_widths=DEVIATIONS.shape,
        )
        counts = np.diff(starts)
        if starts[0] or counts.min() < 0 or counts.max() > MAX_RESIDUALS:
            raise ValueError("rated_starts does not divide the rated items among the users")
        self._require_items("rated_items")

    def _require_items(self, name: str) -> None:
        items = getattr(self, name)
        if items.min(initial=0) < 0 or items.max(initial=0) >= len(self.item_rows):
            raise ValueError(f"{name} names an item that the model lacks")

    def _require(self, **shapes: tuple[int, ...]) -> None:
        for name, shape in shapes.items():
            if (found := np.shape(getattr(self, name))) != shape:
                raise ValueError(f"{name} should have the shape {shape}, not {found}")

    @property
    def needs_times(self) -> bool:
        return self.rated_times is not None

    @property
    def n_terms(self) -> int:
        """The number of columns of `terms`."""
        return term_count(self.needs_times)

    @property
    def standard_scale(self) -> Floats:
        """The lowest and the highest rating, in standard units."""
        return standardise(np.array([self.lowest, self.highest]), self.mean, self.unit)

    @cached_property
    def _directions(self) -> Floats:
        """Unit vectors from the middle of the rated items. An unknown item resembles none."""
        factors = self.item_rows.copy()
        factors[:, :BIAS_LANES] = 0
        precisions = 1 / (self.item_variance + np.float32(1e-6))
        factors -= np.average(factors, axis=0, weights=precisions)
        factors[0] = 0
        return unit_rows(factors)

    def terms(self, users: Indices, items: Indices, times: Times | None) -> tuple[Floats, Floats]:
        """The factors' prediction within the scale, and the columns that may correct it."""
        from hdi_bench.kernels import neighbours
        from hdi_bench.kernels.dot_products import dot_pairs

        users, items = users + np.int32(1), items + np.int32(1)
        low, high = self.standard_scale
        plain = dot_pairs(self.user_rows, self.item_rows, users, items).clip(low, high)
        place = (2 * plain - (low + high)) / np.float32(high - low or 1)
        square = place * place
        columns = [np.array([np.ones_like(place), place, square, square * place]).T]
        columns.append(np.empty((len(users), neighbours.ITEM_TERMS), np.float32))
        stored = self.rated_starts, self.rated_items, self.residuals
        panel_rows = MAX_RESIDUALS // neighbours.PANEL * self._directions.shape[1]
        scratch = zero_rows(panel_rows, neighbours.PANEL), np.empty(MAX_RESIDUALS, np.float32)
        neighbours.similar_items(users, items, *stored, self._directions, *scratch, columns[-1])
        if self.rated_times is not None:
            if times is None or len(times) != len(users):
                raise InputError("This model was fitted with use_time: each pair needs a time.")
            columns.append(np.empty((len(users), len(neighbours.TIME_SCALES)), np.float32))
            dated = self.rated_starts, self.rated_times, self.residuals
            neighbours.nearby_times(users, np.array(times, np.int64), *dated, columns[-1])
        return plain, np.hstack(columns)

    def term_weights(self, users: Indices, items: Indices, plain: Floats) -> Floats:
        """Return each term's weight: one for all these pairs, or a row with one for each."""
        return self.blend

    def predict(self, users: Indices, items: Indices, times: Times | None) -> Floats:
        from hdi_bench.kernels.neighbours import by_user

        predictions = np.empty(len(users), np.float32)
        few = len(users) < len(self.user_rows) // 8  # too few to repay a counting sort
        order = users.argsort() if few else by_user(users + np.int32(1), len(self.user_rows))
        for start in range(0, len(users), _PAIRS_AT_ONCE):
            part = order[start : start + _PAIRS_AT_ONCE]
            when = None if times is None else times[part]
            corrected, terms = self.terms(users[part], items[part], when)
            weights = self.term_weights(users[part], items[part], corrected)
            for column, weight in zip(terms.T, weights, strict=True):
                corrected += weight * column  # a matrix product would round by a pair's position
            predictions[part] = self.mean + self.unit * corrected.astype(np.float64)
        return predictions

    def predict_cold(self, users: Indices, items: Indices, times: Times | None) -> Floats:
        return self.predict(users, items, times)

    def deviations(self, users: Indices, items: Indices) -> Floats:
        """The standard deviation of each pair's rating around its prediction."""
        noise = self.user_noise[users + 1] * self.item_noise[items + 1]
        return np.sqrt(noise + self.user_variance[users + 1] + self.item_variance[items + 1])

    def interval(
        self, users: Indices, items: Indices, times: Times | None, level: float
    ) -> tuple[Floats, Floats]:
        normal = -NormalDist().inv_cdf((1 - level) / 2)
        beyond = max(normal - DEVIATIONS[-1], 0)
        width = self.unit * (np.interp(normal, DEVIATIONS, self.half_widths) + beyond)
        middle = self.predict(users, items, times)
        margin = np.float32(width) * self.deviations(users, items)
        return middle - margin, middle + margin


def unit_rows(rows: Floats) -> Floats:
    """Return `rows`, each divided by its length. A row of zeros stays."""
    return as_rows(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12))


def term_count(use_time: bool) -> int:
    """Return the number of columns of `Corrected.terms`, with or without those for times."""
    from hdi_bench.kernels.neighbours import ITEM_TERMS, TIME_SCALES

    return _POWERS + ITEM_TERMS + (len(TIME_SCALES) if use_time else 0)


def kept_residuals(starts: Offsets) -> tuple[Offsets, Array]:
    """Return new `starts` and a mask of the ratings to keep, evenly spaced up to the limit."""
    counts, kept = np.diff(starts), np.ones(starts[-1], np.bool_)
    for user in np.flatnonzero(counts > MAX_RESIDUALS):
        kept[starts[user] : starts[user + 1]] = False
        kept[starts[user] + np.arange(MAX_RESIDUALS) * counts[user] // MAX_RESIDUALS] = True
    return np.append(0, np.cumsum(np.minimum(counts, MAX_RESIDUALS))), kept
