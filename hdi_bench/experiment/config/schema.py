"""A config file, checked in full before any work starts."""

import hashlib
import logging
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from hdi_bench.data.catalogue.entries import dataset_names
from hdi_bench.errors import InputError
from hdi_bench.evaluation.metric_contract import METRICS, RegisteredMetric
from hdi_bench.evaluation.metrics import (
    DEFAULT_RANKINGS,
    ERRORS,
    list_length,
    metric_name,
    monitor_name,
)
from hdi_bench.evaluation.splits import SplitPlan
from hdi_bench.experiment.config.dataset_entries import DatasetEntry
from hdi_bench.experiment.config.dicts import Spelling
from hdi_bench.experiment.config.model_entries import MAX_MODELS, ModelEntry, models_of
from hdi_bench.experiment.config.split_entries import splits_of
from hdi_bench.experiment.config.strict_yaml import MAX_BYTES, Document
from hdi_bench.methods.method import Method
from hdi_bench.methods.plugins import load_installed_plugins
from hdi_bench.models.gradient.model import LoopSettings
from hdi_bench.models.task import Seed
from hdi_bench.settings import SettingError, Settings, within

logger = logging.getLogger(__name__)

DEFAULT_SPLIT = "7:1:2"
MAX_REPEATS = 1000
MAX_RUNS = 100_000


class _Keys(Settings):
    name: str | None = None
    dataset: Any = None
    datasets: Any = None
    model: Any = None
    models: Any = None
    split: Any = DEFAULT_SPLIT
    seed: Seed | None = None
    seeds: Annotated[list[Seed], Field(min_length=1, max_length=MAX_REPEATS)] | None = None
    repeats: int | None = Field(None, ge=1, le=MAX_REPEATS)
    monitor: str = "rmse"
    metrics: Any = ERRORS
    favourite: float | None = Field(None, ge=-1e38, le=1e38)


@dataclass(frozen=True)
class Config:
    """A checked experiment config. Its datasets and models are keyed by their labels."""

    name: str
    sources: dict[str, DatasetEntry]
    models: dict[str, ModelEntry]
    splits: list[SplitPlan]
    seeds: list[int]
    monitor: str
    metrics: list[str]
    metric_plugins: dict[str, RegisteredMetric]
    favourite: float | None
    written: Any
    """The file's content, for the report."""
    original: Any
    """The same, but as it was before `reproduce` chose other datasets."""
    path: Path | None
    """The file, or None for a dict."""

    def error(self, problem: str) -> InputError:
        """Return the error for a `problem` with this config, which names its file if it has one."""
        return InputError(problem if self.path is None else f"{self.path}: {problem}")

    @property
    def methods(self) -> dict[str, Method]:
        """The method of each model by its label, without the settings for single datasets."""
        return {label: model.method for label, model in self.models.items()}

    def for_ranking(self, reason: str) -> Self:
        """Return this config with the defaults for runs that predict no rating, for `reason`.

        An error that the config names itself is refused.
        """
        metrics = self.metrics if "metrics" in self.written else list(DEFAULT_RANKINGS)
        monitor = self.monitor if "monitor" in self.written else metrics[0]
        for key, names in {"metrics": metrics, "monitor": [monitor]}.items():
            if errors := [name for name in names if not list_length(name)]:
                raise self.error(
                    f"{key}: {errors[0]} needs predicted ratings, but {reason}. "
                    f"Name a ranking metric, such as ndcg@10, or leave `{key}` out."
                )
        return replace(self, metrics=metrics, monitor=monitor)

    def splits_on(self, dataset: str) -> list[SplitPlan]:
        """Return the splits to run on the dataset with this label. Given files are split once."""
        return self.splits[:1] if self.sources[dataset].given else self.splits

    def runs(self, split: SplitPlan) -> int:
        """Return the number of runs on one dataset with this `split`."""
        return len(self.models) * len(self.seeds) * (split.folds or 1)


def read_config(path: Path, repeats: int | None = None) -> Config:
    """Return the checked config at `path`. `repeats` overrides that of the file."""
    _check_repeats(repeats)
    _refuse_ratings(path)
    document = Document.read(path)
    if not isinstance(document.value, Mapping):
        raise InputError(f"{path} should hold keys, such as 'dataset:' and 'models:'.")
    with document.locating():
        return _checked(document.value, path.stem, path, {}, repeats)


def config_from_dict(values: Mapping[str, Any], repeats: int | None = None) -> Config:
    """Return the checked config that has the keys of a YAML file, and may hold tables.

    Its default name follows from its content, so that different dicts keep their own results.
    """
    _check_repeats(repeats)
    spelling = Spelling()
    written = spelling.of_config(values)
    name = f"experiment-{hashlib.sha256(repr(written).encode()).hexdigest()[:8]}"
    return _checked(written, name, None, spelling.tables, repeats)


def _check_repeats(repeats: int | None) -> None:
    if repeats is not None and not 1 <= repeats <= MAX_REPEATS:
        raise InputError(f"repeats must be from 1 to {MAX_REPEATS:,}, found {repeats}.")


