"""Running jobs on this machine: side by side first, with spare cores as threads within a run."""

import queue
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from hdi_bench.experiment.datasets import Repeats
from hdi_bench.experiment.jobs import Job, Workplace
from hdi_bench.experiment.planning import Batch
from hdi_bench.experiment.records import Record
from hdi_bench.machine import free_memory, one_blas_thread, require_memory

Deliver = Callable[[Job, Record], None]

_WORKING_BYTES = 8  # for each rating: the parts' labels, masks and test predictions
_GRACE_SECONDS = 1.0


def memory_for(batch: Batch) -> dict[str, int]:
    """What one run of each model takes, with its own split."""
    ratings = batch.dataset.ratings
    split = len(ratings) * (12 + 8 * (ratings.times is not None) + _WORKING_BYTES)
    methods = {job.label: job.method for job in batch.jobs}
    return {label: split + method.memory(ratings) for label, method in methods.items()}


def refuse_too_large(batch: Batch) -> None:
    for label, needed in memory_for(batch).items():
        require_memory(needed, f"{label} on {batch.label}")


def run_locally(batch: Batch, cores: int, deliver: Deliver) -> None:
    """Runs too large for every core to have one are held back, to run fewer at a time."""
    free = free_memory()
    fitting = {label: max(1, min(cores, free // size)) for label, size in memory_for(batch).items()}
    for most in sorted(set(fitting.values()), reverse=True):
        jobs = [job for job in batch.jobs if fitting[job.label] == most]
        slots = min(most, len(jobs))
        place = Workplace(Repeats(batch.dataset), cores // slots, slots, threading.Event())
        with one_blas_thread():
            # Compiling and importing hold the GIL, which would add to any run's seconds.
            first = jobs[0]
            models = {job.label: replace(job, seed=first.seed, fold=first.fold) for job in jobs}
            _share_out([partial(place.warm_up, job) for job in models.values()], 1, place.cancelled)
            work = [partial(_run, place, job, deliver) for job in jobs]
            _share_out(work, slots, place.cancelled)


def _run(place: Workplace, job: Job, deliver: Deliver) -> None:
    deliver(job, place.run(job))


def _share_out(work: Sequence[Callable[[], None]], slots: int, cancelled: threading.Event) -> None:
    """Unlike an executor's, these threads cannot hold up Ctrl-C, which a plug-in may ignore."""
    remaining = iter(work)
    endings: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()

    def serve() -> None:
        try:
            while not cancelled.is_set() and (do := next(remaining, None)):
                do()
            endings.put(None)
        except BaseException as error:
            endings.put(error)

    threads = [threading.Thread(target=serve, daemon=True) for _ in range(slots)]
    try:
        for thread in threads:
            thread.start()
        for _ in threads:
            if error := endings.get():
                raise error
    except BaseException:
        cancelled.set()
        deadline = time.monotonic() + _GRACE_SECONDS
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(max(0, deadline - time.monotonic()))
        raise
