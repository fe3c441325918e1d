import numpy as np

import hdi_bench as hb
from hdi_bench.data.synthetic import synthesize
from hdi_bench.models.gradient.spectrum import limit_spectrum, spectrum


def weighted_matrix(factors, ratings):
    """The dense products of the centred rows, each scaled by the root of its share of ratings."""
    sides = (factors.user_factors, ratings.user_counts), (factors.item_factors, ratings.item_counts)
    users, items = (
        (rows - np.average(rows, axis=0, weights=n)) * np.sqrt(n / n.sum())[:, None]
        for rows, n in sides
    )
    return users @ items.T


def test_limiting_the_spectrum_is_clipping_the_dense_svd():
    ratings, random = synthesize(1100, 30, 6000, seed=0), np.random.default_rng(0)
    factors = hb.Factors(*(random.normal(1, 1, (n, 4)).astype(np.float32) for n in (1100, 30)))
    left, values, right = np.linalg.svd(weighted_matrix(factors, ratings))
    np.testing.assert_allclose(spectrum(factors, ratings), values[:4], rtol=1e-4)
    limits = values[:4] * [2, 0.9, 1, 0.1]
    limit_spectrum(factors, ratings, limits)
    expected = (left[:, :4] * np.minimum(values[:4], limits)) @ right[:4]
    np.testing.assert_allclose(weighted_matrix(factors, ratings), expected, atol=1e-5)
