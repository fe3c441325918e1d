"""One run: a method on one split of a dataset. Running it gives a record."""

import hashlib
import json
import math
import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from hdi_bench.errors import DivergedError
from hdi_bench.evaluation.edges import each_once
from hdi_bench.evaluation.metrics import DEFAULT_RANKINGS
from hdi_bench.evaluation.splits import Split
from hdi_bench.experiment.datasets import Dataset, SharedSplit, SplitCache
from hdi_bench.experiment.final_score import score
from hdi_bench.experiment.records import Record, SplitFacts, conditions, versions
from hdi_bench.methods.method import Method
from hdi_bench.methods.metric_plugins import MetricError
from hdi_bench.methods.scoring import Scoring
from hdi_bench.methods.validation import Goal
from hdi_bench.models.task import Task, Trace, stopping_error
from hdi_bench.models.trained import Trained
from hdi_bench.source_digest import package_digest

_TRAINING_CODE = (
    *("kernels", "models", "methods", "evaluation", "arrays.py", "threads.py", "data/ratings.py"),
    *("experiment/jobs.py", "experiment/final_score.py", "experiment/datasets.py"),
)


def code_digest() -> str:
    """Return the digest of the code that decides a run's result."""
    return package_digest(*_TRAINING_CODE)


@dataclass(frozen=True)
class Job:
    """One method, to be trained and tested on one seed's split or fold."""

    key: str
    """A digest of all that decides the result. A stored record with this key answers the job."""
    label: str
    method: Method
    seed: int
    fold: int
    monitor: str
    scoring: Scoring


def jobs_for(
    dataset: Dataset,
    label: str,
    method: Method,
    seeds: list[int],
    monitor: str,
    scoring: Scoring,
) -> list[Job]:
    """Return a method's jobs on a dataset: one for each seed and fold."""
    if not method.why_only_ranks(dataset.ratings):
        monitor = monitor if method.is_steered else "rmse"
    elif not method.is_steered:
        monitor = DEFAULT_RANKINGS[0]
    data = [dataset.ratings.digest, dataset.ratings.times_digest if method.needs_times else None]
    data += map(" ".join, dataset.features_for(method.model).digests.items())
    libraries = [versions()[name] for name in ("numpy", "numba", "scipy", "optuna")]
    common = [
        code_digest(),
        libraries,
        data,
        dataset.ratings.undirected,
        dataset.split_identity,
        method.identity(),
        monitor,
        scoring.identity(),
    ]

    def job(seed: int, fold: int) -> Job:
        identity = json.dumps([common, seed, fold], sort_keys=True)
        key = hashlib.sha256(identity.encode()).hexdigest()[:32]
        return Job(key, label, method, seed, fold, monitor, scoring)

    return [job(seed, fold) for seed in seeds for fold in dataset.folds]


@dataclass(frozen=True)
class JobRunner:
    """Where the jobs of one dataset run."""

    splits: SplitCache
    threads: int
    side_by_side: int
    cancelled: threading.Event

    def task(self, job: Job, shared_split: SharedSplit) -> Task:
        """Return the task of a job, which shares its split with the other jobs on that split."""
        train, validation = shared_split.split.train, shared_split.split.validation
        dataset = self.splits.dataset
        features = dataset.features_for(job.method.model)
        return Task(
            *(
                train,
                validation,
                job.seed,
                stopping_error(job.monitor),
                self.threads,
                dataset.by_time,
            ),
            shared=shared_split.shared,
            cancelled=self.cancelled,
            random_split=dataset.given is None and not dataset.by_time,
            user_features=features.users,
            item_features=features.items,
        )

    def warm_up(self, job: Job) -> None:
        """Compile what the job will call, so that compiling does not slow other runs."""
        with suppress(Exception):  # the run itself will meet and report the same failure
            job.method.model.warm_up(self.task(job, self.splits.get(job.seed, job.fold)))

    def run(self, job: Job) -> Record:
        """A run that diverges or crashes gives a record too."""
        shared_split, dataset = self.splits.get(job.seed, job.fold), self.splits.dataset
        result: dict[str, Any] = {"status": "ok", "settings": job.method.model.resolved()}
        task = self.task(job, shared_split)

        def record(trace: Trace) -> Record:
            return Record(
                key=job.key,
                model=job.method.name,
                dataset=dataset.facts,
                features=dataset.features_for(job.method.model).digests,
                split=_split_facts(dataset, shared_split.split, job.fold),
                seed=job.seed,
                monitor=job.monitor,
                **(_account(trace) | result),
                conditions=conditions(self.threads, self.side_by_side),
                versions=versions(),
                code=code_digest(),
                created=datetime.now(UTC).isoformat(timespec="seconds"),
            )

        try:
            outcome = job.method.fit(task, goal=Goal(job.monitor, job.scoring.favourite))
            result |= {"seconds": task.trace.seconds, "settings": outcome.model.resolved()}
            trained = Trained.of(outcome.scorer, task)
            predicts = not job.method.why_only_ranks(dataset.ratings)
            result |= score(trained, shared_split.split, job.scoring, task, predicts)
            result["search"] = outcome.search
            return record(task.trace)
        except DivergedError as error:
            result |= {"status": "diverged", "message": str(error)}
            return record(task.trace)
        except MetricError as error:
            result |= {"status": "crashed", "message": str(error)}
            return record(task.trace)
        except Exception as error:
            result |= {"status": "crashed", "message": job.method.explain(error), "metrics": {}}
            return record(Trace())  # a plug-in may have left anything in the task's


def _split_facts(dataset: Dataset, split: Split, fold: int) -> SplitFacts:
    return SplitFacts(
        plan=dataset.split_name,
        fold=fold,
        train=len(each_once(split.train)),
        validation=len(each_once(split.validation)) if split.validation else 0,
        test=len(each_once(split.test)),
        reuses_test=dataset.by_time or dataset.given is not None,
    )


def _account(trace: Trace) -> dict[str, Any]:
    def short(value: float | None) -> float | None:
        return float(f"{value:.7g}") if value is not None and math.isfinite(value) else None

    columns = dict.fromkeys(name for row in trace.curve for name in row)
    names = ("iterations", "best_iteration", "passes", "seconds", "stop_reason", "unit", "counts")
    curve = {name: [short(row.get(name)) for row in trace.curve] for name in columns}
    return {name: getattr(trace, name) for name in names} | {"curve": curve}
