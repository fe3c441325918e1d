"""The loops of `auto` on interactions: items' neighbours, users' candidates, and their evidence.

Items are numbered by falling popularity, so a table with fewer rows covers the most popular ones.
A sparse matrix is a tuple of its CSR starts, columns and values.
"""

from typing import Any

import numpy as np

from hdi_bench.arrays import UNKNOWN, Array, Floats, Indices, Offsets
from hdi_bench.kernels.jit.decorators import inline, kernel

EVIDENCE = 10
"""The numbers that the kernels give for each candidate."""
_NEIGHBOUR_SHARE = 0.3
_MOST_PER_USER = 500  # bounds the pairs that one very active user adds
_TINY = 1e-6


@inline
def _keep_best(scores: Floats, items: Indices, count: int, score: float, item: int) -> int:
    """Insert into a falling list of `count` entries, of fixed capacity. Return its new length."""
    if count == len(scores) and score <= scores[-1]:
        return count
    place = min(count, len(scores) - 1)
    while place and scores[place - 1] < score:
        scores[place], items[place] = scores[place - 1], items[place - 1]
        place -= 1
    scores[place], items[place] = score, item
    return min(count + 1, len(scores))


@kernel
def find_neighbours(
    by_item: Any, by_user: Any, norms: Floats, starts: Offsets, found: Indices, cosines: Floats
) -> None:
    """Fill each item's row with its nearest items, and their cosines. Spare places stay as given.

    Nearness is the cosine times the root of the neighbour's norm, which favours reliable ones.
    """
    sums, touched = np.zeros(len(norms), np.float32), np.empty(len(norms), np.int32)
    damping = 1 / np.sqrt(norms)
    for item in range(len(norms)):
        n_touched = 0
        for k in range(by_item[0][item], by_item[0][item + 1]):
            user, weight = by_item[1][k], by_item[2][k]
            first = by_user[0][user]
            for m in range(first, min(by_user[0][user + 1], first + _MOST_PER_USER)):
                other = by_user[1][m]
                before = sums[other]
                sums[other] = before + weight * by_user[2][m]
                if before == 0 and sums[other] > 0:
                    touched[n_touched] = other
                    n_touched += 1
        items = found[starts[item] : starts[item + 1]]
        scores, count = cosines[starts[item] : starts[item + 1]], 0
        for other in touched[:n_touched]:
            if other != item and len(items):
                count = _keep_best(scores, items, count, sums[other] * damping[other], other)
            sums[other] = 0
        for k in range(count):
            scores[k] *= damping[items[k]] / norms[item]


@kernel
def find_candidates(
    history: Any,
    weights: Floats,
    precisions: Floats,
    neighbours: Any,
    roots: Floats,
    popularity: Floats,
    order: Indices,
    candidates: Indices,
    evidence: Array,
    all_scores: Array,
) -> None:
    """Fill each user's best `candidates` by the first score, and their first seven `evidence`.

    That is the regression's score, its two-step score, largest weight and sum of squared weights;
    then the neighbours' score, largest cosine and sum of cosines to the fourth power. If
    `all_scores` has rows, they get each first score that is not `popularity`, at its `order`.
    """
    n_items, head = len(popularity), len(weights)
    regressed, near = np.empty(head, np.float32), np.zeros((n_items, 3), np.float32)
    listed, is_own = np.arange(n_items, dtype=np.int32), np.zeros(n_items, np.bool_)
    best = np.empty(candidates.shape[1], np.float32)
    for user in range(len(candidates)):
        own = history[1][history[0][user] : history[0][user + 1]]
        shares = history[2][history[0][user] : history[0][user + 1]]
        regressed[:], n_listed = 0, head
        for k, item in enumerate(own):
            is_own[item] = True
            if item < head:
                row, share = weights[item], shares[k]
                for other in range(head):
                    regressed[other] += share * row[other]
            for m in range(neighbours[0][item], neighbours[0][item + 1]):
                other, cosine = neighbours[1][m], neighbours[2][m]
                if other >= head and near[other, 1] == 0 and cosine > 0:
                    listed[n_listed] = other
                    n_listed += 1
                near[other, 0] += shares[k] * cosine * roots[other] / roots[item]
                near[other, 1] = max(near[other, 1], cosine)
                near[other, 2] += shares[k] * cosine**4

        top_regressed, top_near, count = _TINY, _TINY, 0
        for item in listed[:n_listed]:
            if not is_own[item]:
                top_near = max(top_near, near[item, 0])
                top_regressed = max(top_regressed, regressed[item] if item < head else 0)
        for item in listed[:n_listed]:
            score = popularity[item] + _NEIGHBOUR_SHARE / top_near * near[item, 0]
            score += regressed[item] / top_regressed if item < head else 0
            if not is_own[item]:
                count = _keep_best(best, candidates[user], count, score, item)
                if len(all_scores):
                    all_scores[user, order[item]] = score
        candidates[user, count:] = UNKNOWN

        scaled = regressed * precisions
        for place, item in enumerate(candidates[user, :count]):
            found = evidence[user, place]
            found[4], found[5], found[6] = near[item, 0], near[item, 1], near[item, 2]
            if item < head:
                # weights[j, i] is weights[i, j] * precisions[j] / precisions[i]: a row serves both.
                row, two_steps = weights[item], np.float32(0)
                for other in range(head):
                    two_steps += scaled[other] * row[other]
                found[0], found[1] = regressed[item], two_steps / precisions[item]
                for other in own:
                    if other < head:
                        weight = row[other] * precisions[other] / precisions[item]
                        found[2] = max(found[2], weight)
                        found[3] += weight * weight
        for item in listed[:n_listed]:
            near[item, 0], near[item, 1], near[item, 2] = 0, 0, 0
        for item in own:
            is_own[item] = False


