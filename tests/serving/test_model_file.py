"""A model file is checked in full when it is opened, and can be saved with no user in it."""

import copy
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from training_helpers import EVERY_MODEL

import hdi_bench as hb
from hdi_bench.data.synthetic import synthesize
from hdi_bench.serving.model_check import layout_of

FIXTURES = sorted((Path(__file__).parents[1] / "formats").glob("models-*/*.npz"))
each_fixture = pytest.mark.parametrize("path", FIXTURES, ids=lambda p: f"{p.parent.name}/{p.stem}")
NEW = pd.DataFrame({"user": "new", "item": [1, 2, 5], "rating": [5, 1, 4], "time": 1_550_000_000})

OPTIONAL_FACTS = {"undirected", "monitor", "holdout", "validation_of_bias", "order"}
OPTIONAL_FACTS |= {"updates", "folded_in", "without_users"}
STILL_VALID = {
    "scorer.loadings cut",  # the SVD may cover fewer items
    "scorer.baseline_mix as None",
    "scorer.least_listed as None",
    "scorer.fitted_ratings as None",  # an update then trains afresh
    "scorer.schedule cut",
    "scorer.schedule narrowed",
    "scorer.schedule retyped",
    "scorer.spectrum retyped",
    "user_features.names as text",
    "item_features.names as text",
}


def is_refused(arrays, path):
    np.savez(path, **arrays)
    try:
        hb.load_model(path)
    except hb.InputError as error:
        return str(path) in str(error)
    return False


def damaged(array):
    yield "as text", array.astype("U8")
    yield "with another axis", array[None] if array.size else np.ones((1, 1))
    if array.size:
        yield "as None", np.empty(0, "S1")
    if array.size and array.ndim:
        yield "cut", array[:-1]
        yield "retyped", array.astype({"f": np.int32, "U": np.bytes_}.get(array.dtype.kind, float))
    if array.size and array.ndim == 2:
        yield "narrowed", array[:, :-1]
    if array.size and array.dtype.kind == "f":
        spoilt = array.copy()
        spoilt.flat[-1] = np.nan
        yield "with NaN", spoilt


def test_a_changed_bit_in_the_archives_directory_or_an_arrays_header_is_harmless(tmp_path):
    target, source = tmp_path / "m.npz", FIXTURES[0].with_name("bias.npz")
    good, expected = source.read_bytes(), hb.load_model(source).predict(NEW.item, NEW.item)
    with np.load(source) as file:  # NumPy parses a large array's header before its checksum is read
        np.savez(target, padding=np.zeros(1000), **file)
    padded = target.read_bytes()
    for content, start in ((good, good.index(b"PK\x01\x02")), (padded, padded.index(b"{'descr"))):
        for place in range(start, start + 64):
            target.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
            try:
                assert (hb.load_model(target).predict(NEW.item, NEW.item) == expected).all()
            except hb.InputError as error:
                assert str(target) in str(error)


@each_fixture
def test_any_damaged_array_is_refused(path, tmp_path):
    with np.load(path) as file:
        arrays = dict(file)
    target, accepted = tmp_path / "m.npz", []
    assert not is_refused(arrays, target)
    for name in arrays.keys() - {"header"}:
        if not is_refused({key: a for key, a in arrays.items() if key != name}, target):
            accepted.append(f"{name} removed")
        for how, array in damaged(arrays[name]):
            if not is_refused(arrays | {name: array}, target):
                accepted.append(f"{name} {how}")
    assert not accepted


@pytest.mark.parametrize(
    "stem",
    ["auto-of-interactions", "ease", "auto-with-features", "als-with-ratings", "biased-mf-updated"],
)
def test_a_wrong_shape_is_refused_even_if_the_header_agrees(stem, tmp_path):
    with np.load(FIXTURES[-1].with_stem(stem)) as file:
        arrays = dict(file)
    header, accepted = json.loads(arrays.pop("header").item()), set()
    for name, good in arrays.items():
        for how, array in damaged(good):
            changed = arrays | {name: array}
            text = json.dumps(header | {"arrays": layout_of(changed)})
            if not is_refused(changed | {"header": text}, tmp_path / "m.npz"):
                accepted.add(f"{name} {how}")
    assert accepted <= STILL_VALID


@pytest.mark.parametrize(
    "name", ["rated.starts", "scorer.history_starts", "scorer.neighbour_starts"]
)
def test_starts_whose_differences_overflow_are_refused(name, tmp_path):
    with np.load(FIXTURES[-1].with_stem("auto-of-interactions")) as file:
        arrays = dict(file)
    arrays[name][1:3] = 2**63 - 1, -2
    assert is_refused(arrays, tmp_path / "m.npz")


@each_fixture
def test_any_damaged_header_field_is_refused(path, tmp_path):
    with np.load(path) as file:
        arrays = dict(file)
    header = json.loads(arrays["header"].item())
    for key in [*header, *header["about"]]:
        for remove in (False,) if key in OPTIONAL_FACTS else (True, False):
            changed = copy.deepcopy(header)
            owner = changed if key in header else changed["about"]
            owner[key] = ["wrong"]
            if remove:
                del owner[key]
            assert is_refused(arrays | {"header": json.dumps(changed)}, tmp_path / "m.npz"), key


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_only_its_owner_can_read_a_model(tmp_path):
    hb.load_model(FIXTURES[0]).save(tmp_path / "m.npz")
    assert (tmp_path / "m.npz").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("name", [*EVERY_MODEL, "auto with time"])
def test_a_model_without_users_serves_new_ones_alike(name, tmp_path):
    ratings = synthesize(53, 30, 601, seed=2)
    settings = {"use_time": True} if "time" in name else {}
    if name not in ("mean", "bias", "popular") and "auto" not in name:
        settings = {"max_iterations": 3}
    full = hb.fit(ratings, name.split()[0], **settings)
    full.save(tmp_path / "m.npz", without_users=True)
    with np.load(tmp_path / "m.npz") as file:
        assert file["users.text"].size == file["rated.items"].size == 0
        assert file.get("scorer.residuals", np.empty(0)).size == 0
        sizes = {size for key in file for size in file[key].shape}
    assert not sizes & {ratings.n_users, ratings.n_users + 1, ratings.n_users + 2, len(ratings)}

    bare = hb.load_model(tmp_path / "m.npz")
    pd.testing.assert_frame_equal(bare.recommend(ratings=NEW), full.recommend(ratings=NEW))
    pd.testing.assert_frame_equal(bare.recommend("nobody"), full.recommend("nobody"))
    bare.fold_in(NEW.assign(user="first", rating=2)).save(tmp_path / "m.npz")
    later = hb.load_model(tmp_path / "m.npz").recommend(ratings=NEW)
    pd.testing.assert_frame_equal(later, full.recommend(ratings=NEW))


def test_the_command_saves_without_users(command, ratings_file):
    NEW.to_csv("new.csv", index=False)
    fit = ("fit", ratings_file, "--model", "als", "--out", "m.npz", "--without-users")
    assert command(*fit).code == 0
    assert len(command("recommend", "m.npz", "--ratings", "new.csv").rows) == 10
    outcome = command("recommend", "m.npz")
    assert outcome.code == 2 and "--ratings" in outcome.err
