"""What every model provides, built in or not: `Model.fit` turns a task into a `Scorer`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from hdi_bench.arrays import Floats, Indices, Times
from hdi_bench.data.features.table import FeatureTable
from hdi_bench.data.ratings import Ratings
from hdi_bench.errors import InputError
from hdi_bench.models.task import Task
from hdi_bench.settings import Settings

MAX_RANK = 1024
MAX_ITERATIONS = 1_000_000


class Scorer(ABC):
    """What training learned, in the ratings' own units, with users and items as indices.

    A subclass must define `predict`. Cold pairs, clipping and ranking are handled for it. To be
    saved, a scorer is a dataclass whose fields are NumPy arrays, numbers or None.

    Attributes:
        is_costly: Set it if `predict` is slow enough to be worth dividing among threads.
    """

    is_costly: ClassVar[bool] = False

    @abstractmethod
    def predict(self, users: Indices, items: Indices, times: Times | None) -> Floats:
        """Predict pairs whose user and item both occur in the training data, or have features.

        Args:
            users: The user index of each pair.
            items: The item index of each pair.
            times: The time of each pair in Unix seconds, or None.

        Returns:
            A rating for each pair, which need not be within the scale.
        """

    def predict_cold(self, users: Indices, items: Indices, times: Times | None) -> Floats | None:
        """Predict pairs whose user or item has no training rating.

        Args:
            users: The user index of each pair, or -1 for a cold user.
            items: The item index of each pair, or -1 for a cold item.
            times: The time of each pair in Unix seconds, or None.

        Returns:
            A rating for each pair. None, the default, leaves them to the bias baseline.
        """
        return None

    def baseline_shares(self, users: Indices, items: Indices) -> Floats | None:
        """Say how much of the `bias` baseline to mix into the predictions. By default, none.

        Args:
            users: User indices, which are -1 for a user without training ratings.
            items: Item indices, in the same way.

        Returns:
            A share from 0 to 1 for each pair, or None.
        """
        return None

    def ranking_scores(self, users: Indices, n_items: int) -> Floats:
        """Score every item for a few users. By default, a score is the predicted rating.

        Args:
            users: The indices of users who have training ratings.
            n_items: The number of items.

        Returns:
            A row for each user and a column for each item. Higher is recommended first.
        """
        return predict_all_items(self.predict, users, n_items, None)

    def interval(
        self, users: Indices, items: Indices, times: Times | None, level: float
    ) -> tuple[Floats, Floats]:
        """Give prediction intervals. By default, this raises an `InputError`.

        Args:
            users: The user index of each pair, or -1 for a cold user.
            items: The item index of each pair, or -1 for a cold item.
            times: The time of each pair in Unix seconds, or None.
            level: The probability that an interval holds its rating.

        Returns:
            The lower bounds and the upper bounds.
        """
        raise InputError("This model gives no intervals. The model 'auto' does.")

    def fold_in(self, new: Ratings, noise: float) -> Self:
        """Learn some users with the items held fixed. By default, this raises an `InputError`.

        Args:
            new: All ratings of the users to learn. New users' indices follow the known ones.
                Where no ratings are predicted, as for interactions, only the new rows.
            noise: The variance of this model's errors, or 0 where no ratings are predicted.

        Returns:
            A copy with `new.n_users` users, of whom only those with ratings in `new` changed.
        """
        raise InputError("This model cannot fold in new ratings. Fit it again with them.")

    def without_users(self) -> Self:
        """Forget every user, but keep what `fold_in` needs. By default, this raises an error.

        Returns:
            A copy with no users, whose `fold_in` learns a new user as this scorer's does.
        """
        raise InputError("This model cannot be saved without users: it lacks `without_users`.")

    def factor_tables(self) -> tuple[dict[str, Floats], dict[str, Floats]]:
        """Export the factors. By default, this raises an `InputError`.

        Returns:
            The users' columns by name, and the items' columns by name.
        """
        raise InputError("This model has no factors.")

    @property
    def needs_times(self) -> bool:
        """Whether `predict` needs the time of each pair."""
        return False


class Ranker(Scorer):
    """A scorer that orders items and predicts no ratings. A subclass defines `ranking_scores`.

    Its model sets `predicts_ratings` to False. Its `fold_in` gets only the new rows, and not the
    earlier ones of the same users.
    """

    def predict(self, users: Indices, items: Indices, times: Times | None) -> Floats:
        raise InputError("This model only ranks items, and predicts no ratings.")

    @abstractmethod
    def ranking_scores(self, users: Indices, n_items: int) -> Floats: ...


def predict_all_items(
    predict: Callable[..., Floats], users: Indices, n_items: int, time: int | None
) -> Floats:
    """Return the predictions at one `time`, with a row for each user and a column for each item."""
    items = np.tile(np.arange(n_items, dtype=np.int32), len(users))
    times = None if time is None else np.full(len(items), time, np.int64)
    return predict(np.repeat(users, n_items), items, times).reshape(len(users), n_items)


class Part(Settings):
    """A model, an update rule or a controller. Its fields are its settings."""

    search_space: ClassVar[Mapping[str, tuple[float, float]]] = {}
    """The ranges that `tune` searches when a config names none."""


class Model(Part):
    """The base class of every model: its settings, and how to train with them.

    A subclass declares each setting as a typed field with a default, as in `rank: int = 5`, and
    defines `fit`. `hb.register` gives it a name. An instance is immutable.

    Attributes:
        needs_validation: Set it if `fit` must get validation data. Where that had to be taken
            from the training data, `refit` follows.
        uses_features: Set it if `fit` reads `task.user_features` and `task.item_features`. The
            scorer must then also predict the ids that have features and no training rating.
        ranks_interactions: Set it if `fit` also learns to rank from interactions, where there are
            no ratings. `task.train.interactions` tells which it got.
        predicts_ratings: Set it to False if the model only ranks, as a `Ranker` does. Such a model
            takes both ratings and interactions.
        search_space: The range of each setting that `tune` searches when a config names none.
    """

    needs_validation: ClassVar[bool] = False
    uses_features: ClassVar[bool] = False
    ranks_interactions: ClassVar[bool] = False
    predicts_ratings: ClassVar[bool] = True

    @abstractmethod
    def fit(self, task: Task) -> Scorer:
        """Train the model.

        Args:
            task: The training data, any validation data, the seed and the threads.

        Returns:
            A `Scorer`, such as `Factors`.
        """

    def refit(self, task: Task) -> Scorer:
        """Train again on all the data, as `fit` found best. By default, this calls `fit`.

        Args:
            task: Has no validation data. `task.trace.replay` holds what `fit` left there.

        Returns:
            The `Scorer` that replaces the one from `fit`.
        """
        return self.fit(task)

    def update(self, task: Task, previous: Scorer, changed: Ratings) -> Scorer:
        """Continue training after new ratings have arrived. By default, this trains afresh.

        Args:
            task: `task.train` has all the ratings, old and new, and there is no validation data.
                Users and items keep their indices, and new ones follow them. Features cover every
                index. If the user gave a new table, its columns may differ from the earlier ones.
            previous: The scorer so far. It has no rows for the new users and items.
            changed: Only the new and the changed ratings, in the same indices. It may be empty.
                For interactions, it has the counts that were added.

        Returns:
            The `Scorer` of all users and items.
        """
        if not self.needs_validation:
            return self.fit(task)
        self.fit(task.with_validation())
        return self.refit(task)

    @property
    def needs_times(self) -> bool:
        """Whether `fit` needs the time of each rating."""
        return False

    def memory(self, ratings: Ratings) -> int:
        """Estimate the memory of training, which limits how many runs go in parallel.

        Args:
            ratings: The ratings to train on.

        Returns:
            Roughly the bytes that training takes beyond the ratings. The default is 0.
        """
        return 0

    def feature_memory(self, features: FeatureTable) -> int:
        """Estimate what one side's features add to `memory`.

        Args:
            features: The table of the users or of the items.

        Returns:
            Roughly the bytes that training takes for them, beyond the table. The default is 0.
        """
        return 0

    def warm_up(self, task: Task) -> None:
        """Compile what `fit` will call, so that compiling slows no run in parallel with it.

        Args:
            task: A task like those that `fit` will get.
        """

    def parts(self) -> list[Part]:
        """List the parts whose code decides this model's results.

        Returns:
            The model itself, and its update rule and controller if it has them.
        """
        return [self]

    def resolved(self) -> dict[str, Any]:
        """Give the settings as a run's record stores them.

        Returns:
            Every setting by name, defaults included, as JSON values.
        """
        return self.model_dump(mode="json")
