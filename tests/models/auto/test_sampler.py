"""Each step of the sampler against a posterior that is known without it."""

import numpy as np
import pytest

from hdi_bench.data.synthetic import synthesize
from hdi_bench.errors import InputError
from hdi_bench.kernels.gibbs.draw import Tables, draw_rows
from hdi_bench.kernels.gibbs.groups import grouped
from hdi_bench.kernels.row_layout import Side
from hdi_bench.models.auto.implicit_svd import Features, ImplicitSvd
from hdi_bench.models.auto.priors import LearnedPrior
from hdi_bench.models.solver_input import RowRatings
from hdi_bench.models.task import Task

CHAINS = 40_000


@pytest.mark.parametrize("overrelaxation", [0.0, 0.5])
def test_gibbs_sampling_matches_a_posterior_found_by_quadrature(overrelaxation):
    """One rating, 2 = b_u + b_i + p q + noise, in many independent chains at once."""
    rating, noise, centre, variance = 2.0, 0.25, (0.0, 0.5), (0.3, 1.0)
    p, q = np.meshgrid(*[np.linspace(-6, 7, 801)] * 2)
    # Given p and q, the sum of the biases is normal, so it integrates out.
    spread = noise + 2 * variance[0]
    density = np.exp(-((p - 0.5) ** 2 + (q - 0.5) ** 2 + (rating - p * q) ** 2 / spread) / 2)
    bias = variance[0] / spread * (rating - p * q)
    bias_squared = bias**2 + variance[0] * (1 - variance[0] / spread)
    expected = [np.average(x, weights=density) for x in (p, p * p, p * q, bias, bias_squared)]

    random, pairs = np.random.default_rng(0), np.arange(CHAINS, dtype=np.int32)
    tables = [Tables.of(CHAINS, 8, side) for side in Side]
    groups = grouped(pairs, pairs, np.full(CHAINS, rating, np.float32), CHAINS, CHAINS)
    sides = list(zip(tables, groups, strict=True))
    precisions = np.float32([1 / variance[0]] * 2 + [1 / variance[1]] + [1e12] * 5)
    for table in tables:
        table.centres[2] = centre[1]
    for side in list(Side) * 60:
        tables[side].sums[:] = 0
        draw_rows(sides[side], sides[side.other], precisions, 1 / noise, overrelaxation, random)

    (bias, _, p), q = tables[0].sample[:3, :CHAINS], tables[1].sample[2, :CHAINS]
    assert [x.mean() for x in (p, p * p, p * q, bias, bias**2)] == pytest.approx(expected, abs=0.03)
    means = tables[0].sums[2, :CHAINS]
    assert means.mean() == pytest.approx(expected[0], abs=0.03)
    assert means.var() < p.var()


@pytest.mark.parametrize("width", [8, 24, 48])
@pytest.mark.parametrize("shape", [(3, 900, 2000), (700, 40, 9000), (50, 60, 70)])
def test_a_sweep_is_gauss_seidel_on_each_rows_normal_equations(width, shape):
    """Without noise, on long rows, short ones and empty ones, with weights on both sides."""
    random, ratings = np.random.default_rng(0), synthesize(*shape)
    ends, counts = (ratings.users, ratings.items), (shape[0] + 2, shape[1] + 1)
    tables = [Tables.of(counts[side], width, side) for side in Side]
    for table in tables:
        table.sample[2:] = random.normal(0, 0.2, table.sample[2:].shape)
        table.centres[:] = random.normal(0, 0.2, table.centres.shape)
        table.roots[:], table.strengths[:] = random.uniform(0.5, 2, (2, *table.roots.shape))
    rows = [table.sample.T.astype(float) for table in tables]
    roots, precisions = [t.roots[0] for t in tables], random.uniform(5, 50, width).astype("f")
    targets = ratings.values - 3

    def residuals():
        return targets - np.einsum("ij,ij->i", rows[0][ends[0]], rows[1][ends[1]])

    groups = grouped(*ends, np.float32(residuals() * roots[0][ends[0]]), *counts)
    sides = list(zip(tables, groups, strict=True))
    for side in Side:
        squares = draw_rows(sides[side], sides[side.other], precisions, 2.0, 0.0, None, threads=2)
        own, size = rows[side], len(rows[side])
        weights = roots[side.other][ends[side.other]] ** 2
        for lane in np.delete(np.arange(width), side.other):
            factors, scale = rows[side.other][ends[side.other], lane], 2 * roots[side] ** 2
            prior = precisions[lane] * tables[side].strengths[0]
            pull = scale * np.bincount(ends[side], weights * factors * residuals(), size)
            curvature = scale * np.bincount(ends[side], weights * factors**2, size)
            gap = tables[side].centres[lane] - own[:, lane]
            own[:, lane] += (pull + prior * gap) / (curvature + prior)
        found = tables[side].sample.T[: counts[side]]
        assert found == pytest.approx(own[: counts[side]], abs=0.01)
        expected = np.bincount(ends[side], weights * residuals() ** 2, counts[side])
        assert squares == pytest.approx(expected, rel=0.02, abs=0.01)


