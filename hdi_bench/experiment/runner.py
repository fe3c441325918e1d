"""Running configs: plan each experiment, store its manifest, then run the missing jobs."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from hdi_bench.errors import InputError
from hdi_bench.experiment.config.schema import Config, config_from_dict, read_config
from hdi_bench.experiment.executors.local import OnRecord, require_batch_memory, run_locally
from hdi_bench.experiment.jobs import Job
from hdi_bench.experiment.plan import Batch, pending_batches, plan_experiment
from hdi_bench.experiment.records import Manifest, Record
from hdi_bench.experiment.replacing import replace_manifest, require_own_name
from hdi_bench.experiment.store import Store
from hdi_bench.machine import core_count, using_cores

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    """How many runs are `done` of the `total` to do, and how many stored ones are `reused`."""

    done: int
    total: int
    reused: int
    seconds_left: float | None = None
    finished: tuple[str, Record] | None = None
    """The run that has just ended, and its record."""

    @property
    def time_left(self) -> str:
        """A sentence on the time that is left, or nothing if none is left or it is not known."""
        seconds = self.seconds_left
        return f"About {timedelta(seconds=round(seconds))} left." if seconds else ""

    @property
    def message(self) -> str:
        """One line on the run that has just ended, or at the start on the runs to do."""
        if self.finished is None:
            return f"Runs to do: {self.total}. Already stored: {self.reused}."
        name, record = self.finished
        outcome = record.message or f"{_first_metric(record)} in {record.seconds:.2f} s."
        return f"[{self.done}/{self.total}] {name}: {outcome} {self.time_left}".rstrip()


def _first_metric(record: Record) -> str:
    name = "rmse" if "rmse" in record.metrics else min(record.metrics)
    value = record.metrics[name]
    return f"{name.upper()} {'not defined' if value is None else format(value, '.4f')}"


def read_configs(
    sources: Sequence[Path | Mapping[str, Any]], repeats: int | None = None
) -> list[Config]:
    """Return the checked configs of these files or dicts. `repeats` overrides that of each."""
    configs = [
        read_config(each, repeats) if isinstance(each, Path) else config_from_dict(each, repeats)
        for each in sources
    ]
    names = [config.name for config in configs]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Two configs are both called '{name}'. Give one another `name:`.")
    return configs


def run_experiments(
    configs: list[Config],
    store: Store,
    jobs: int | None = None,
    scheduler: str | None = None,
    skip_missing: bool = False,
    watch: Callable[[Progress], None] = lambda progress: None,
) -> list[Manifest]:
    """Run the jobs of `configs` that `store` lacks, and return each experiment's manifest.

    They run on `jobs` cores, or on the Dask `scheduler`. `watch` is called at the start and after
    each run. With `skip_missing`, a dataset that is not available is listed as not run.
    """
    with _executor(core_count(jobs), scheduler) as execute:
        with using_cores(jobs):
            plans = [plan_experiment(config, skip_missing) for config in configs]
        for failure in dict.fromkeys(failure for plan in plans for failure in plan.failures):
            logger.warning("%s", failure)
        batches = pending_batches(plans, store)
        if scheduler is None:
            for batch in batches:
                require_batch_memory(batch)
        planned = [(plan.manifest, config) for plan, config in zip(plans, configs, strict=True)]
        for manifest, config in planned:
            require_own_name(config, manifest.datasets.values(), store)
        manifests = [replace_manifest(manifest, config, store) for manifest, config in planned]
        keys = {key for manifest in manifests for key in manifest.record_keys}
        counter = _ProgressCounter(batches, len(keys), watch)

        def on_record(batch: Batch, job: Job, record: Record) -> None:
            store.write_record(record)
            counter.add(batch, job, record)

        for batch in batches:
            execute(batch, partial(on_record, batch))
    return manifests


@contextmanager
def _executor(cores: int, scheduler: str | None) -> Iterator[Callable[[Batch, OnRecord], None]]:
    if scheduler is None:
        yield lambda batch, on_record: run_locally(batch, cores, on_record)
        return
    try:
        from hdi_bench.experiment.executors.cluster import connect, run_on_cluster
    except ImportError as error:
        raise InputError("--scheduler needs Dask: install the extra `cluster`.") from error
    with connect(scheduler) as client:
        yield lambda batch, on_record: run_on_cluster(batch, client, on_record)


class _ProgressCounter:
    """Counts finished runs. The time left assumes that a run's cost grows with its ratings."""

    def __init__(self, batches: list[Batch], runs: int, watch: Callable[[Progress], None]) -> None:
        self._watch, self._lock, self._started = watch, threading.Lock(), time.monotonic()
        self._total = sum(len(batch.jobs) for batch in batches)
        self._work = sum(len(batch.jobs) * len(batch.dataset.ratings) for batch in batches)
        self._reused, self._done, self._work_done = runs - self._total, 0, 0
        watch(Progress(0, self._total, self._reused))

    def add(self, batch: Batch, job: Job, record: Record) -> None:
        """Count a finished job, and report the progress."""
        with self._lock:
            self._done += 1
            self._work_done += len(batch.dataset.ratings)
            left = (time.monotonic() - self._started) * (self._work / self._work_done - 1)
            fold = f", fold {job.fold + 1}" if len(batch.dataset.folds) > 1 else ""
            name = f"{job.label} on {batch.label}, seed {job.seed}{fold}"
            self._watch(Progress(self._done, self._total, self._reused, left, (name, record)))
