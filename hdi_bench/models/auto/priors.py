"""The prior of one side's rows, itself drawn from its posterior given those rows.

    lane of a row ~ Normal(features @ coefficients, inverse of row's strength * lane's precision)

A coefficient is normal with the precision `its feature's penalty * its lane's precision`.
Penalties, precisions and strengths are gamma. Strengths make the rows' prior a Student's t.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from hdi_bench.arrays import Floats
from hdi_bench.kernels.row_layout import BIAS_LANES, Side
from hdi_bench.models.auto.implicit_svd import Features
from hdi_bench.models.auto.tall_products import cross_product, product

FACTOR_SPREAD = 0.17
"""Where factors start, and where their prior holds them. Smaller ones tend to collapse."""
_BIAS_VARIANCE = 0.1
_START_PENALTY = 100.0
_CONSTANT_PENALTY = 5.0
_DEGREES = (4, 64)
_ROWS_PER_DEGREE = 16  # a firmer prior would keep few rows from showing even a clear pattern
_TAIL_DEGREES = 12
_PENALTY_RATE = 1e-3


class LearnedPrior:
    """The current sample of the prior of one side's rows, which have `width` lanes."""

    def __init__(
        self, features: Features, side: Side, width: int, random: np.random.Generator, threads: int
    ) -> None:
        self.features, self.side, self.random, self.threads = features, side, random, threads
        variances = np.repeat([_BIAS_VARIANCE, FACTOR_SPREAD**2], [BIAS_LANES, width - BIAS_LANES])
        self.degrees = float(np.clip(len(features.table) / _ROWS_PER_DEGREE, *_DEGREES))
        self.scatter = variances * self.degrees
        self.penalties = np.full(features.table.shape[1], _START_PENALTY)
        self.coefficients = np.zeros((len(self.penalties), width))
        self.precisions = (0.5 / variances).astype(np.float32)
        self.gram = cross_product(features.table, features.table, threads)
        self.strengths = np.ones(len(features.table), np.float32)

    def draw_strengths(self, rows: Floats, centres: Floats) -> None:
        """Draw each row's strength, given how far it lies from its prior mean."""
        squares = np.square(rows - centres)
        squares[:, self.side.other] = 0
        shape = (_TAIL_DEGREES + rows.shape[1] - 1) / 2
        draws = self.random.standard_gamma(shape, len(rows), np.float32)
        self.strengths = 2 * draws / (_TAIL_DEGREES + squares @ self.precisions)
        weighted = self.features.table * np.sqrt(self.strengths)[:, None]
        self.gram = cross_product(weighted, weighted, self.threads)

    def draw(self, rows: Floats, centres: Floats) -> None:
        """Given `rows`, draw the marginal precisions, then the coefficients and penalties.

        `centres` receives each row's new prior mean.
        """
        table, groups, random = self.features.table, self.features.groups, self.random
        self.penalties[0] = _CONSTANT_PENALTY
        # The floor outweighs the Gram matrix's rounding errors.
        system = self.gram + np.diag(np.maximum(self.penalties, 1e-5 * self.gram.diagonal()))
        root = cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)
        weighted = rows * self.strengths[:, None]
        moments = cross_product(table, weighted, self.threads)
        explained = solve_triangular(root, moments, lower=True, check_finite=False)
        unexplained = np.einsum("ij,ij->j", weighted, rows) - np.square(explained).sum(axis=0)
        gammas = random.standard_gamma((self.degrees + len(table)) / 2, len(unexplained))
        precisions = 2 * gammas / (self.scatter + unexplained.clip(0))
        explained += random.standard_normal(explained.shape) / np.sqrt(precisions)
        coefficients = solve_triangular(root, explained, "T", lower=True, check_finite=False)
        coefficients[:, self.side.other] = 0  # this lane is constant

        sizes = np.bincount(groups, np.square(coefficients) @ precisions)
        shapes = 1 + np.bincount(groups) * (len(precisions) - 1) / 2
        self.penalties = (random.standard_gamma(shapes) / (_PENALTY_RATE + sizes / 2))[groups]
        self.precisions, self.coefficients = precisions.astype(np.float32), coefficients
        product(table, coefficients, self.threads, out=centres)
