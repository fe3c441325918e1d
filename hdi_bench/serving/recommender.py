"""A trained model that takes and returns the user's own ids."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack, overload

import numpy as np
import pyarrow as pa

from hdi_bench.arrays import Floats
from hdi_bench.data.read_options import ReadOptions
from hdi_bench.keywords import ReadingKeywords
from hdi_bench.machine import core_count, using_cores
from hdi_bench.models.similarity import Similarity
from hdi_bench.serving.fold_in import fold_in
from hdi_bench.serving.lists.files import list_files
from hdi_bench.serving.lists.order import Order
from hdi_bench.serving.lists.recommend import Listing
from hdi_bench.serving.lists.similar import similar_table, similarity_of
from hdi_bench.serving.model_file import ModelContents, read_model, strip_users, write_model
from hdi_bench.serving.predict import indexed_pairs, prediction_table
from hdi_bench.serving.python_values import (
    data_frame,
    frame_by_id,
    is_single,
    require_count,
)
from hdi_bench.serving.reading import read_new

if TYPE_CHECKING:
    import pandas as pd

Id = str | bytes | float | np.number[Any]


@dataclass(frozen=True, eq=False, repr=False)
class Recommender(ModelContents):
    """A trained model that predicts and recommends with your own user and item ids.

    `hb.fit` and `hb.load_model` return one. The id 196 and the id "196" are the same.

    Attributes:
        about: The model's name and `settings`, its `validation` errors, and facts of its data.
        user_ids: The ids of the users that it knows. `user_ids.text.to_pylist()` lists them.
        item_ids: The ids of the items that it knows.
        trained: The scorer and its fallback for cold pairs, which work on indices.
        rated: The items that each user has rated, which `recommend` leaves out.
        kept: The ratings of those items, and their times. `rated_values` gives the ratings.
    """

    def __repr__(self) -> str:
        users, items = len(self.user_ids), len(self.item_ids)
        return f"<hdi-bench model {self.about['model']}: {users:,} users, {items:,} items>"

    @overload
    def predict(
        self, users: Id, items: Id, times: Any = None, jobs: int | None = None
    ) -> np.float32:
        """Predict the rating of a single user and item."""

    @overload
    def predict(self, users: Any, items: Any, times: Any = None, jobs: int | None = None) -> Floats:
        """Predict an array of ratings."""

    def predict(
        self, users: Any, items: Any, times: Any = None, jobs: int | None = None
    ) -> Floats | np.float32:
        """Predict a rating for each pair of a user and an item. Unknown ids are allowed.

        Args:
            users: A user id for each pair. A single id is broadcast.
            items: An item id for each pair. A single id is broadcast.
            times: One time, or one for each pair: Unix seconds, datetimes or ISO dates. Only a
                model that was fitted with `use_time` needs or reads them.
            jobs: The most cores to use. None uses all of them.

        Returns:
            An array of ratings within the scale, or one number for a single user and item.
        """
        ratings, _ = self.trained.predict(
            *indexed_pairs(self, users, items, times), core_count(jobs)
        )
        return ratings[0] if is_single(users) and is_single(items) else ratings

    def predict_frame(
        self, users: Any, items: Any, times: Any = None, interval: float | None = None
    ) -> "pd.DataFrame":
        """Predict ratings as a DataFrame, which can include prediction intervals.

        Args:
            users: A user id for each pair. A single id is broadcast.
            items: An item id for each pair. A single id is broadcast.
            times: The pairs' times, as for `predict`.
            interval: The probability that an interval holds its rating, such as 0.9. Of the
                built-in models, only `auto` gives intervals.

        Returns:
            The columns `user`, `item`, `prediction` and `cold`, which is true where the user or
            the item has no rating. With `interval`, also `low` and `high`.
        """
        return self.prediction_table(users, items, times, interval).to_pandas()

    def prediction_table(
        self,
        users: Any,
        items: Any,
        times: Any = None,
        interval: float | None = None,
        jobs: int | None = None,
    ) -> pa.Table:
        """Predict ratings as an Arrow table, which needs no pandas.

        Args:
            users: A user id for each pair. A single id is broadcast.
            items: An item id for each pair. A single id is broadcast.
            times: The pairs' times, as for `predict`.
            interval: The probability that an interval holds its rating, such as 0.9.
            jobs: The most cores to use. None uses all of them.

        Returns:
            The columns of `predict_frame`.
        """
        return prediction_table(self, users, items, times, interval, core_count(jobs))

    def recommend(
        self,
        users: Any = None,
        top: int = 10,
        ratings: Any = None,
        jobs: int | None = None,
        *,
        candidates: Any = None,
        exclude: Any = None,
        min_ratings: int = 0,
        order: Order | None = None,
        explain: bool = False,
        labels: Any = None,
        encoding: str | None = None,
    ) -> "pd.DataFrame":
        """List the best items for each user, without those that the user has rated.

        Args:
            users: One user id or several. None means the users of `ratings`, else those of
                `candidates`, else all. An unknown user gets popular items.
            top: The most items to list for each user.
            ratings: New ratings to fold in first, for this call only. See `fold_in`.
            jobs: The most cores to use. None uses all of them.
            candidates: The only items to choose from: a list of ids, or a path or a DataFrame
                with an `item` column. With a `user` column too, each user has their own.
            exclude: Items to leave out, in the same forms.
            min_ratings: Leave out the items that had fewer ratings in training.
            order: `likely` puts first what a user is likely to rate and like, and `rating` the
                highest prediction. None is `likely`, except that a model of a graph, or one
                that version 0.1.0 saved, keeps the order that it has in experiments.
            explain: Name the user's own items that count most for each recommendation.
            labels: A path or a DataFrame with a row for each item, such as its title.
            encoding: That of the files of candidates, exclusions and labels, if it is not UTF-8.

        Returns:
            The columns `user`, `rank` (from 1), `item` and `prediction`, then those of `labels`,
            and with `explain` also `because_1` to `because_3`. The prediction falls down a list
            only with `order="rating"`. A model that predicts no ratings has no `prediction`.
        """
        tables = self.recommendation_tables(
            *(users, top, ratings, jobs),
            candidates=candidates,
            exclude=exclude,
            min_ratings=min_ratings,
            order=order,
            explain=explain,
            labels=labels,
            encoding=encoding,
        )
        return data_frame(pa.concat_tables(tables))

    def recommendation_tables(
        self,
        users: Any = None,
        top: int = 10,
        ratings: Any = None,
        jobs: int | None = None,
        *,
        candidates: Any = None,
        exclude: Any = None,
        min_ratings: int = 0,
        order: Order | None = None,
        explain: bool = False,
        labels: Any = None,
        encoding: str | None = None,
    ) -> Iterator[pa.Table]:
        """List the best items for a batch of users at a time, to limit memory.

        Args:
            users: One user id, several, or None, as for `recommend`.
            top: The most items to list for each user.
            ratings: New ratings to fold in first, for this call only.
            jobs: The most cores to use. None uses all of them.
            candidates: The only items to choose from, as for `recommend`.
            exclude: Items to leave out.
            min_ratings: Leave out the items that had fewer ratings in training.
            order: `likely`, `rating`, or None for the model's default.
            explain: Name the user's own items that count most for each recommendation.
            labels: A path or a DataFrame with a row for each item.
            encoding: That of the files of candidates, exclusions and labels.

        Returns:
            An iterator of Arrow tables with the columns of `recommend`.
        """
        require_count("top", top, least=1)
        model = self
        if ratings is not None:
            with using_cores(jobs):
                new = read_new(self, ratings)
            users = new.user_ids.take(np.arange(new.n_users)) if users is None else users
            model = fold_in(self, new)
        filters, names = list_files(model, candidates, exclude, min_ratings, labels, encoding)
        listing = Listing(model, int(top), filters, order, explain, names, core_count(jobs))
        return listing.tables(users)

    def similar(
        self,
        items: Any,
        top: int = 10,
        *,
        candidates: Any = None,
        exclude: Any = None,
        min_ratings: int = 0,
        labels: Any = None,
        encoding: str | None = None,
    ) -> "pd.DataFrame":
        """List the items that are most like each of `items`. Barely rated ones count for less.

        Args:
            items: One item id or several, which the model must know.
            top: The most similar items to list for each.
            candidates: The only items to choose from: a list of ids, a path or a DataFrame.
            exclude: Items to leave out, in the same forms.
            min_ratings: Leave out the items that had fewer ratings in training.
            labels: A path or a DataFrame with a row for each item, such as its title.
            encoding: That of the files of candidates, exclusions and labels, if it is not UTF-8.

        Returns:
            The columns `item`, `rank` (from 1), `similar` and `similarity`, which is between 0
            and 1. With `labels`, also those of the similar item, and the title of `item`.
        """
        files = list_files(self, candidates, exclude, min_ratings, labels, encoding)
        return data_frame(similar_table(self, self._similarity, items, top, *files))

    @cached_property
    def _similarity(self) -> Similarity:
        return similarity_of(self)

    def fold_in(self, ratings: Any, **options: Unpack[ReadingKeywords]) -> Self:
        """Learn new users, or new ratings of known users, without training again.

        Args:
            ratings: Anything that `hb.load` takes. Ratings of unknown items are left out.
                For an undirected model they are edges, and one known node is enough.
            **options: Reading options, where the ratings differ from the model's own file.

        Returns:
            A new `Recommender`. The items and all other users are unchanged. In an undirected
            model, so are all pairs of other nodes.

        Raises:
            InputError: The ratings are outside the model's scale, or the model cannot fold in.
        """
        return fold_in(self, read_new(self, ratings, ReadOptions.parse(options)))

    def update(
        self,
        ratings: Any,
        *,
        user_features: Any = None,
        item_features: Any = None,
        jobs: int | None = None,
        **options: Unpack[ReadingKeywords],
    ) -> Self:
        """Continue training with new ratings, users and items.

        Args:
            ratings: Anything that `hb.load` takes. A rating replaces an earlier one of the same
                pair, and interactions add up.
            user_features: A path or a DataFrame that replaces the model's table of all users.
            item_features: The same for the items.
            jobs: The most cores to use. None uses all of them.
            **options: Reading options, where the ratings differ from the model's own file.

        Returns:
            A new `Recommender`, in which all users and items may have changed.

        Raises:
            InputError: The ratings are outside the model's scale, or the model lacks its own.
        """
        from hdi_bench.serving.update import update

        reading = ReadOptions.parse(options)
        with using_cores(jobs):
            threads, new = core_count(), read_new(self, ratings, reading)
        features = {"user_features": user_features, "item_features": item_features}
        return update(self, new, features, threads, reading.encoding)

    def evaluate(
        self,
        ratings: Any,
        metrics: str | Sequence[str] = (),
        *,
        interval: float = 0.9,
        favourite: float | None = None,
        jobs: int | None = None,
        **options: Unpack[ReadingKeywords],
    ) -> "pd.DataFrame":
        """Score the model on ratings that it has not seen, beside `bias` and `popular`.

        Args:
            ratings: Anything that `hb.load` takes. Pairs that the model has are left out.
            metrics: Names such as "rmse" or "ndcg@10". By default, errors, interval coverage and
                ranking, as far as the model has them. docs/evaluating.md lists them.
            interval: The level of the prediction intervals to check.
            favourite: The lowest rating that counts as liked, for ranking metrics.
            jobs: The most cores to use. None uses all of them.
            **options: Reading options, where the ratings differ from the model's own file.

        Returns:
            The column `model` and one for each metric, with this model in the first row. A value
            that is not defined is NaN. `attrs` counts the `scored`, `cold` and `left_out` pairs.

        Raises:
            InputError: The ratings do not suit the model, or none is new to it.
        """
        from hdi_bench.serving.evaluate import Request, evaluate

        names = [metrics] if isinstance(metrics, str) else metrics or ()
        request = Request.parse({"metrics": names, "interval": interval, "favourite": favourite})
        with using_cores(jobs):
            given = read_new(self, ratings, ReadOptions.parse(options))
        found = evaluate(self, given, request, core_count(jobs))
        found.log_notes()
        return found.to_frame()

    def user_factors(self) -> "pd.DataFrame":
        """Export the users' factors.

        Returns:
            A DataFrame indexed by user id, with whichever the model has of the columns `bias`,
            `factor_1`, `factor_2` and so on, and `offset`. The factors' prediction is both biases
            plus the dot product of the other columns with those of `item_factors`.

        Raises:
            InputError: The model has neither factors nor biases.
        """
        return frame_by_id(self.trained.scorer.factor_tables()[0], self.user_ids, "user")

    def item_factors(self) -> "pd.DataFrame":
        """Export the items' factors.

        Returns:
            A DataFrame indexed by item id, with the same columns as `user_factors`.

        Raises:
            InputError: The model has neither factors nor biases.
        """
        return frame_by_id(self.trained.scorer.factor_tables()[1], self.item_ids, "item")

    def save(self, path: str | Path, *, without_users: bool = False) -> None:
        """Write the model as one .npz file, which `hb.load_model` opens.

        Only its owner can read the file, since it holds every id and every rating.

        Args:
            path: Where to write. An earlier model is replaced once the new one is complete.
                Any other file is left as it is, with an `InputError`.
            without_users: Leave out every user's id, features, factors and ratings. Such a model
                serves users by `fold_in`, or by `recommend(ratings=...)`.
        """
        write_model(strip_users(self) if without_users else self, Path(path))


def load_model(path: str | Path) -> Recommender:
    """Open a saved model. This runs no code from the file.

    Args:
        path: A file from `Recommender.save` or `hdi-bench fit`. If a plug-in defined its scorer,
            call `hb.load_plugin` first.

    Returns:
        The `Recommender` that was saved.

    Raises:
        InputError: The file is missing, damaged, or of a newer format.
    """
    return Recommender(**vars(read_model(path)))
