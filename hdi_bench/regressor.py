"""A scikit-learn estimator. It follows that library's protocol, and works without it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from hdi_bench.api import fit
from hdi_bench.data.load import load_pairs
from hdi_bench.data.ratings import Pairs
from hdi_bench.data.read_options import ReadOptions
from hdi_bench.errors import InputError
from hdi_bench.keywords import RegressorKeywords
from hdi_bench.methods.by_name import setting_fields

if TYPE_CHECKING:
    from hdi_bench.serving.recommender import Recommender

_COLUMN_OPTIONS = ("user", "item", "time", "day_first", "year_first", "unix_times")


class Regressor:
    """A rating model for scikit-learn's `cross_val_score`, `GridSearchCV` and pipelines.

    `X` is a DataFrame with a user and an item column, and perhaps a time column, named as in a
    ratings file. It can also be an array with those columns in that order. `y` holds the ratings.

    Args:
        model: A model's name, such as "auto", "als" or "svd++".
        **settings: Any keywords of `hb.fit`, such as `rank=10`, `seed=1` or `user="customer"`.
            They are checked by `fit`. A search can also set those that are not given here.

    Attributes:
        recommender_: After `fit`, the `Recommender`, which also makes lists and can be saved.
    """

    _estimator_type = "regressor"  # read by scikit-learn before 1.6
    recommender_: "Recommender"

    def __init__(self, model: str = "auto", **settings: Unpack[RegressorKeywords]) -> None:
        self.model = model
        self.settings: dict[str, Any] = dict(settings)

    def __repr__(self) -> str:
        keywords = (f"{name}={value!r:.60}" for name, value in self.get_params().items())
        return f"Regressor({', '.join(keywords)})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give the parameters that were set.

        Args:
            deep: Has no effect, since no parameter is an estimator.

        Returns:
            The `model` and the settings, by name.
        """
        return {"model": self.model, **self.settings}

    def set_params(self, **params: Any) -> Self:
        """Change parameters, or add settings.

        Args:
            **params: The `model`, or any of its settings.

        Returns:
            This estimator.
        """
        self.model = params.pop("model", self.model)
        self.settings = self.settings | params
        return self

    def fit(self, X: Any, y: Any) -> Self:
        """Train the model, as `hb.fit` does.

        Args:
            X: The user and the item of each rating.
            y: The ratings.

        Returns:
            This estimator.

        Raises:
            InputError: The data or a setting is wrong, or the model predicts no ratings.
        """
        import pyarrow as pa

        from hdi_bench.serving.predict import require_predictions

        own = setting_fields(self.model, self.settings)
        settings = dict(self.settings)
        options = {k: settings.pop(k) for k in _COLUMN_OPTIONS if k in settings and k not in own}
        reading = ReadOptions.parse(options)
        pairs = _pairs(X, reading)
        columns = {"user": pairs.users, "item": pairs.items, "rating": _ratings(y, len(pairs))}
        if pairs.times is not None:
            columns["timestamp"] = pairs.times.astype("datetime64[s]")
        recommender = fit(pa.table(columns), self.model, **settings)
        require_predictions(recommender)
        self.recommender_, self._reading = recommender, reading
        self._columns = list(getattr(X, "column_names", getattr(X, "columns", ())))
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Predict ratings. Users and items that `fit` did not see are allowed.

        Args:
            X: The user and the item of each pair, with the columns that `fit` got.

        Returns:
            A rating for each row of `X`.
        """
        if not hasattr(self, "recommender_"):
            raise InputError("This Regressor is not fitted yet. Call `fit` first.")
        pairs, jobs = _pairs(X, self._reading, self._columns), self.settings.get("jobs")
        predictions = self.recommender_.predict(pairs.users, pairs.items, pairs.times, jobs)
        return np.asarray(predictions, np.float64)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the predictions as scikit-learn's regressors do. This needs scikit-learn.

        Args:
            X: The user and the item of each rating.
            y: The true ratings.
            sample_weight: A weight for each rating, or None.

        Returns:
            R squared, the coefficient of determination. Higher is better.
        """
        from sklearn.metrics import r2_score

        return float(r2_score(y, self.predict(X), sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, RegressorTags, Tags, TargetTags

        return Tags(
            estimator_type="regressor",
            target_tags=TargetTags(required=True),
            regressor_tags=RegressorTags(),
            input_tags=InputTags(categorical=True, string=True),
        )


def _pairs(table: Any, reading: ReadOptions, fitted_columns: Sequence[Any] = ()) -> Pairs:
    """An array has the `fitted_columns` if it has as many, and otherwise the usual ones."""
    if not hasattr(table, "columns"):
        import pandas as pd

        # A list may mix text and numbers, which NumPy would turn into one type.
        array = table if isinstance(table, np.ndarray) else np.asarray(table, object)
        is_alike = array.shape[1:] == (len(fitted_columns),)
        if not is_alike and array.shape[1:] not in ((2,), (3,)):
            raise InputError(
                "X should have a user column, an item column and perhaps a time column, "
                f"but its shape is {array.shape}."
            )
        names = fitted_columns if is_alike else ["user", "item", "timestamp"][: array.shape[1]]
        table = pd.DataFrame(array, columns=names).infer_objects()
    pairs = load_pairs(table, reading)
    if len(pairs) != len(table):
        raise InputError(f"{len(table) - len(pairs):,} rows of X have no user and no item.")
    return pairs


def _ratings(values: Any, count: int) -> NDArray[np.float64]:
    try:
        ratings = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"y should hold numbers: {error}.") from None
    if ratings.shape not in ((count,), (count, 1)):
        raise InputError(f"X has {count:,} rows, but the shape of y is {ratings.shape}.")
    return ratings.ravel()
