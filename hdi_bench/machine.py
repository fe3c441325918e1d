"""The available cores and memory."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from numbers import Integral
from pathlib import Path

import psutil
from threadpoolctl import threadpool_limits

from hdi_bench.errors import InputError

_CGROUP = Path("/sys/fs/cgroup")
_MEMBERSHIPS = Path("/proc/self/cgroup")
_JOBS: ContextVar[int | None] = ContextVar("jobs", default=None)


def core_count(jobs: int | None = None) -> int:
    """Return how many cores to use: `jobs`, limited to those that this process may run on."""
    if jobs is not None and not (isinstance(jobs, Integral) and jobs >= 1):
        raise InputError(f"jobs must be a whole number, at least 1, found {jobs!r}.")
    jobs = jobs or _JOBS.get()
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(min(jobs or math.inf, allowed or 1, _cpu_quota()))


@contextmanager
def using_cores(jobs: int | None) -> Iterator[None]:
    """Make `jobs` the default of `core_count` on this thread, for the reader to follow."""
    token = _JOBS.set(core_count(jobs))
    try:
        yield
    finally:
        _JOBS.reset(token)


@cache
def _cpu_quota() -> float:
    """The least limit of a container or a batch job, in cores."""
    quotas = [math.inf]
    for group in _control_groups("cpu"):
        limit = _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(limit) == 2:
            quotas.append(math.ceil(limit[0] / limit[1]))
    return min(quotas)


def free_memory() -> int:
    """Return the bytes that can still be allocated, within a container's or a batch job's limit."""
    used = psutil.Process().memory_info().rss
    within_limits = [
        max(limit - used, 0)
        for group in _control_groups("memory")
        for limit in _numbers(group, "memory.max", "memory.limit_in_bytes")
    ]
    return int(min([psutil.virtual_memory().available, *within_limits]))


def _control_groups(controller: str) -> set[Path]:
    """The folders of this process's cgroup and of those above it, in the layouts v2 and v1."""
    groups = {_CGROUP}
    with suppress(OSError, ValueError):
        for line in _MEMBERSHIPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(path.lstrip("/"))
                groups |= {_CGROUP / controllers / group for group in (own, *own.parents)}
    return groups


def _numbers(group: Path, *files: str) -> list[int]:
    """The numbers in those `files` that exist, without "max" and -1, which mean no limit."""
    words = []
    for file in files:
        with suppress(OSError):
            words += (group / file).read_text().split()
    return [int(word) for word in words if word.isdigit()]


def require_memory(needed: int, purpose: str, advice: str = "") -> None:
    """Raise an `InputError` that names `purpose` if fewer than `needed` bytes are free."""
    free = free_memory()
    if needed > free:
        raise InputError(
            f"{purpose} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free. {advice}".rstrip()
        )


class _OneBlasThread:
    """BLAS's thread count is global, so it is restored only when the last parallel run ends."""

    def __init__(self) -> None:
        self._lock, self._limits, self._holders = threading.Lock(), ExitStack(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            self._limits.enter_context(threadpool_limits(1, user_api="blas"))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limits.close()


one_blas_thread = _OneBlasThread()
"""Inside, the BLAS libraries loaded so far round the same way whatever the number of cores."""