def test_the_prior_is_drawn_from_its_conjugate_posterior():
    random = np.random.default_rng(0)
    features = Features(random.integers(1, 30, 25), random.standard_normal((25, 2), np.float32))
    rows = random.standard_normal((25, 4), np.float32) + features.table[:, -1:]
    prior, centres = LearnedPrior(features, Side.ITEM, 4, random, 1), np.zeros_like(rows)
    prior.draw_strengths(rows, centres)
    penalties, draws = np.full(5, 5.0), []
    for _ in range(3000):
        prior.penalties = penalties.copy()
        prior.draw(rows, centres)
        draws.append((prior.precisions[1:], prior.coefficients[:, 1:]))  # lane 0 is the constant
    precisions, coefficients = map(np.array, zip(*draws, strict=True))
    assert centres == pytest.approx(features.table @ prior.coefficients, abs=1e-5)

    design, strengths = features.table.astype(float), np.diag(prior.strengths)
    inverse = np.linalg.inv(design.T @ strengths @ design + np.diag(penalties))
    best = inverse @ design.T @ strengths @ rows[:, 1:]
    gaps = rows[:, 1:] - design @ best
    scatter = prior.scatter[1:] + (gaps.T @ strengths @ gaps + 5 * best.T @ best).diagonal()
    degrees = prior.degrees + 25
    assert precisions.mean(axis=0) == pytest.approx(degrees / scatter, rel=0.02)
    variances = np.outer(inverse.diagonal(), scatter / (degrees - 2))
    assert coefficients.mean(axis=0) == pytest.approx(best, abs=0.02)
    assert coefficients.var(axis=0) == pytest.approx(variances, rel=0.12)


def svd_of(ratings, count):
    by_user = RowRatings(ratings.user_starts, ratings.items, ratings.values)
    return ImplicitSvd.of(by_user, by_user.transposed(ratings.n_items), count, Task(ratings))


def test_components_are_the_singular_vectors_of_who_rated_what():
    ratings = synthesize(80, 30, 900)
    svd = svd_of(ratings, 30)
    rated = np.zeros((80, 30))
    rated[ratings.users, ratings.items] = 1
    by_root = rated / np.sqrt(ratings.user_counts)[:, None]
    singular = np.linalg.svd(by_root * ratings.item_counts**-0.25, compute_uv=False)
    assert svd.eigenvalues[:10] == pytest.approx(singular[:10] ** 2, rel=1e-3)
    assert svd.users == pytest.approx(by_root @ svd.loadings, abs=1e-4)


def test_a_new_item_has_the_prior_of_an_item_with_that_one_rating():
    ratings = synthesize(20, 200, 400)
    svd = svd_of(ratings, 8)
    features = Features(ratings.item_counts, svd.items)
    coefficients = np.random.default_rng(0).normal(size=(11, 3))
    centres = svd.new_item_centres(ratings.user_counts, features.for_raw_features(coefficients))
    alone = ratings.select(ratings.item_counts[ratings.items] == 1)
    assert len(alone)
    expected = features.table[alone.items] @ coefficients
    assert centres[alone.users] == pytest.approx(expected, abs=1e-3)


def test_more_entries_than_positions_can_name_are_refused(monkeypatch):
    monkeypatch.setattr("hdi_bench.kernels.gibbs.groups._MAX_ENTRIES", 100)
    rows = np.arange(99, dtype=np.int32)  # with their padding, they need 112 entries
    with pytest.raises(InputError, match="99 ratings are too many"):
        grouped(rows, rows, np.zeros(99, np.float32), 99, 99)
