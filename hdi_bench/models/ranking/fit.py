"""How `auto` learns from interactions. docs/interactions.md describes the method."""

import math
from dataclasses import replace

import numpy as np

from hdi_bench.arrays import UNKNOWN, Flags, Floats
from hdi_bench.data.ratings import Ratings
from hdi_bench.evaluation.edges import observations
from hdi_bench.machine import one_blas_thread
from hdi_bench.models.ranking.item_models import EMBEDDED_ITEMS, fit_item_models
from hdi_bench.models.ranking.network import learn_network
from hdi_bench.models.ranking.two_stage import CANDIDATES, FEATURES, TwoStage
from hdi_bench.models.task import Task
from hdi_bench.threads import parallel_map

_PARTS = 7
_FOLDS, _LISTS, _STEPS, _REGRESSED = 3, 20_000, 800, 3000  # at effort 1
_BLOCK = 256


def learn_ranking(task: Task, effort: float) -> TwoStage:
    """Return the item models of all training data, with a network learned on parts held out."""
    train, most_lists = task.train, _most_lists(effort)
    observed, rows = observations(train)
    parts = task.random("ranking parts").integers(_PARTS, size=len(observed), dtype=np.uint8)[rows]
    n_users = int(np.count_nonzero(train.user_counts > 1))
    folds = min(_most_folds(effort), math.ceil(most_lists / max(n_users, 1)))

    def examples(fold: int) -> list[tuple[Floats, Flags, Flags]]:
        shown, held = train.select(parts != fold), train.select(parts == fold)
        users = np.flatnonzero(shown.user_counts * held.user_counts)
        if not len(users):
            return []
        users = np.sort(task.random(f"lists {fold}").permutation(users)[: most_lists // folds])
        scorer = fit_item_models(shown, _most_regressed(effort), task)
        wanted, found = held.users.astype(np.int64) * train.n_items + held.items, []
        for block in np.array_split(users, len(users) // _BLOCK + 1):
            items, features = scorer.candidates(block.astype(np.int32))
            pairs, is_real = block[:, None] * train.n_items + items, items != UNKNOWN
            is_hit = is_real & (wanted.take(np.searchsorted(wanted, pairs), mode="clip") == pairs)
            useful = is_hit.any(axis=1)
            found.append((features[useful], is_real[useful], is_hit[useful]))
        task.log_pass()
        return found

    no_lists = np.zeros((0, CANDIDATES), np.bool_)
    blocks = [(np.zeros((0, CANDIDATES, FEATURES), np.float32), no_lists, no_lists)]
    with one_blas_thread():
        blocks += [b for fold in parallel_map(examples, range(folds), task.threads) for b in fold]
        features, is_real, is_hit = map(np.concatenate, zip(*blocks, strict=True))
        del blocks
        steps = round(_STEPS * effort**0.5)
        hidden, outputs, direct = learn_network(features, is_real, is_hit, steps, task.random())
        scorer = fit_item_models(train, _most_regressed(effort), task)
    return replace(scorer, hidden_weights=hidden, output_weights=outputs, direct_weights=direct)


def ranking_memory(ratings: Ratings, effort: float) -> int:
    """Return roughly the bytes that `learn_ranking` takes, with all its folds side by side."""
    folds = _most_folds(effort)
    lists = min(_most_lists(effort), folds * ratings.n_users)
    regression = 8 * min(_most_regressed(effort), ratings.n_items) ** 2
    svd = 2000 * (ratings.n_users + min(EMBEDDED_ITEMS, ratings.n_items))
    item_models = regression + svd + 100 * len(ratings) + 400 * ratings.n_items
    return folds * item_models + 8 * lists * CANDIDATES * FEATURES


def _most_regressed(effort: float) -> int:
    return round(_REGRESSED * math.cbrt(effort))  # the inverse takes cubic time


def _most_folds(effort: float) -> int:
    return min(_PARTS, math.ceil(_FOLDS * math.sqrt(effort)))


def _most_lists(effort: float) -> int:
    return round(_LISTS * math.sqrt(effort))
