"""A loaded dataset and its splits, which the runs on one split share."""

import hashlib
import threading
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

from hdi_bench.arrays import TRAIN, Parts
from hdi_bench.data.features.load import FeatureTables
from hdi_bench.data.ratings import Ratings
from hdi_bench.evaluation.splits import Split, SplitPlan, for_time_split
from hdi_bench.experiment.records import DatasetFacts
from hdi_bench.models.contract import Model
from hdi_bench.models.task import Shared


@dataclass(frozen=True, eq=False)
class SharedSplit:
    """A split, and the cache of what the runs on it compute only once."""

    split: Split
    shared: Shared = field(default_factory=Shared)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Loaded ratings, and how an experiment splits them."""

    ratings: Ratings
    plan: SplitPlan
    given: Parts | None = None
    """The parts that the dataset's own files set. They override the plan."""
    catalogued: bool = False
    features: FeatureTables = field(default_factory=FeatureTables)

    def features_for(self, model: Model) -> FeatureTables:
        """Return the features that `model` gets. One that ignores them keeps its records."""
        return self.features if model.uses_features else FeatureTables()

    @cached_property
    def _to_split(self) -> Ratings:
        return for_time_split(self.ratings) if self.by_time else self.ratings

    @property
    def folds(self) -> range:
        """The fold numbers for each seed: only 0, unless the split has folds."""
        return range(1 if self.given is not None else self.plan.folds or 1)

    @property
    def by_time(self) -> bool:
        """Whether the ratings are split by time."""
        return self.given is None and self.plan.by == "time"

    @property
    def split_name(self) -> str:
        """The split as text, for tables and records."""
        return "given files" if self.given is not None else str(self.plan)

    @cached_property
    def density(self) -> float:
        """The fraction of the ratings that is in the training part."""
        return self.plan.shares[0] if self.given is None else float((self.given == TRAIN).mean())

    @cached_property
    def facts(self) -> DatasetFacts:
        """What a record stores about the dataset."""
        ratings = self.ratings
        return DatasetFacts(
            name=ratings.name,
            digest=ratings.digest,
            ratings=len(ratings),
            users=ratings.n_users,
            items=ratings.n_items,
            synthetic=ratings.synthetic,
            catalogued=self.catalogued,
            undirected=ratings.undirected,
            interactions=ratings.interactions,
        )

    @cached_property
    def split_identity(self) -> Any:
        """A JSON value that identifies the splits, given the ratings, seed and fold."""
        if self.given is not None:
            return hashlib.sha256(self.given.tobytes()).hexdigest()
        sizes = [self.plan.sizes(self.ratings, fold).tolist() for fold in self.folds]
        return [sizes, self.ratings.times_digest if self.by_time else None]

    def split(self, seed: int, fold: int) -> Split:
        """Return the split for this `seed` and `fold`."""
        parts = self.plan.parts(self.ratings, seed, fold) if self.given is None else self.given
        return Split.of(self._to_split, parts)


class SplitCache:
    """Keeps the latest split of a dataset, and any other that a run still uses."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self._lock = dataset, threading.Lock()
        self._alive: WeakValueDictionary[tuple[int, int], SharedSplit] = WeakValueDictionary()
        self._latest: SharedSplit | None = None

    def get(self, seed: int, fold: int) -> SharedSplit:
        """Return the split for this `seed` and `fold`, and make it if it is not cached."""
        with self._lock:
            self._latest = self._alive.get((seed, fold))
            if self._latest is None:
                self._latest = self._alive[seed, fold] = SharedSplit(self.dataset.split(seed, fold))
            return self._latest
