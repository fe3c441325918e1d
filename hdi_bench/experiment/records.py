"""What is stored: a record of each run, and a manifest of each experiment. See docs/formats.md."""

import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import psutil
from pydantic import BaseModel, ConfigDict

from hdi_bench import __version__
from hdi_bench.machine import core_count

FORMAT = 1


class Stored(BaseModel):
    """The base class of what is stored as JSON in a results folder."""

    model_config = ConfigDict(defer_build=True)


class DatasetFacts(Stored):
    """The name, digest and size of a run's dataset."""

    name: str
    digest: str
    ratings: int
    users: int
    items: int
    synthetic: bool
    catalogued: bool
    """Loaded by its catalogue name, and so checked to be that dataset."""
    undirected: bool = False
    """`ratings` then counts both directions of an edge, and the split's sizes count it once."""
    interactions: bool = False


class SplitFacts(Stored):
    """How a run's ratings were split, and the size of each part."""

    plan: str
    fold: int
    train: int
    validation: int
    test: int
    reuses_test: bool
    """Every repeat tests on the same ratings."""


class FavouriteFacts(Stored):
    """The test ratings that a run's ranking metrics rest on."""

    lowest: float
    """The lowest rating that counts as a favourite."""
    ratings: int
    users: int


class Conditions(Stored):
    """What a run's seconds depend on."""

    threads: int
    side_by_side: int
    cpu: str
    cores: int
    memory_gb: float
    system: str


class Record(Stored):
    """The settings, outcome and cost of one run."""

    format: int = FORMAT
    key: str
    status: Literal["ok", "diverged", "crashed"]
    message: str | None = None
    model: str
    settings: dict[str, Any]
    dataset: DatasetFacts
    features: dict[str, str] = {}
    """The digests of the `user_features` and `item_features` that the model was given."""
    split: SplitFacts
    seed: int
    monitor: str
    metrics: dict[str, float | None] = {}
    higher_is_better: dict[str, bool] = {}
    """For each metric from a plug-in, so that a table does not need the plug-in."""
    cold_pairs: int | None = None
    loses_to_mean: bool = False
    """Both its RMSE and its MAE are clearly worse than those of the mean training rating."""
    not_positive: int | None = None
    """How many test ratings MRE and NPRE leave out."""
    favourites: FavouriteFacts | None = None
    unit: float | None = None
    iterations: int
    best_iteration: int | None
    passes: int
    seconds: float
    stop_reason: str | None
    counts: dict[str, int]
    search: dict[str, Any] | None = None
    conditions: Conditions
    versions: dict[str, str]
    code: str
    created: str
    curve: dict[str, list[float | None]]


class ManifestRow(Stored):
    """The keys of the records of one model on one dataset, with one split."""

    dataset: str
    """A key of the manifest's `datasets`. If there are several splits, it ends with the split."""
    model: str
    records: list[str]
    # Older manifests lack the rest.
    base_dataset: str | None = None
    split: str | None = None
    density: float | None = None
    base_model: str | None = None
    swept: dict[str, Any] = {}
    own_settings: dict[str, Any] = {}


class Manifest(Stored):
    """An experiment: its config, and the records that make up its table."""

    format: int = FORMAT
    name: str
    split: str
    monitor: str
    metrics: list[str]
    config: Any
    datasets: dict[str, DatasetFacts]
    not_run: dict[str, str]
    """Datasets that were not available, and how to get each."""
    rows: list[ManifestRow]
    config_digests: list[str] = []
    """Of the config's path and of its content, which tell it from another with this name."""

    @property
    def record_keys(self) -> set[str]:
        """The keys of all the experiment's records."""
        return {key for row in self.rows for key in row.records}


@cache
def versions() -> dict[str, str]:
    """Return the versions of hdi-bench, Python and the numerical libraries, by name."""
    libraries = {name: version(name) for name in ("numpy", "numba", "scipy", "optuna")}
    return {"hdi-bench": __version__, "python": platform.python_version(), **libraries}


@cache
def conditions(threads: int, side_by_side: int) -> Conditions:
    """Return this machine's description, for `side_by_side` parallel runs of `threads` each."""
    return Conditions(
        threads=threads,
        side_by_side=side_by_side,
        cpu=_cpu_name(),
        cores=core_count(),
        memory_gb=round(psutil.virtual_memory().total / 1e9),
        system=f"{platform.system()} {platform.machine()}",
    )


def _cpu_name() -> str:
    listing = Path("/proc/cpuinfo")
    for line in listing.read_text().splitlines() if listing.exists() else ():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
