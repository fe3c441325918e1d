"""`hb.Regressor` inside scikit-learn's tools, on synthetic ratings."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_regressor
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline

import hdi_bench as hb

FOLDS = KFold(3, shuffle=True, random_state=0)
RMSE = "neg_root_mean_squared_error"


@pytest.fixture
def frame(ratings_file):
    return pd.read_csv(ratings_file).sample(frac=1, random_state=0)


def rmse_by_hand(frame, model, **settings):
    errors = []
    for train, test in FOLDS.split(frame):
        held = frame.iloc[test]
        predictions = hb.fit(frame.iloc[train], model, **settings).predict(held.user, held.item)
        errors.append(((predictions - held.rating) ** 2).mean() ** 0.5)
    return np.array(errors)


def test_a_clone_has_the_settings_and_no_fit(frame):
    fitted = hb.Regressor("als", rank=3, scale=(1, 5)).fit(frame[["user", "item"]], frame.rating)
    copy = clone(fitted).set_params(reg=0.5)
    assert is_regressor(copy) and fitted.get_params() == {
        "model": "als",
        "rank": 3,
        "scale": (1, 5),
    }
    assert repr(copy) == "Regressor(model='als', rank=3, scale=(1, 5), reg=0.5)"
    with pytest.raises(hb.InputError, match="not fitted"):
        copy.predict(frame)


def test_cross_validation_gives_the_errors_of_fit(frame):
    X, y = frame[["user", "item"]], frame.rating
    scores = cross_val_score(hb.Regressor("als", rank=3), X, y, cv=FOLDS, scoring=RMSE)
    assert -scores == pytest.approx(rmse_by_hand(frame, "als", rank=3))
    fitted = make_pipeline(hb.Regressor("bias")).fit(X, y)
    assert fitted.score(X, y) == pytest.approx(
        1 - ((fitted.predict(X) - y) ** 2).mean() / y.var(ddof=0)
    )


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_search_sets_what_was_not_named_and_can_be_pickled(frame, n_jobs):
    X, grid = (
        frame[["user", "item"]],
        [{"model": ["als"], "rank": np.array([1, 4])}, {"model": ["bias"]}],
    )
    search = GridSearchCV(hb.Regressor(jobs=1), grid, cv=FOLDS, scoring=RMSE, n_jobs=n_jobs)
    results = search.fit(X, frame.rating).cv_results_
    expected = [rmse_by_hand(frame, **params).mean() for params in results["params"]]
    assert -results["mean_test_score"] == pytest.approx(expected)
    assert np.array_equal(search.predict(X), pickle.loads(pickle.dumps(search)).predict(X))


def test_the_default_model_takes_times_and_survives_pickling(frame):
    X = frame.drop(columns="rating")
    fitted = hb.Regressor(use_time=True, jobs=1).fit(X, frame.rating)
    expected = hb.fit(frame, use_time=True, jobs=1).predict(X.user, X.item, X.timestamp)
    assert np.array_equal(fitted.predict(X), expected)
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict(X.to_numpy()), expected)


def test_every_form_of_the_pairs_gives_the_same(frame):
    X, y = frame[["user", "item"]], frame.rating
    expected = hb.fit(frame, "bias").predict(X.user, X.item)
    named = X.assign(user="u" + X.user.astype(str))
    for form, options in [
        (X[["item", "user"]], {}),
        (X.to_numpy(float), {}),
        (pd.DataFrame(X.to_numpy()), {}),
        (named.to_numpy().tolist(), {}),
        (named.astype("category"), {}),
        (X.set_axis(["a", "b"], axis=1)[["b", "a"]], {"user": "a", "item": "b"}),
    ]:
        found = hb.Regressor("bias", **options).fit(form, list(y)).predict(form)
        assert found == pytest.approx(expected)


def test_mistakes_are_explained(frame):
    X, y = frame[["user", "item"]], frame.rating
    for estimator, data, message in [
        (hb.Regressor("als", rnak=3), (X, y), "Did you mean 'rank'"),
        (hb.Regressor("ease"), (X, y), "only ranks"),
        (hb.Regressor("bias"), (X.user, y), "a user column, an item column"),
        (hb.Regressor("bias"), (X, y[1:]), "3,000 rows"),
        (hb.Regressor("bias"), (X, y.where(y > 1)), "rating"),
    ]:
        with pytest.raises(hb.InputError, match=message):
            estimator.fit(*data)


def test_it_works_without_scikit_learn():
    program = (
        "import sys; sys.modules['sklearn'] = None; import hdi_bench as hb;"
        "print(hb.Regressor('mean').fit([[1, 1], [1, 2], [2, 1]], [2, 3, 4]).predict([[2, 2]]))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "[3.]\n", done.stderr


def test_an_array_has_the_columns_of_the_frame_that_was_fitted():
    table = pd.DataFrame({"item": np.arange(200) % 7, "user": np.arange(200) // 7})
    estimator = hb.Regressor("bias").fit(table, 1 + table.item % 5)
    assert np.array_equal(estimator.predict(table.to_numpy()), estimator.predict(table))
