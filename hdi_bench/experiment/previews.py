"""What an experiment would do, without training: a dry run, and its splits as files."""

import filecmp
import re
from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import NamedTuple

from hdi_bench.data.catalogue.entries import CATALOGUE
from hdi_bench.data.catalogue.folders import stored_file
from hdi_bench.errors import InputError
from hdi_bench.evaluation.splits import Split
from hdi_bench.experiment.config.schema import Config
from hdi_bench.experiment.datasets import Dataset
from hdi_bench.experiment.executors.local import require_batch_memory
from hdi_bench.experiment.plan import Batch, pending_batches, plan_experiment
from hdi_bench.experiment.replacing import require_own_name
from hdi_bench.experiment.store import Store, file_name
from hdi_bench.files import scratch_folder
from hdi_bench.outputs import FileKind, require_output


class Preview(NamedTuple):
    """One row of a dry run's table."""

    experiment: str
    dataset: str
    split: str
    models: int
    runs: int
    to_do: str


def preview(config: Config, store: Store) -> Iterator[Preview]:
    """Yield a row for each dataset and split of `config`. Nothing is fetched or stored."""
    datasets, models = [], len(config.models)
    for label, source in config.sources.items():
        name = source.data
        entry = CATALOGUE.get(name.lower()) if isinstance(name, str) else None
        if entry is not None and not stored_file(entry):
            wait = "a download" if entry.urls else "you import the dataset"
            for split in config.splits:
                runs = config.runs(split)
                yield Preview(config.name, label, str(split), models, runs, f"{runs}, after {wait}")
            continue
        plan = plan_experiment(replace(config, sources={label: source}))
        pending = pending_batches([plan], store)
        for batch in pending:
            require_batch_memory(batch)
        for batch in plan.batches:
            datasets.append(batch.dataset.facts)
            to_do = str(sum(len(each.jobs) for each in pending if each.label == batch.label))
            split_name = batch.dataset.split_name
            yield Preview(config.name, label, split_name, models, len(batch.jobs), to_do)
    require_own_name(config, datasets, store)


def export_splits(config: Config, folder: Path, suffix: str = "csv") -> Iterator[Path]:
    """Write each split of `config` under `folder`, and yield the folder that holds its parts."""
    from hdi_bench.data.writer import write_ratings

    splits = [
        (batch.dataset, seed, fold, _split_folder(folder, batch, seed, fold))
        for batch in plan_experiment(config).batches
        for seed in config.seeds
        for fold in batch.dataset.folds
    ]
    inputs = [
        place
        for source in config.sources.values()
        for place in (source.data, *source.given.values(), *source.features.values())
        if isinstance(place, Path)
    ]
    for dataset, seed, fold, split_folder in splits:
        for field in fields(Split):
            path = split_folder / f"{field.name}.{suffix}"
            require_output(path, _same_part(dataset, seed, fold), inputs)
    for label in config.sources:
        _refuse_other_splits(folder / file_name(label), [new for *_, new in splits], suffix)
    for dataset, seed, fold, split_folder in splits:
        for part, ratings in vars(dataset.split(seed, fold)).items():
            if ratings is not None:
                write_ratings(ratings, split_folder / f"{part}.{suffix}", dataset.ratings)
        yield split_folder


def _same_part(dataset: Dataset, seed: int, fold: int) -> FileKind:
    """A part looks like any user's own ratings, so only an equal file may be replaced."""
    from hdi_bench.data.writer import write_ratings

    def is_same(path: Path) -> bool:
        ratings = getattr(dataset.split(seed, fold), path.stem)
        if ratings is None:
            return False
        with scratch_folder(path.parent) as scratch:
            write_ratings(ratings, scratch / path.name, dataset.ratings)
            return filecmp.cmp(path, scratch / path.name, shallow=False)

    return FileKind("a part of this split", is_same)


def _refuse_other_splits(dataset_folder: Path, new: list[Path], suffix: str) -> None:
    """A tool that loops over the folders would average two protocols."""
    found = {part.parent for part in dataset_folder.glob(f"**/seed-*/train.{suffix}")}
    if others := found.difference(new):
        raise InputError(
            f"{min(others)} is from an earlier export, and would be mixed with the new splits. "
            f"Write somewhere else, or delete the earlier splits in {dataset_folder}."
        )


def _split_folder(folder: Path, batch: Batch, seed: int, fold: int) -> Path:
    name = f"seed-{seed}-fold-{fold + 1}" if len(batch.dataset.folds) > 1 else f"seed-{seed}"
    folder /= file_name(batch.base_label)
    if batch.label != batch.base_label:
        folder /= "split-" + re.sub("[: ]", "-", batch.dataset.split_name)
    return folder / name
