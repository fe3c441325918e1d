"""What every model provides, built in or not: `Model.fit` turns a task into a `Scorer`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from hdi_bench.arrays import Floats, Indices, Times
from hdi_bench.data.ratings import Ratings
from hdi_bench.errors import InputError
from hdi_bench.models.task import Task
from hdi_bench.settings import Settings

MAX_RANK = 1024
MAX_ITERATIONS = 1_000_000


class Scorer(ABC):
    """What training learned, in the ratings' own units, with users and items as indices.

    To be saved, a scorer is a dataclass whose fields are NumPy arrays, numbers or None.
    """

    is_costly: ClassVar[bool] = False
    """`predict` is slow enough to be worth sharing among threads, each with its own users."""

    @abstractmethod
    def predict(self, users: Indices, items: Indices, times: Times | None) -> Floats:
        """Unclipped ratings for pairs whose user and item both occur in the training data."""

    def predict_cold(self, users: Indices, items: Indices, times: Times | None) -> Floats | None:
        """Ratings for pairs with an UNKNOWN user or item. None leaves them to the bias baseline."""
        return None

    def ranking_scores(self, users: Indices, n_items: int) -> Floats:
        """A row of scores over all items for each of a few users: higher is recommended first."""
        items = np.tile(np.arange(n_items, dtype=np.int32), len(users))
        return self.predict(np.repeat(users, n_items), items, None).reshape(len(users), n_items)

    def interval(
        self, users: Indices, items: Indices, times: Times | None, level: float
    ) -> tuple[Floats, Floats]:
        """Bounds that hold the rating with probability `level`. Pairs may be cold."""
        raise InputError("This model gives no intervals. The model 'auto' does.")

    def fold_in(self, new: Ratings, noise: float) -> Self:
        """A copy with `new.n_users` users, in which those who have ratings in `new` are learned.

        Items stay as they are. `noise` is the variance of this model's errors.
        """
        raise InputError("This model cannot fold in new ratings. Fit it again with them.")

    def factor_tables(self) -> tuple[dict[str, Floats], dict[str, Floats]]:
        """Named columns for the users, and for the items."""
        raise InputError("This model has no factors.")

    @property
    def needs_times(self) -> bool:
        return False


class Part(Settings):
    """A model, an update rule or a controller. Its fields are its settings."""

    search_space: ClassVar[Mapping[str, tuple[float, float]]] = {}
    """The ranges that `tune` searches when a config names none."""


class Model(Part):
    needs_validation: ClassVar[bool] = False
    """`fit` always gets validation data. Where that was set aside, `refit` follows."""

    @abstractmethod
    def fit(self, task: Task) -> Scorer: ...

    def refit(self, task: Task) -> Scorer:
        """Train on all of `task.train`, without validation, as `fit` found best in `task.trace`."""
        return self.fit(task)

    @property
    def needs_times(self) -> bool:
        return False

    def memory(self, ratings: Ratings) -> int:
        """Roughly the bytes that training takes, beyond the ratings."""
        return 0

    def warm_up(self, task: Task) -> None:
        """Compile what `fit` will call, so that compiling slows no run beside it."""

    def parts(self) -> list[Part]:
        return [self]

    def resolved(self) -> dict[str, Any]:
        """Every setting, defaults included."""
        return self.model_dump(mode="json")
