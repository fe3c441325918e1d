"""The first stage of `auto` on interactions: a regression, neighbours and an SVD of the items."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array

from hdi_bench.arrays import Array, Floats, Indices, Offsets
from hdi_bench.data.ratings import Ratings
from hdi_bench.kernels.candidates import find_neighbours
from hdi_bench.models.ranking.ease import gram_matrix, regress_items
from hdi_bench.models.ranking.history import weight_matrix
from hdi_bench.models.ranking.two_stage import (
    ITEM_DAMPING,
    TRAITS,
    TwoStage,
    csr_arrays,
    directions_of,
)
from hdi_bench.models.task import Task

EMBEDDED_ITEMS = 2**15
_RIDGE, _DROPOUT_RIDGE = 100, 1.5  # the second is multiplied by the item's squared norm
_NEIGHBOURS, _NEIGHBOURS_PER_USER = 100, 10
_COMPONENTS, _POWER_STEPS = 128, 3
_NEGLIGIBLE = 1e-6  # of the largest eigenvalue: float32 resolves nothing below
_BLOCK = 1024
_UNLEARNED = np.zeros(0, np.float32)


def fit_item_models(train: Ratings, most_regressed: int, task: Task) -> TwoStage:
    """Return the scorer of `train` with an empty network.

    The regression, whose memory is quadratic, covers only the `most_regressed` popular items.
    """
    order = np.argsort(-train.item_counts, kind="stable").astype(np.int32)
    counts = np.maximum(train.item_counts[order], 1).astype(np.float32)
    n_warm = int(np.count_nonzero(train.item_counts))
    matrix = weight_matrix(train)[:, order].sorted_indices()
    unit = float(matrix.data.mean(dtype=np.float64))
    matrix.data /= unit

    # An active user's pairs of items say less, so they weigh 1 / sqrt(the user's count).
    activity = np.maximum(train.user_counts, 1)
    damped = _scaled(matrix, activity**-0.25 * np.sqrt(len(train) / np.sqrt(activity).sum()))
    squared_norms = np.maximum(damped.power(2).sum(axis=0), 1e-6).astype(np.float32)
    head = min(most_regressed, n_warm)
    ridge = _RIDGE + _DROPOUT_RIDGE * squared_norms[:head]
    weights, precisions = regress_items(gram_matrix(damped[:, :head]), ridge)
    task.log_pass()
    norms = np.sqrt(squared_norms)
    starts, neighbours, cosines = _neighbours(damped, norms, train.item_counts[order])
    task.log_pass()
    embedded = _scaled(matrix, activity**-0.5)[:, : min(EMBEDDED_ITEMS, n_warm)]
    embedded.data *= counts[embedded.indices] ** -ITEM_DAMPING
    loadings, eigenvalues = _leading_components(embedded, task)

    traits = np.zeros((train.n_items, TRAITS), np.float32)
    traits[:, 0] = 1 / (np.bincount(neighbours, cosines**4, train.n_items) + 1e-9)
    traits[:, 1] = np.bincount(matrix.indices, np.log(activity)[train.users], len(counts)) / counts
    traits[:head, 2] = precisions * (squared_norms[:head] + ridge) - 1
    traits[:head, 3] = np.einsum("ji,ji->i", weights, weights) ** 0.25
    shares = counts[:head] / np.float32(train.n_users)
    traits[:, 4:] = np.log(_crowding(directions_of(loadings, eigenvalues), shares, len(counts)))
    return TwoStage(
        history_starts=train.user_starts,
        history_items=train.items,
        history_counts=train.values,
        weight_unit=unit,
        order=order,
        item_counts=counts,
        item_norms=norms,
        item_weights=weights,
        precisions=precisions,
        neighbour_starts=starts,
        neighbour_items=neighbours,
        neighbour_cosines=cosines,
        loadings=loadings,
        eigenvalues=eigenvalues,
        item_traits=traits,
        hidden_weights=_UNLEARNED,
        output_weights=_UNLEARNED,
        direct_weights=_UNLEARNED,
    )


def _scaled(matrix: csr_array, by_row: Array) -> csr_array:
    data = matrix.data * np.repeat(by_row.astype(np.float32), np.diff(matrix.indptr))
    return csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


def _neighbours(
    matrix: csr_array, norms: Floats, counts: Offsets
) -> tuple[Offsets, Indices, Floats]:
    """A rare item keeps few neighbours, so that memory follows the interactions."""
    starts = np.append(0, np.minimum(_NEIGHBOURS_PER_USER * counts, _NEIGHBOURS).cumsum())
    items, cosines = np.zeros(starts[-1], np.int32), np.zeros(starts[-1], np.float32)
    shared = matrix[:, : np.count_nonzero(counts > 1)]  # one user's item is nobody's neighbour
    find_neighbours(csr_arrays(matrix.T.tocsr()), csr_arrays(shared), norms, starts, items, cosines)
    found = csr_array((cosines, items, starts), (len(counts), len(counts)))
    found.eliminate_zeros()
    return csr_arrays(found)


def _leading_components(matrix: csr_array, task: Task) -> tuple[Floats, Floats]:
    """The right singular vectors and the squared singular values, by subspace iteration."""

    def principal_axes(columns: Floats) -> tuple[Floats, Floats]:
        values, axes = eigh((columns.T @ columns).astype(np.float64))
        kept = np.flatnonzero(values > _NEGLIGIBLE * values[-1])[::-1]
        return axes[:, kept].astype(np.float32), values[kept].astype(np.float32)

    def orthonormal(columns: Floats) -> Floats:
        axes, values = principal_axes(columns)
        return np.asarray(columns @ (axes / np.sqrt(values)))

    basis = task.random("patterns").standard_normal((matrix.shape[1], _COMPONENTS), np.float32)
    for _ in range(_POWER_STEPS):
        basis = matrix.T @ orthonormal(matrix @ basis)
        task.log_pass()
    basis = orthonormal(basis)
    axes, eigenvalues = principal_axes(matrix @ basis)
    return basis @ axes, eigenvalues


def _crowding(directions: Floats, shares: Floats, n_items: int) -> Floats:
    """What the sums of an item's cosines to the powers 4 and 16 are for the average user."""
    sums = np.full((n_items, 2), 1e-3, np.float32)
    for start in range(0, len(directions), _BLOCK):
        powers = directions[start : start + _BLOCK] @ directions[: len(shares)].T
        np.maximum(powers, 0.01, out=powers)
        np.fill_diagonal(powers[:, start:], 0)
        for column in range(2):
            np.square(np.square(powers, out=powers), out=powers)
            sums[start : start + len(powers), column] += powers @ shares
    return sums