@kernel
def compare_directions(
    history: Any, directions: Floats, candidates: Indices, evidence: Array
) -> None:
    """Fill the last three `evidence`, from the cosines between a candidate and the user's items.

    They are the largest cosine, and the sums of the fourth and of the sixteenth powers.
    """
    width = candidates.shape[1]
    columns, cosines = np.empty((directions.shape[1], width), np.float32), np.empty(width, "f4")
    found = np.empty((3, width), np.float32)
    for user in range(len(candidates)):
        found[:] = 0
        for place, item in enumerate(candidates[user]):
            for lane in range(len(columns)):
                columns[lane, place] = directions[item, lane] if 0 <= item < len(directions) else 0
        for k in range(history[0][user], history[0][user + 1]):
            if history[1][k] < len(directions):
                own, share = directions[history[1][k]], history[2][k]
                cosines[:] = 0
                for lane in range(len(own)):
                    for place in range(width):
                        cosines[place] += own[lane] * columns[lane, place]
                for place in range(width):
                    cosine = max(cosines[place], np.float32(0.01))  # no power underflows
                    found[0, place] = max(found[0, place], cosine)
                    found[1, place] += share * cosine**4
                    found[2, place] += share * cosine**16
        for place in range(width):
            for n in range(3):
                evidence[user, place, EVIDENCE - 3 + n] = found[n, place]


@kernel
def partial_dots(users: Floats, items: Floats, candidates: Indices, ranks: Offsets) -> Any:
    """Return each user's dot product with each candidate, over each of the leading `ranks`."""
    dots = np.zeros((*candidates.shape, len(ranks)), np.float32)
    for user in range(len(candidates)):
        for place, item in enumerate(candidates[user]):
            if 0 <= item < len(items):
                total, start = np.float32(0), 0
                for n, rank in enumerate(ranks):
                    left, right = users[user, start:rank], items[item, start:rank]
                    for lane in range(len(left)):
                        total += left[lane] * right[lane]
                    dots[user, place, n], start = total, rank
    return dots


@kernel
def apply_network(inputs: Floats, hidden: Floats, outputs: Floats, direct: Floats) -> Any:
    """Return `relu(inputs @ hidden) @ outputs + inputs @ direct`, the same in any batch."""
    scores, units = np.empty(len(inputs), np.float32), np.empty(len(outputs), np.float32)
    for row in range(len(inputs)):
        units[:], total = 0, np.float32(0)
        for n in range(len(direct)):
            value = inputs[row, n]
            total += value * direct[n]
            for unit in range(len(units)):
                units[unit] += value * hidden[n, unit]
        for unit in range(len(units)):
            total += max(units[unit], np.float32(0)) * outputs[unit]
        scores[row] = total
    return scores
