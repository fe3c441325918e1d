"""Predicting and recommending with a fitted ML-1M model, from Python and the command line."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import surprise

import hdi_bench as hb
from benchmarks.peers import surprise_trainset
from benchmarks.timing import command, fastest, seconds


def measure(large: bool) -> Iterator[tuple[str, str]]:
    if large:
        return
    ratings, random = hb.load("ml-1m"), np.random.default_rng(0)
    users, items = (
        ids.take(random.integers(len(ids), size=10**6)).to_pylist()
        for ids in (ratings.user_ids, ratings.item_ids)
    )
    peer = surprise.SVD(n_factors=20, n_epochs=1).fit(surprise_trainset(ratings))

    def with_surprise():
        return [peer.predict(*pair).est for pair in zip(users, items, strict=True)]

    pairs = pd.DataFrame({"user": users, "item": items})
    new = pd.DataFrame({"user": "new", "item": items[:5], "rating": [5, 1, 4, 2, 5]})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pairs.to_csv(folder / "pairs.csv", index=False)
        new.to_csv(folder / "new.csv", index=False)
        for model in ("svd++", "auto"):
            fit = command("fit", "ml-1m", "--model", model, "--out", "m.npz", cwd=folder)
            size = (folder / "m.npz").stat().st_size / 1e6
            yield f"{model}: hdi-bench fit", f"{fit.seconds:.1f} s, a file of {size:.1f} MB"
            yield from in_python(model, hb.load_model(folder / "m.npz"), pairs, new, with_surprise)
            yield from as_commands(model, folder)


def in_python(name, model, pairs, new, with_surprise) -> Iterator[tuple[str, str]]:
    forms = {
        "text lists": (pairs.user.tolist(), pairs.item.tolist()),
        "text columns": (pairs.user, pairs.item),
        "integer arrays": (pairs.user.to_numpy(np.int64), pairs.item.to_numpy(np.int64)),
    }
    work = {form: lambda ids=ids: model.predict(*ids) for form, ids in forms.items()}
    times = fastest(work | {"peer": with_surprise}, 3)
    peer_seconds = times.pop("peer")
    ratios = ", ".join(f"{peer_seconds / time:.0f}x from {form}" for form, time in times.items())
    yield f"{name}: predict 1M pairs, compared with Surprise ({peer_seconds:.1f} s)", ratios
    one = median(seconds(lambda user=user: model.recommend(user)) for user in pairs.user[:200])
    yield f"{name}: recommend for one user", f"{one * 1e3:.2f} ms"
    folded = fastest({"": lambda: model.recommend(ratings=new)}, 5)[""]
    yield f"{name}: fold in five ratings and recommend", f"{folded * 1e3:.0f} ms"


def as_commands(name: str, folder: Path) -> Iterator[tuple[str, str]]:
    commands = {
        "predict 1M pairs": ("predict", "m.npz", "pairs.csv", "--out", "out.csv"),
        "recommend for one": ("recommend", "m.npz", "--user", "1"),
        "for all": ("recommend", "m.npz", "--out", "lists.csv"),
        "with fold-in": ("recommend", "m.npz", "--ratings", "new.csv"),
    }
    times = fastest({what: lambda a=a: command(*a, cwd=folder) for what, a in commands.items()}, 3)
    yield f"{name}: whole commands", ", ".join(f"{what} {t:.2f} s" for what, t in times.items())
