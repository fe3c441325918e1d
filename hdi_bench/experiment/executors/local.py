"""Running jobs on this machine: in parallel, with any spare cores as threads within a run."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from hdi_bench.experiment.datasets import SplitCache
from hdi_bench.experiment.jobs import Job, JobRunner
from hdi_bench.experiment.plan import Batch
from hdi_bench.experiment.records import Record
from hdi_bench.machine import free_memory, one_blas_thread, require_memory
from hdi_bench.threads import run_interruptibly

OnRecord = Callable[[Job, Record], None]

_WORKING_BYTES = 8  # for each rating: the parts' labels, masks and test predictions


def memory_for(batch: Batch) -> dict[str, int]:
    """Return the bytes that one run needs, its split included, for each model in `batch`."""
    ratings = batch.dataset.ratings
    split = len(ratings) * (12 + 8 * (ratings.times is not None) + _WORKING_BYTES)
    methods = {job.label: job.method for job in batch.jobs}
    return {
        label: split + method.memory(ratings, batch.dataset.features_for(method.model))
        for label, method in methods.items()
    }


def require_batch_memory(batch: Batch) -> None:
    """Raise an `InputError` if one run of any model in `batch` would not fit in memory."""
    methods = {job.label: job.method for job in batch.jobs}
    for label, needed in memory_for(batch).items():
        advice = methods[label].memory_advice(batch.dataset.ratings)
        require_memory(needed, f"{label} on {batch.label}", advice)


def run_locally(batch: Batch, cores: int, on_record: OnRecord) -> None:
    """Run `batch` on `cores`, and call `on_record` as each job ends.

    When memory does not hold one run for each core, fewer run at a time.
    """
    free = free_memory()
    capacity = {
        label: max(1, min(cores, free // size)) for label, size in memory_for(batch).items()
    }
    for limit in sorted(set(capacity.values()), reverse=True):
        jobs = [job for job in batch.jobs if capacity[job.label] == limit]
        slots = min(limit, len(jobs))
        runner = JobRunner(SplitCache(batch.dataset), cores // slots, slots, threading.Event())
        with one_blas_thread():
            # Compiling and importing hold the GIL, which would add to any run's seconds.
            first = jobs[0]
            models = {job.label: replace(job, seed=first.seed, fold=first.fold) for job in jobs}
            warm_ups = [partial(runner.warm_up, job) for job in models.values()]
            run_interruptibly(warm_ups, 1, runner.cancelled)
            work = [partial(_run, runner, job, on_record) for job in jobs]
            run_interruptibly(work, slots, runner.cancelled)


def _run(runner: JobRunner, job: Job, on_record: OnRecord) -> None:
    on_record(job, runner.run(job))
