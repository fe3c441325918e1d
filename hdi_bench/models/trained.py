"""The one scoring path: a scorer with its cold fallback, clipping and ranked lists."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hdi_bench.arrays import UNKNOWN, Array, Flags, Floats, Indices, Offsets, Times
from hdi_bench.data.features.table import FeatureTable
from hdi_bench.errors import DivergedError
from hdi_bench.evaluation.metrics import is_favourite, lowest_favourite
from hdi_bench.models.auto.floods import without_floods
from hdi_bench.models.baselines import Bias, Biases, fallback_for, tails_for
from hdi_bench.models.both_ways import BothWays, oriented
from hdi_bench.models.contract import Scorer, predict_all_items
from hdi_bench.models.factors import Factors
from hdi_bench.models.list_rules import NO_RULES, ItemSets, ListRules
from hdi_bench.models.task import Task
from hdi_bench.threads import parallel_map

_SCORES_PER_BLOCK = 2**17
_LISTED_AT_ONCE = 2**19
_PAIRS_PER_THREAD = 2**14
_COUNTED_AT_ONCE = 2**13

Rated = tuple[Offsets, Indices]
"""Where each user's items start, and the items."""


@dataclass(frozen=True, eq=False)
class Trained:
    """A scorer ready for use. Users and items are indices, and cold without training ratings."""

    scorer: Scorer
    fallback: Biases
    scale: tuple[float, float]
    user_counts: Offsets
    item_counts: Offsets
    popularity: Floats
    """The order of items for a cold user: by their number of favourites, then of ratings."""
    undirected: bool = False
    """Whether (a, b) is (b, a). Every answer is then the same for both."""
    latest_time: int | None = None
    """Of the training ratings. A scorer that needs times ranks items as of then."""
    user_features: FeatureTable | None = None
    item_features: FeatureTable | None = None
    """What the scorer was given. It knows the ids that these describe, even if they are cold."""

    @classmethod
    def of(cls, scorer: Scorer, task: Task) -> Self:
        """Check the `scorer` that was fitted on `task`, and return it with its fallbacks."""
        if not isinstance(scorer, Scorer):
            found = type(scorer).__name__
            raise TypeError(f"fit must return a Scorer, such as Factors, not {found}")
        train = task.train
        if isinstance(scorer, Factors):
            scorer.require_shape(train.n_users, train.n_items)

        def popularity() -> Offsets:
            favourites = is_favourite(train.values, lowest_favourite(train))
            liked = np.zeros(train.n_items, np.int64)
            for start in range(0, len(train), _COUNTED_AT_ONCE):
                part = slice(start, start + _COUNTED_AT_ONCE)  # equal types take the fast path
                np.add.at(liked, train.items[part], favourites[part].astype(liked.dtype))
            return (liked + train.item_counts / (len(train) + 1)).argsort(kind="stable").argsort()

        order = task.shared.get("popularity", popularity).astype(np.float32)
        counts = train.user_counts, train.item_counts
        latest = int(train.require_times("The scorer").max()) if scorer.needs_times else None
        fallback = _fallback_to_mix(task) if _mixes(scorer) else fallback_for(task)
        features = task.user_features, task.item_features
        return cls(
            scorer, fallback, train.scale, *counts, order, train.undirected, latest, *features
        )

    @cached_property
    def _scorer(self) -> Scorer | BothWays:
        if self.undirected:
            return BothWays(self.scorer, self.item_counts > 0, self.latest_time)
        return self.scorer

    @cached_property
    def _fallback(self) -> Scorer | BothWays:
        return BothWays(self.fallback, self.item_counts > 0) if self.undirected else self.fallback

    def _oriented(self, users: Indices, items: Indices) -> tuple[Indices, Indices]:
        return oriented(users, items, len(self.item_counts)) if self.undirected else (users, items)

    @cached_property
    def _known_users(self) -> Flags:
        return _known(self.user_counts, self.user_features)

    @cached_property
    def _known_items(self) -> Flags:
        return _known(self.item_counts, self.item_features)

    @cached_property
    def _warm(self) -> tuple[Flags, Flags]:
        return _known(self.user_counts), _known(self.item_counts)

    @cached_property
    def _unlisted(self) -> Floats:
        return np.where(self._known_items[:-1], np.float32(0), np.float32(-np.inf))

    def is_unknown_user(self, users: Indices) -> Flags:
        """Return whether each of `users` has neither training ratings nor features."""
        return ~self._known_users[users]

    def is_unknown_item(self, items: Indices) -> Flags:
        """Return whether each of `items` has neither training ratings nor features."""
        return ~self._known_items[items]

    def _mark_cold(self, users: Indices, items: Indices) -> tuple[Indices, Indices]:
        return (
            np.where(self._known_users[users], users, np.int32(UNKNOWN)),
            np.where(self._known_items[items], items, np.int32(UNKNOWN)),
        )

    def predict(
        self, users: Indices, items: Indices, times: Times | None = None, threads: int = 1
    ) -> tuple[Floats, Flags]:
        """Return a rating within the scale for each pair, and whether the pair is cold."""
        users, items = self._oriented(users, items)
        predictions = self._unmixed(users, items, times, threads)
        mixed, shares = self._baseline_shares(users, items)
        if len(mixed):
            predictions[mixed] = self._mix(users[mixed], items[mixed], predictions[mixed], shares)
        warm_users, warm_items = self._warm
        return predictions, ~(warm_users[users] & warm_items[items])

    def _baseline_shares(self, users: Indices, items: Indices) -> tuple[Array, Floats]:
        """The positions of the pairs that have a share of the fallback, and those shares."""
        shares = None
        if _mixes(self.scorer):
            shares = self.scorer.baseline_shares(*self._mark_cold(users, items))
        if shares is None:
            return np.zeros(0, np.int64), np.zeros(0, np.float32)
        shares = np.asarray(shares, np.float32)
        if shares.shape != users.shape or not np.all((shares >= 0) & (shares <= 1)):
            raise TypeError(f"baseline_shares must give {len(users)} numbers from 0 to 1")
        mixed = np.flatnonzero(shares)
        return mixed, shares[mixed]

    def _mix(self, users: Indices, items: Indices, own: Floats, shares: Floats) -> Floats:
        """The scorer's `own` predictions, moved by `shares` of the way to the fallback's."""
        baseline = self._fallback.predict(*self._mark_cold(users, items), None)
        return self._clip(own + shares * (self._clip(baseline, len(own)) - own), len(own))

    def _unmixed(self, users: Indices, items: Indices, times: Times | None, threads: int) -> Floats:
        known = self._known_users[users] & self._known_items[items]
        if known.all():
            return self._clip(self._predict_known(users, items, times, threads), len(users))
        predictions, cold = np.empty(len(users), np.float32), ~known
        if known.any():
            own = self._predict_known(users[known], items[known], _at(times, known), threads)
            predictions[known] = self._clip(own, int(np.count_nonzero(known)))
        pairs = (*self._mark_cold(users[cold], items[cold]), _at(times, cold))
        estimates = self._scorer.predict_cold(*pairs)
        estimates = self._fallback.predict(*pairs) if estimates is None else estimates
        predictions[cold] = self._clip(estimates, len(pairs[0]))
        return predictions

    def _predict_known(
        self, users: Indices, items: Indices, times: Times | None, threads: int
    ) -> Floats:
        threads = min(threads, len(users) // _PAIRS_PER_THREAD)
        if threads < 2 or not self.scorer.is_costly:
            return self._scorer.predict(users, items, times)
        predictions, owners = np.empty(len(users), np.float32), users % threads

        def predict_share(thread: int) -> None:
            own = np.flatnonzero(owners == thread)
            predictions[own] = self._scorer.predict(users[own], items[own], _at(times, own))

        parallel_map(predict_share, range(threads), threads)
        return predictions

    def interval(
        self, users: Indices, items: Indices, times: Times | None, level: float
    ) -> tuple[Floats, Floats]:
        """Return bounds within the scale that hold each pair's rating with probability `level`."""
        users, items = self._oriented(users, items)
        low, high = self._scorer.interval(*self._mark_cold(users, items), times, level)
        bounds = self._clip(low, len(users)), self._clip(high, len(users))
        mixed, shares = self._baseline_shares(users, items)
        if len(mixed):
            users, items = users[mixed], items[mixed]
            own = self._unmixed(users, items, _at(times, mixed), threads=1)
            low, high = np.asarray(low)[mixed], np.asarray(high)[mixed]
            # Clipping has moved a prediction beyond the scale, so its bounds follow that move too.
            middle = (low + high) / 2
            start = np.clip(own + (middle - self._clip(middle, len(mixed))), low, high)
            predictions = self._mix(users, items, own, shares)
            for bound, unmixed in zip(bounds, (low, high), strict=True):
                bound[mixed] = self._clip(predictions + (unmixed - start), len(mixed))
        return bounds

    def _clip(self, values: Array, count: int) -> Floats:
        values = np.asarray(values, np.float32)
        if values.shape != (count,):
            raise TypeError(
                f"predict must give {count} ratings, not an array of shape {values.shape}"
            )
        if not np.isfinite(values).all():  # clipping would turn an infinity into a valid rating
            raise DivergedError("Diverged: some predictions are not finite.")
        return values.clip(np.float32(self.scale[0]), np.float32(self.scale[1]))

    @property
    def ranks_by_rating(self) -> bool:
        """Whether the scorer's own order is that of its predicted ratings."""
        kind = type(self.scorer)
        # A subclass that predicts in its own way still inherits the order of the plain factors.
        plain = [(base.ranking_scores, base.predict) for base in (Factors, Biases)]
        is_plain = (kind.ranking_scores, kind.predict) in plain
        return is_plain or kind.ranking_scores is Scorer.ranking_scores

    def top_items(
        self, users: Indices, top: int, rated: Rated, threads: int = 1, rules: ListRules = NO_RULES
    ) -> Iterator[tuple[Indices, Indices]]:
        """Yield batches of `users` with their `top` items, best first: none `rated` or unknown."""
        from hdi_bench.kernels.top_k import SHORT_LIST

        n_items = len(self.item_counts)
        top = min(top, n_items)
        if not len(users):
            yield users, np.zeros((0, top), np.int32)
        offsets = self._unlisted
        if rules.allowed is not None:
            offsets = np.where(rules.allowed, offsets, np.float32(-np.inf))
        # Scores that are written once and read once need not stay in the cache.
        is_one_pass = type(self.scorer) is Factors and top <= SHORT_LIST and not rules.candidates
        block = max(16, _SCORES_PER_BLOCK * (8 if is_one_pass else 1) // n_items // 4 * 4)

        def rank(start: int) -> Indices:
            lists = slice(start, start + block)
            return self._rank(users[lists], top, rated, offsets, rules.of_lists(lists))

        at_once = block * max(1, min(_LISTED_AT_ONCE // (top * block), 256))
        for start in range(0, len(users), at_once):
            run = users[start : start + at_once]
            if len(run) <= block:
                yield run, rank(start)
            else:
                blocks = range(start, start + len(run), block)
                yield run, np.vstack(parallel_map(rank, blocks, threads))

    def _rank(
        self, users: Indices, top: int, rated: Rated, offsets: Floats, rules: ListRules
    ) -> Indices:
        from hdi_bench.kernels.top_k import best_items

        known, n_items = self._known_users[users], len(self.item_counts)
        if rules.by_rating and not (known.all() and self.ranks_by_rating):
            scores = self._rating_scores(users, offsets == 0, rules.candidates)
        elif known.all():
            scores = self._ranking_scores(users, n_items)
            offsets = offsets if rules.bonus is None else offsets + rules.bonus
        else:
            scores = np.tile(self.popularity, (len(users), 1))
            if known.any():
                own = self._known_scores(users[known])
                if rules.bonus is not None:
                    own = np.where(own < np.float32(rules.floor), own, own + rules.bonus)
                scores[known] = own
        sets = rules.excluded, rules.candidates
        return best_items(scores, top, offsets, users, rated, *sets, rules.floor)

    def _known_scores(self, users: Indices) -> Floats:
        """The ranking scores without their padding."""
        n_items = len(self.item_counts)
        return np.asarray(self._ranking_scores(users, n_items)[: len(users), :n_items], np.float32)

    def _rating_scores(self, users: Indices, allowed: Flags, candidates: ItemSets | None) -> Floats:
        """Scores in the order of the predicted ratings. Only listable items are predicted."""
        scores = np.zeros((len(users), len(allowed)), np.float32)
        as_ranked = self._known_users[users] & self.ranks_by_rating
        if as_ranked.any():
            scores[as_ranked] = self._known_scores(users[as_ranked])
        if candidates is not None:
            allowed = allowed & candidates.union(len(allowed))
        items = np.flatnonzero(allowed).astype(np.int32)
        for row in np.flatnonzero(~as_ranked):
            scores[row, items] = self._unclipped(np.full(len(items), users[row], np.int32), items)
            if self.undirected:
                scores[row, items[items == users[row]]] = -np.inf
        return scores

    def _unclipped(self, users: Indices, items: Indices) -> Floats:
        """Predictions, of which those at the top of the scale are told apart by their excess."""
        times = None if self.latest_time is None else np.full(len(users), self.latest_time)
        predictions, _ = self.predict(users, items, times)
        tied = (predictions >= np.float32(self.scale[1])) & self._known_users[users]
        if tied.any():
            own = self._scorer.predict(*self._oriented(users[tied], items[tied]), _at(times, tied))
            predictions[tied] = np.maximum(predictions[tied], own)
        return predictions

    def _ranking_scores(self, users: Indices, n_items: int) -> Floats:
        ranks_itself = self.undirected or type(self.scorer).ranking_scores != Scorer.ranking_scores
        if self.latest_time is None or ranks_itself:
            return self._scorer.ranking_scores(users, n_items)
        return predict_all_items(self._scorer.predict, users, n_items, self.latest_time)


def _known(counts: Offsets, features: FeatureTable | None = None) -> Flags:
    """Whether each index has ratings or `features`. The last entry stands for UNKNOWN."""
    known = np.append(counts > 0, False)
    if features is not None:  # users that were folded in lie beyond its end
        known[: len(features.described)] |= features.described
    return known


def _mixes(scorer: Scorer) -> bool:
    return type(scorer).baseline_shares is not Scorer.baseline_shares


def _fallback_to_mix(task: Task) -> Biases:
    """A flood would move the baseline's mean, and so every prediction with a share of it."""
    thinned = without_floods(task.train)
    if thinned is task.train:
        return fallback_for(task)
    return Bias.parse({}).solve(tails_for(task).winsorize(thinned))


def _at(times: Times | None, rows: Array) -> Times | None:
    return None if times is None else times[rows]
