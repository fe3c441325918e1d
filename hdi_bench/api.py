"""The Python interface. The command line is a thin shell over the same calls."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from hdi_bench.data.load import load as load_ratings
from hdi_bench.data.ratings import Ratings
from hdi_bench.data.read_options import ReadOptions
from hdi_bench.errors import InputError
from hdi_bench.keywords import FitKeywords, Holdout, ReadingKeywords
from hdi_bench.notebook import bar, status_line

if TYPE_CHECKING:
    import pandas as pd

    from hdi_bench.experiment.config.schema import Config
    from hdi_bench.experiment.runner import Progress
    from hdi_bench.experiment.store import Store
    from hdi_bench.serving.recommender import Recommender

File = str | PathLike[str]
Entry = str | Mapping[str, Any]


def load(source: Any, **options: Unpack[ReadingKeywords]) -> Ratings:
    """Read ratings from a file, the catalogue, or a table in memory.

    Args:
        source: A path, a catalogue name such as "ml-1m", a DataFrame or a SciPy sparse matrix.
        **options: Reading options, for what a file leaves ambiguous, such as `rating="stars"` or
            `scale=(1, 5)`. docs/files.md lists them all.

    Returns:
        The `Ratings`, sorted by user, with the ids that the source used.

    Raises:
        InputError: The source cannot be read, or an option is wrong.
    """
    return load_ratings(source, ReadOptions.parse(options))


def fit(
    ratings: Any,
    model: str = "auto",
    *,
    seed: int | None = None,
    monitor: str | None = None,
    holdout: Holdout | None = None,
    jobs: int | None = None,
    user_features: Any = None,
    item_features: Any = None,
    **settings: Unpack[FitKeywords],
) -> "Recommender":
    """Train one model on all of the ratings.

    The model is first trained on 90% of them, to measure its error on the rest. A notebook shows
    the progress.

    Args:
        ratings: `Ratings`, or anything that `load` takes: a path, a catalogue name, a DataFrame
            or a SciPy sparse matrix.
        model: A model's name, such as "auto", "als" or "svd++". `hdi-bench models` lists them.
        seed: Decides the held-out ratings and every random draw of training. By default 0.
        monitor: The validation metric that early stopping and tuning follow: "rmse", "mae", or for
            tuning a ranking metric. By default "rmse", or "ndcg@10" where no rating is predicted.
        holdout: Which 10% to hold out: "random", the default, or "time" for the latest ratings.
            A random hold-out gives better scores than the model gets on future ratings.
        jobs: The most cores to use. None uses all of them.
        user_features: A path or a DataFrame with a row for each user: an id, and numbers,
            categories or lists. docs/features.md describes it.
        item_features: The same for the items.
        **settings: The model's settings, such as `rank=10` or `tune={"trials": 20}`, which
            `hdi-bench models NAME` lists. The reading options of `load` can go here too.
            A plug-in with a setting such as `seed` or `jobs` gets that argument as well.

    Returns:
        A `Recommender`. Its `about["validation"]` has the RMSE and MAE on the held-out ratings.
        For interactions, and for a model that only ranks, it has NDCG@10 and recall@10.

    Raises:
        InputError: The ratings, the model's name or a setting is wrong.
        HdiBenchError: Training failed, for example because it diverged.

    Example:
        >>> model = hb.fit("ratings.csv", model="svd++", rank=10)
        >>> model.predict([1, 1], [2, 3])
        >>> model.recommend(1, top=5)
        >>> model.save("model.npz")
    """
    from hdi_bench.serving.fit import fit_recommender

    options = {"seed": seed, "monitor": monitor, "holdout": holdout, "jobs": jobs}
    options |= {"user_features": user_features, "item_features": item_features}
    with status_line() as show:
        return fit_recommender(ratings, model, settings, options, watch=show)


def run(
    configs: File | Mapping[str, Any] | Iterable[File | Mapping[str, Any]],
    out: File = "results",
    *,
    repeats: int | None = None,
    jobs: int | None = None,
    plugins: File | Iterable[File] = (),
    scheduler: str | None = None,
) -> "pd.DataFrame":
    """Run the experiments of one config or several. Runs that are already stored are reused.

    A notebook shows the progress.

    Args:
        configs: The path of a YAML config, a dict with the same keys, or a list of these. In a
            dict, a dataset can be a DataFrame, or an entry such as `{"data": frame, "label": "a"}`.
        out: The results folder, which holds a record of each run.
        repeats: Replaces each config's number of repeats.
        jobs: The most cores to use. None uses all of them.
        plugins: Python files to load first, which register models, rules or controllers.
        scheduler: The address of a Dask scheduler. None runs on this machine.

    Returns:
        A DataFrame with a row for each run. Failed runs are rows too: see the column `status`.

    Raises:
        InputError: A config, a dataset or a plug-in is wrong.
    """
    from hdi_bench.experiment.runner import read_configs
    from hdi_bench.experiment.store import Store

    _load_plugins(plugins)
    return _run(read_configs(_config_sources(configs), repeats), Store(Path(out)), jobs, scheduler)


def compare(
    ratings: Any,
    models: Entry | Sequence[Entry] | None = None,
    *,
    split: Entry | Sequence[Entry] | None = None,
    metrics: str | Sequence[str] | None = None,
    repeats: int | None = None,
    seed: int | None = None,
    favourite: float | None = None,
    out: File | None = None,
    jobs: int | None = None,
    plugins: File | Iterable[File] = (),
    **options: Unpack[ReadingKeywords],
) -> "pd.DataFrame":
    """Compare models on one set of ratings or interactions, with no config.

    Args:
        ratings: `Ratings`, or anything that `load` takes.
        models: Names, or entries such as `{"model": "als", "rank": 50}`. By default, a few
            baselines and `auto`.
        split: A ratio such as "80:20", or "time", "80:20 by time" or "5 folds". By default "7:1:2".
        metrics: By default RMSE and MAE, or NDCG@10 and recall@10 where no rating is predicted.
        repeats: The runs of each model, with different seeds. By default 1.
        seed: The first repeat's seed. By default 0.
        favourite: The lowest rating that counts as liked, for ranking metrics.
        out: A results folder that keeps the runs. None keeps nothing.
        jobs: The most cores to use. None uses all of them.
        plugins: Python files to load first, which register models or metrics.
        **options: The reading options of `load`.

    Returns:
        A DataFrame with a row for each run, as from `run`.

    Raises:
        InputError: The ratings, a model or an option is wrong.
    """
    from hdi_bench.experiment.comparison import comparison_config, results_store

    _load_plugins(plugins)
    keys: dict[str, Any] = {"models": models, "split": split, "metrics": metrics}
    keys |= {"repeats": repeats, "seed": seed, "favourite": favourite}
    config = comparison_config(ratings, ReadOptions.parse(options), keys, jobs)
    with results_store(out) as store:
        return _run([config], store, jobs, None)


def _run(
    checked: list["Config"], store: "Store", jobs: int | None, scheduler: str | None
) -> "pd.DataFrame":
    import pandas as pd

    from hdi_bench.experiment.runner import run_experiments
    from hdi_bench.report.results import read_experiment
    from hdi_bench.report.tables.csv_rows import run_rows

    with status_line() as show:
        manifests = run_experiments(
            checked, store, jobs, scheduler, watch=lambda progress: show(_status(progress))
        )
    experiments = [read_experiment(manifest, store) for manifest in manifests]
    return pd.DataFrame([row for experiment in experiments for row in run_rows(experiment)])


def _status(progress: "Progress") -> str:
    if progress.finished is None:
        return progress.message
    return f"{bar(progress.done, progress.total)} {progress.message}"


def _load_plugins(files: File | Iterable[File]) -> None:
    from hdi_bench.methods.plugins import load_plugin

    for file in [files] if isinstance(files, str | PathLike) else files:
        load_plugin(Path(file))


def _config_sources(configs: Any) -> list[Path | Mapping[str, Any]]:
    is_single = isinstance(configs, str | PathLike | Mapping) or not isinstance(configs, Iterable)
    sources = [configs] if is_single or hasattr(configs, "columns") else list(configs)
    for source in sources:
        if not isinstance(source, str | PathLike | Mapping):
            raise InputError(
                f"A config is the path of a YAML file or a dict, not a {type(source).__name__}. "
                "To compare models on some ratings, use `hb.compare`."
            )
    return [source if isinstance(source, Mapping) else Path(source) for source in sources]
