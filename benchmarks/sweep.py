"""A search for slow paths: every step, at several sizes and ranks, on synthetic ratings."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import hdi_bench as hb
from benchmarks.timing import command, fastest, seconds, split_of
from hdi_bench.data.synthetic import synthesize
from hdi_bench.data.writer import write_ratings
from hdi_bench.experiment.final_score import score
from hdi_bench.machine import core_count
from hdi_bench.methods.method import Method
from hdi_bench.methods.scoring import Scoring
from hdi_bench.models.task import Shared
from hdi_bench.models.trained import Trained

QUICK = {"FilmTrust's size": (1508, 2071, 35_494), "ML-1M's size": (6040, 3706, 1_000_209)}
LARGE = {"ten times ML-1M": (60_400, 11_000, 10**7), "tall": (400_000, 100, 3 * 10**6)}
RANKS = (8, 20, 50, 128, 512)
MODELS = ("sgd", "momentum", "adam", "adma", "svd++", "bls-svd++")


def measure(large: bool) -> Iterator[tuple[str, str]]:
    for label, shape in (LARGE if large else QUICK).items():
        ratings = synthesize(*shape, times=False)
        yield from passes(label, ratings)
        with tempfile.TemporaryDirectory() as folder:
            yield steps(label, ratings, Path(folder))


def passes(label: str, ratings: hb.Ratings) -> Iterator[tuple[str, str]]:
    """The whole loop on all cores: training, validation and keeping the best state."""
    split, costs = split_of(ratings), {name: [] for name in MODELS}
    for rank in RANKS:
        shared = Shared()
        for name in MODELS:
            size = (
                {"max_iterations": 1, "particles": 4} if name == "adma" else {"max_iterations": 4}
            )
            method = Method.parse(name, {"rank": rank, **size})
            task = hb.Task(split.train, split.validation, threads=core_count(), shared=shared)
            method.fit(task)
            times = [row["seconds"] for row in task.trace.curve]
            costs[name].append(f"{(times[-1] - times[-3]) / 2 / len(split.train) * 1e9:.0f}")
    for name, each in costs.items():
        yield f"{name}, {label}: ns per rating and pass at ranks {RANKS}", ", ".join(each)


def steps(label: str, ratings: hb.Ratings, folder: Path) -> tuple[str, str]:
    file, split = folder / "ratings.csv", split_of(ratings)
    write_ratings(ratings, file)
    task = hb.Task(split.train, split.validation, threads=core_count())
    trained = Trained.of(Method.parse("svd++", {"max_iterations": 2}).fit(task).scorer, task)
    model = hb.fit(ratings, "svd++", max_iterations=2)
    users, items = ratings.user_ids.take(ratings.users), ratings.item_ids.take(ratings.items)
    new = pd.DataFrame({"user": "new", "item": items[:5].to_pylist(), "rating": [5, 1, 4, 2, 5]})
    times = {"read": seconds(lambda: hb.load(file))}
    times |= fastest(
        {
            "split": lambda: split_of(ratings),
            "errors": lambda: score(trained, split, Scoring(), task),
            "recall@300": lambda: score(trained, split, Scoring(("recall@300",)), task),
            "predict all": lambda: model.predict(users, items),
            "recommend all": model.recommend,
            "fold in": lambda: model.fold_in(new),
            "save": lambda: model.save(folder / "m.npz"),
            "load": lambda: hb.load_model(folder / "m.npz"),
        },
        2,
    )
    for name in ("bias", "sgd", "als"):
        times[f"fit {name}"] = seconds(lambda name=name: hb.fit(ratings, name))
    tuned = "{model: sgd, max_iterations: 20, tune: {trials: 5}}"
    (folder / "a.yaml").write_text(f"dataset: ratings.csv\nmodel: {tuned}")
    for name, *arguments in (("run", "a.yaml"), ("table", "results"), ("report", "results")):
        times[f"`{name}`"] = command(name, *arguments, cwd=folder).seconds
    return f"Seconds for each step, {label}", ", ".join(f"{k} {t:.2g}" for k, t in times.items())