def _checked(
    written: Mapping[str, Any],
    default_name: str,
    path: Path | None,
    tables: Mapping[str, Any],
    repeats: int | None,
) -> Config:
    model_keys = {*LoopSettings.model_fields, "predictor", "loss", "rank", "init", "lr", "reg"}
    model_keys |= {"tune", "label", "per_dataset"}
    if misplaced := written.keys() & model_keys:
        key = min(misplaced)
        raise SettingError(f"belongs in a model's entry, like {{model: sgd, {key}: ...}}.", key)
    keys, folder = _Keys.parse(written), path.parent if path else Path()
    config = Config(
        keys.name or default_name,
        sources := _labelled(keys, "dataset", lambda entry: _source(entry, folder, tables)),
        _labelled(keys, "model", lambda entry: models_of(entry, sources)),
        _splits(keys.split),
        _seeds(keys, repeats),
        _monitor(keys.monitor),
        metrics := _metrics(keys.metrics),
        {name: METRICS[name] for name in metrics if name in METRICS},
        keys.favourite,
        written=written,
        original=written,
        path=path,
    )
    if keys.favourite is not None and not any(map(list_length, [*config.metrics, config.monitor])):
        raise SettingError("needs a ranking metric, such as metrics: recall@10.", "favourite")
    origin = path or "The config"
    if "split" in written and all(source.given for source in config.sources.values()):
        logger.warning("%s: the datasets' own train and test files overrule `split`.", origin)
    runs = sum(config.runs(split) for label in config.sources for split in config.splits_on(label))
    if runs > MAX_RUNS:
        raise InputError(f"{origin} asks for {runs:,} runs, and the limit is {MAX_RUNS:,}.")
    return config


def _refuse_ratings(path: Path) -> None:
    """A file that is not named as YAML and has no key of a config is most likely the data."""
    is_data = not path.exists() and str(path).lower() in dataset_names()
    if path.is_file() and path.suffix.lower() not in (".yaml", ".yml"):
        with suppress(OSError), path.open("rb") as stream:
            is_data = not re.search(rb"(dataset|model)s?\W?\s*:", stream.read(MAX_BYTES))
    if is_data:
        raise InputError(
            f"{path} is not a YAML config. To train one model on these ratings, use "
            f"`hdi-bench fit {path} --out model.npz`. To compare models, use "
            f"`hdi-bench compare {path}`, or write a config with the lines `dataset: {path}` and "
            "`models: [bias, auto]`, and give that file instead."
        )


def _source(
    entry: Any, folder: Path, tables: Mapping[str, Any]
) -> Iterable[tuple[str, DatasetEntry]]:
    source = DatasetEntry.parse(entry, folder, tables)
    return [(source.label, source)]


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _labelled(keys: _Keys, singular: str, parse: Any) -> dict[str, Any]:
    given = [key for key in (singular, f"{singular}s") if getattr(keys, key)]
    if not given:
        key = singular if singular in keys.model_fields_set else f"{singular}s"
        raise SettingError(f"names no {singular}.", key)
    if len(given) > 1:
        raise SettingError(f"give {singular} or {singular}s, not both.", given[1])
    labelled: dict[str, Any] = {}
    for position, entry in enumerate(_listed(getattr(keys, given[0]))):
        with within(given[0], position):
            for label, value in parse(entry):
                if label in labelled:
                    raise InputError(f"two are called '{label}'. Give one another label.")
                labelled[label] = value
            if len(labelled) > MAX_MODELS:
                raise InputError(f"there are more than {MAX_MODELS:,}.")
    return labelled


def _splits(value: Any) -> list[SplitPlan]:
    with within("split"):
        return splits_of(value)


def _seeds(keys: _Keys, repeats: int | None) -> list[int]:
    if keys.seeds is None:
        first = keys.seed or 0
        return list(range(first, first + (repeats or keys.repeats or 1)))
    if keys.seed is not None:
        raise SettingError("give seed or seeds, not both.", "seeds")
    if len(set(keys.seeds)) < len(keys.seeds):
        raise SettingError("a seed is repeated, and its runs would be the same.", "seeds")
    if keys.repeats not in (None, len(keys.seeds)):
        raise SettingError(f"is {keys.repeats}, but there are {len(keys.seeds)} seeds.", "repeats")
    count, after = repeats or len(keys.seeds), max(keys.seeds) + 1
    return [*keys.seeds, *range(after, after + count)][:count]


def _monitor(text: str) -> str:
    with within("monitor"):
        return monitor_name(text)


def _metrics(value: Any) -> list[str]:
    with within("metrics"):
        if not value:
            raise InputError("names no metric.")
        names = []
        for position, text in enumerate(_listed(value)):
            with within(position):
                names.append(_metric(str(text)))
        return list(dict.fromkeys(names))


def _metric(text: str) -> str:
    with suppress(InputError):  # looking for installed plug-ins is slow, so it comes last
        return metric_name(text, METRICS)
    load_installed_plugins()
    return metric_name(text, METRICS)
