"""The mean of a chain's samples, as one pair of tables.

Rotating both sides' factors alike changes no prediction, so a chain drifts through such rotations
and a plain mean of its factors would shrink. Before each round the chain is rotated back onto the
mean so far. What is averaged is each draw's conditional mean, which has less noise than the draw.
"""

from typing import NamedTuple

import numpy as np

from hdi_bench.arrays import Array, Floats
from hdi_bench.kernels.row_layout import BIAS_LANES, Side, as_rows
from hdi_bench.models.auto.chain import Chain, Rows
from hdi_bench.models.auto.mixing import newcomer_chance
from hdi_bench.models.auto.plan import ROUND
from hdi_bench.models.auto.tall_products import product

_RAREST = 50  # at least this many rows stand for an unknown one, so that their spread shows
_UNKNOWN_SPREAD = np.float32(0.8)  # at 1, intervals hold too many: a scale's ends cut off the tails


class Estimate(NamedTuple):
    """One side's posterior. The first entry stands for an id without ratings."""

    rows: Floats
    noise: Floats
    """The noise variance of a rating is the product of its user's and its item's."""
    variance: Floats
    """The posterior variance: what this row's uncertainty adds to a typical prediction."""


class _Sums:
    """Running sums of one side's samples and of their priors."""

    def __init__(self, own: Rows) -> None:
        own.sums[:] = 0
        self.own = own
        self.noise, self.variance = np.zeros_like(own.roots), np.zeros_like(own.roots)
        self.coefficients = np.zeros(own.prior.coefficients.shape)
        self.prior_variances = np.zeros(len(own.prior.precisions))

    def mean(self, rounds: int) -> Floats:
        """Return the mean of the rows after `rounds`."""
        rows = self.own.sums / np.float32(rounds * ROUND)
        rows[:, self.own.side.other] = 1
        return rows

    def end_round(self, rounds: int) -> Floats:
        """Add the last round's prior, and return how far the sample lies from the mean."""
        own = self.own
        self.coefficients += own.prior.coefficients
        self.prior_variances += 1 / own.prior.precisions
        gaps = own.sample - self.mean(rounds)
        # The product of both sides' uncertainties must count once, so each side has half of it.
        self.moments = own.moments(own.sample - gaps / 2)
        return gaps

    def variances(self, gaps: Floats) -> Floats:
        """Return what each of the other side's `gaps` adds to the square of a typical error."""
        weighted = product(gaps, self.moments, self.own.threads, np.empty_like(gaps))
        return np.asarray(np.einsum("ij,ij->i", weighted, gaps).clip(0))

    def prior(self, rounds: int) -> tuple[Floats, Floats]:
        """The coefficients of a row's raw features, and the precision around what they give."""
        lanes = np.delete(np.arange(len(self.prior_variances)), self.own.side.other)
        precision = np.diag(rounds / self.prior_variances[lanes]).astype(np.float32)
        coefficients = self.coefficients[:, lanes] / rounds
        return self.own.prior.features.for_raw_features(coefficients), precision

    def estimate(self, rounds: int, other: "_Sums", newcomers: float) -> Estimate:
        """Return the posterior after `rounds`, given the `other` side and a newcomer's chance."""
        rows, noise = self.mean(rounds), self.noise / (rounds * ROUND)
        variance, counts = self.variance / rounds, self.own.counts
        # An obscure id resembles those that were seen least.
        few = np.sort(counts)[:_RAREST][-1]
        rarity = np.maximum(counts, max(few, 1)) ** -3
        rarity /= rarity.sum()
        unseen = rarity @ rows
        unseen[self.own.side.other] = 1
        # A newcomer resembles the id of any rating. `baseline_mix` moves its predictions there.
        likeness = rarity + newcomers * (counts / counts.sum() - rarity)
        spreads = variance + other.variances(rows - likeness @ rows)
        return Estimate(
            as_rows(np.vstack([unseen, rows])),
            np.append(likeness @ noise, noise),
            np.append(_UNKNOWN_SPREAD * likeness @ spreads, variance),
        )


class Average:
    """Runs `chain`, and sums its samples from now on."""

    def __init__(self, chain: Chain) -> None:
        self.chain, self.rounds = chain, 0
        self.users, self.items = _Sums(chain.users), _Sums(chain.items)

    def add_round(self) -> None:
        """Rotate the chain onto the mean so far, and add `ROUND` more sweeps."""
        sides = self.chain.users, self.chain.items
        if self.rounds:  # the orthogonal Procrustes problem
            overlap = sides[0].moments(sides[0].sums) + sides[1].moments(sides[1].sums)
            left, _, right = np.linalg.svd(overlap[BIAS_LANES:, BIAS_LANES:])
            for rows in sides:
                rows.transform(left @ right)
        for _ in range(ROUND):
            self.chain.sweep()
            for sums in (self.users, self.items):
                sums.noise += np.float32(self.chain.precision**-0.5) / np.square(sums.own.roots)
        self.rounds += 1
        gaps = self.users.end_round(self.rounds), self.items.end_round(self.rounds)
        self.users.variance += self.items.variances(gaps[0])
        self.items.variance += self.users.variances(gaps[1])

    def predict(self, users: Array, items: Array) -> Floats:
        """Return the mean rows' prediction for each pair, in standard units."""
        sweeps = self.rounds * ROUND
        of_users, of_items = self.chain.users.sums[users], self.chain.items.sums[items]
        biases = of_users[:, Side.USER] + of_items[:, Side.ITEM]
        return np.asarray((biases + np.einsum("ij,ij->i", of_users, of_items) / sweeps) / sweeps)

    def lane_precisions(self) -> Floats:
        """Return the prior precision of each lane: a line for the users, and one for the items."""
        variances = [self.users.prior_variances, self.items.prior_variances]
        return np.asarray(self.rounds / np.array(variances), np.float32)

    def estimates(self) -> tuple[Estimate, Estimate]:
        """Return the users' posterior and the items'."""
        users, items, chance = self.users, self.items, newcomer_chance(self.chain.task)
        return users.estimate(self.rounds, items, chance), items.estimate(
            self.rounds, users, chance
        )
