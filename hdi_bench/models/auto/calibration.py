"""The correction's weights and the intervals' widths, from ratings that the chain has not seen."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from hdi_bench.arrays import Array, Floats, Indices, Times
from hdi_bench.models.auto.correction import DEVIATIONS
from hdi_bench.models.auto.refinement import N_CONTEXTS, Refined
from hdi_bench.models.auto.tall_products import cross_product

# The prior mean and deviation of each term's weight.
_CUBIC = [(0, 0.01), (0, 0.03), (0, 0.05), (0, 0.05)]
_SIMILAR_ITEMS = [(0, 0.3), (0.1, 0.3), (0.3, 0.2), (0, 0.03)]
_NEARBY_TIMES = [(0.15, 0.2)] * 4
_FURTHER = [(0.2, 0.2), (0.4, 0.5), (0, 0.03), (0, 0.02)]
_SMALL_SET = 300
_SET_FOR_GATES = 30_000  # with so many pairs, a weight may vary by its own prior deviation
_WIDEST_GATES = 3
_POOLED_LEVELS = (np.arange(100) + 0.5) / 100


def calibrate(
    scorer: Refined, users: Indices, items: Indices, times: Times | None, targets: Floats
) -> Refined:
    """Return `scorer` with the weights and the half-widths that suit these held-out pairs."""
    plain, terms = scorer.terms(users, items, times)
    scorer = replace(scorer, context_ranges=_ranges(scorer.raw_contexts(users, items, plain)))
    gated = terms[:, :, None] * scorer.contexts(users, items, plain)[:, None, :]
    columns = np.hstack([terms, gated.reshape(len(terms), scorer.n_terms * N_CONTEXTS)])
    centre, spread = _prior(scorer.needs_times, len(targets))
    errors = targets - plain - columns @ centre.astype(np.float32)
    variance = (errors @ errors + 1) / (len(errors) + 1)
    system = cross_product(columns, columns, threads=1) + np.diag(variance / spread**2)
    weights = (centre + np.linalg.solve(system, errors @ columns)).astype(np.float32)
    blend, gates = np.split(weights, [scorer.n_terms])
    sizes = np.abs(targets - plain - columns @ weights) / scorer.deviations(users, items)
    gates = gates.reshape(scorer.n_terms, N_CONTEXTS)
    return replace(scorer, blend=blend, gates=gates, half_widths=_half_widths(sizes, scorer))


def no_wider_than(calibrated: Refined, final: Refined, users: Indices, items: Indices) -> Refined:
    """Return `final`, with intervals on these pairs that are on average no wider than they were.

    The longer a chain runs, the further its rows drift in ways that change no prediction. That
    raises their variance, but not the errors.
    """
    before, after = (scorer.deviations(users, items).sum() for scorer in (calibrated, final))
    if after <= before:
        return final
    return replace(final, half_widths=final.half_widths * (before / after))


def _ranges(contexts: Floats) -> Floats:
    """A weight is never extrapolated to contexts that the calibration set hardly has."""
    if not len(contexts):
        return np.zeros((3, N_CONTEXTS), np.float32)
    low, high = np.quantile(contexts, [0.01, 0.99], axis=0)
    return np.array([low, contexts.clip(low, high).mean(axis=0), high], np.float32)


def _prior(use_time: bool, count: int) -> tuple[Array, Array]:
    """The mean and the deviation of the blend's weights, and then of the gates."""
    terms = [*_CUBIC, *_SIMILAR_ITEMS, *(_NEARBY_TIMES if use_time else []), *_FURTHER]
    # Where the calibration set is too small to outweigh the prior, the terms are mostly noise too.
    centre, spread = np.array(terms).T * (count + 1) / (count + _SMALL_SET)
    of_gates = np.repeat(spread, N_CONTEXTS) * min((count + 1) / _SET_FOR_GATES, _WIDEST_GATES)
    return np.append(centre, np.zeros_like(of_gates)), np.append(spread, of_gates)


def _half_widths(sizes: Array, scorer: Refined) -> Floats:
    """A handful of errors must not set the widths, so the training residuals' shape is added."""
    residuals = np.abs(scorer.residuals[:: 1 + len(scorer.residuals) // 10_000])
    residuals /= np.sqrt(np.mean(np.square(residuals))) or 1
    sizes = np.append(sizes, np.quantile(residuals, _POOLED_LEVELS))
    half_widths = np.quantile(sizes, 2 * ndtr(DEVIATIONS) - 1)
    # Levels too high for these errors to show continue as a normal distribution would.
    seen = -ndtri(0.5 / len(sizes))
    return np.asarray(half_widths + np.maximum(DEVIATIONS - seen, 0), np.float32)
