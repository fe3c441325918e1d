"""From a config to the jobs that make up its experiment."""

import logging
from dataclasses import dataclass, replace

from hdi_bench.data.catalogue.entries import CATALOGUE
from hdi_bench.data.features.load import load_features
from hdi_bench.data.ratings import Ratings
from hdi_bench.errors import DownloadError
from hdi_bench.evaluation.edges import undirected_note
from hdi_bench.experiment.config.schema import Config
from hdi_bench.experiment.datasets import Dataset
from hdi_bench.experiment.jobs import Job, jobs_for
from hdi_bench.experiment.records import Manifest, ManifestRow
from hdi_bench.experiment.store import Store
from hdi_bench.methods.scoring import Scoring

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Batch:
    """The jobs on one dataset with one of the config's splits, seed by seed."""

    label: str
    """The dataset's label, followed by the split if the dataset has several."""
    dataset: Dataset
    jobs: list[Job]
    base_label: str


@dataclass(frozen=True)
class Plan:
    """An experiment's manifest, and its jobs grouped by dataset and split."""

    manifest: Manifest
    batches: list[Batch]
    failures: list[str]
    """Why datasets are not available. These name local folders, so no manifest has them."""


def plan_experiment(config: Config, skip_missing: bool = False) -> Plan:
    """Return the plan of `config`, after loading its datasets and checking its models on them.

    With `skip_missing`, a dataset that is not available is listed as not run.
    """
    batches: list[Batch] = []
    loaded, rows, not_run, failures = {}, [], {}, []
    for label, source in config.sources.items():
        try:
            loaded[label] = source.load()
        except DownloadError as error:
            if not skip_missing:
                raise
            not_run[label] = _how_to_get(str(source.data).lower())
            failures.append(str(error))
    for label, (ratings, _) in loaded.items():
        config = _suited_to(config, label, ratings)
    for label, (ratings, given) in loaded.items():
        source = config.sources[label]
        if ratings.undirected:
            logger.info("%s", undirected_note(label))
        _, features = load_features(ratings, source.features, source.options.encoding)
        if source.features and not any(m.model.uses_features for m in config.methods.values()):
            logger.warning("No model uses the features of %s. The model auto does.", label)
        splits = config.splits_on(label)
        for split in splits:
            dataset = Dataset(ratings, split, given, isinstance(source.data, str), features)
            group = f"{label} {split}" if len(splits) > 1 else label
            if any(batch.label == group for batch in batches):
                raise config.error(f"two datasets are called '{group}'. Relabel one.")
            batch, batch_rows = _plan_batch(config, dataset, group, label)
            batches.append(batch)
            rows += batch_rows
    manifest = Manifest(
        name=config.name,
        split=", ".join(map(str, config.splits)),
        monitor=config.monitor,
        metrics=config.metrics,
        config=config.written,
        datasets={batch.label: batch.dataset.facts for batch in batches},
        not_run=not_run,
        rows=rows,
    )
    return Plan(manifest, batches, failures)


def _suited_to(config: Config, label: str, ratings: Ratings) -> Config:
    """Check the models on one dataset, and choose ranking metrics if one predicts no ratings."""
    for entry in config.models.values():
        method = entry.on(label).method
        method.check(ratings, bool(config.sources[label].features))
        if reason := method.why_only_ranks(ratings):
            config = config.for_ranking(reason)
    if ratings.interactions and config.favourite is not None:
        raise config.error(
            f"favourite is a rating, but {label} holds interactions, which all "
            "count as favourites. Leave `favourite` out."
        )
    return config


def _how_to_get(name: str) -> str:
    source = CATALOGUE[name].by_hand or "It was not downloaded, so get a copy."
    return f"{source} Then run: hdi-bench data import {name} FILE"


def _plan_batch(
    config: Config, dataset: Dataset, label: str, base_label: str
) -> tuple[Batch, list[ManifestRow]]:
    scoring = Scoring(tuple(config.metrics), config.favourite, config.metric_plugins)
    jobs, rows = [], []
    for model, entry in config.models.items():
        variant = entry.on(base_label)
        method = variant.method
        own = jobs_for(dataset, model, method, config.seeds, config.monitor, scoring)
        jobs += own
        rows.append(
            ManifestRow(
                dataset=label,
                model=model,
                records=[job.key for job in own],
                base_dataset=base_label,
                split=dataset.split_name,
                density=dataset.density,
                base_model=entry.base_label,
                swept=entry.swept,
                own_settings=variant.own_settings,
            )
        )
    jobs.sort(key=lambda job: (job.seed, job.fold))
    return Batch(label, dataset, jobs, base_label), rows


def pending_batches(plans: list[Plan], store: Store) -> list[Batch]:
    """Return the distinct jobs of `plans` that have no record in `store`, or a crashed one."""
    seen: set[str] = set()

    def is_pending(job: Job) -> bool:
        if job.key in seen:
            return False
        seen.add(job.key)
        record = store.read_record(job.key)
        return record is None or record.status == "crashed"

    batches = (batch for plan in plans for batch in plan.batches)
    pending = [replace(b, jobs=list(filter(is_pending, b.jobs))) for b in batches]
    return [batch for batch in pending if batch.jobs]
