import numpy as np
import pandas as pd
import pytest

import hdi_bench as hb


def test_similarity_follows_its_documented_formula(saved, frame):
    rated = pd.crosstab(frame.item, frame.user)
    counts, weighted = rated.sum(axis=1), rated * rated.sum() ** -0.25
    factors = saved.item_factors().filter(like="factor_").loc[rated.index]
    factors -= np.average(factors, axis=0, weights=counts)

    def cosines(rows):
        rows = rows.div(np.linalg.norm(rows, axis=1), axis=0)
        return rows @ rows.loc[3]

    expected = (0.7 * cosines(weighted) + 0.3 * cosines(factors)) * counts / (counts + 10)
    expected = expected.drop(3).nlargest(10)
    found = saved.similar(3)
    assert found.similar.tolist() == expected.index.tolist()
    np.testing.assert_allclose(found.similarity, expected, atol=1e-5)


@pytest.mark.parametrize("name", ["auto", "als", "svd++", "ease", "popular"])
def test_items_of_one_group_are_nearest_and_barely_rated_ones_are_not(name):
    random = np.random.default_rng(0)
    rows = [
        (user, item, 4 + random.integers(2) if item % 2 == user % 2 else 1 + random.integers(2))
        for user in range(120)
        for item in range(30)
        if random.random() < (0.6 if item % 2 == user % 2 else 0.15)
    ]
    rows += [(user, 100 + user, 5) for user in range(120)]
    found = hb.fit(pd.DataFrame(rows, columns=["user", "item", "rating"]), name).similar(range(30))
    assert len(found) == 300 and (found.similar < 30).all() and (found.similar != found.item).all()
    assert (found.similar % 2 == found.item % 2).mean() > 0.95


def test_an_item_with_only_features_has_similar_items(fitted):
    assert len(fitted("features").similar(900, top=3)) == 3


def test_filters_apply(saved):
    whole = saved.similar(3, top=99).similar.tolist()
    found = saved.similar(3, top=3, candidates=whole[1:], exclude=[whole[2]])
    assert found.similar.tolist() == [whole[1], whole[3], whole[4]]


def test_the_command_gives_the_same_table(saved, command):
    outcome = command("similar", "m.npz", "--item", "3", "5", "--top", "2")
    assert outcome.out.startswith("item,rank,similar,similarity\n")
    assert [int(row["similar"]) for row in outcome.rows] == saved.similar(
        [3, 5], 2
    ).similar.tolist()
    refused = command("similar", "m.npz", "--item", "3", "--item", "nope")
    assert refused.code == 2 and "does not know the item 'nope'" in refused.err


def test_without_users_only_factors_are_left(fitted, tmp_path):
    for name in ("als", "popular"):
        fitted(name).save(tmp_path / f"{name}.npz", without_users=True)
    assert len(hb.load_model(tmp_path / "als.npz").similar(3)) == 10
    with pytest.raises(hb.InputError, match="saved without users"):
        hb.load_model(tmp_path / "popular.npz").similar(3)
