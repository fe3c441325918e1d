"""The commands `fit`, `predict`, `recommend` and `similar`, which train and use one model."""

import re
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from hdi_bench.cli.options import Jobs, Plugins, load_plugins, model_names, with_reading_options
from hdi_bench.cli.output import say, until_reader_leaves
from hdi_bench.errors import InputError
from hdi_bench.outputs import FileKind, Inputs, require_output

if TYPE_CHECKING:
    from hdi_bench.data.read_options import ReadOptions

_PREDICTIONS = FileKind.table("a table of predictions", "user,item,prediction,cold(,low,high)?")
_RECOMMENDATIONS = "a table of recommendations", "user,rank,item(,prediction)?"
_SIMILAR = "a table of similar items", "item,rank,similar,similarity"

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model that `fit` saved.")]
Output = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A .csv or .parquet file. By default, CSV on stdout."),
]
Candidates = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Choose only from the items in this file.")
]
Exclude = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Leave out the items in this file.")
]
MinRatings = Annotated[
    int, typer.Option(metavar="N", help="Leave out items with fewer ratings.", show_default=False)
]
LabelsFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Add this table's columns, such as titles.")
]


@with_reading_options
def fit(
    ratings: Annotated[
        str, typer.Argument(metavar="RATINGS", help="A file, a dataset's name, or - for stdin.")
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="Where to save the model (.npz).")],
    model: Annotated[
        str,
        typer.Option(metavar="NAME", help="See `hdi-bench models`.", autocompletion=model_names),
    ] = "auto",
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting of the model. Repeatable."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Seeds every random choice. By default 0.")
    ] = None,
    holdout: Annotated[
        str | None,
        typer.Option(metavar="random|time", help="Validate on a random 10%, or on the latest."),
    ] = None,
    user_features: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of the users' features.")
    ] = None,
    item_features: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of the items' features.")
    ] = None,
    without_users: Annotated[
        bool,
        typer.Option("--without-users", help="Save no user. Serve with `recommend --ratings`."),
    ] = False,
    jobs: Jobs = None,
    plugins: Plugins = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Train a model on your ratings, and save it."""
    from hdi_bench.serving.fit import fit_recommender

    load_plugins(plugins)
    require_model_output(out, [ratings, user_features, item_features, *(plugins or ())])
    settings = _settings(assignments or [])
    options = {"seed": seed, "holdout": holdout, "jobs": jobs}
    features = {"user_features": user_features, "item_features": item_features}
    fitted = fit_recommender(ratings, model, settings, options | features, reading)
    fitted.save(out, without_users=without_users)
    say(f"Saved {out}.")


@with_reading_options
def predict(
    model: ModelFile,
    pairs: Annotated[
        str, typer.Argument(metavar="PAIRS", help="A file of users and items, or - for stdin.")
    ],
    out: Output = None,
    interval: Annotated[
        float | None,
        typer.Option(metavar="LEVEL", help="Add a prediction interval at this level, such as 0.9."),
    ] = None,
    jobs: Jobs = None,
    plugins: Plugins = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Predict ratings for user-item pairs, in the order given."""
    from hdi_bench.data.load import load_pairs
    from hdi_bench.machine import using_cores
    from hdi_bench.serving.predict import require_predictions
    from hdi_bench.serving.reading import read_options
    from hdi_bench.serving.recommender import load_model

    load_plugins(plugins)
    _require_table(out, _PREDICTIONS, [model, pairs])
    fitted = load_model(model)
    require_predictions(fitted)
    with using_cores(jobs):
        asked = load_pairs(pairs, read_options(fitted, reading))
    timed = fitted.trained.scorer.needs_times
    times = asked.require_times("A model fitted with use_time") if timed else None
    _write(fitted.prediction_table(asked.users, asked.items, times, interval, jobs), out)


@with_reading_options
def recommend(
    model: ModelFile,
    users: Annotated[
        list[str] | None,
        typer.Option("--user", metavar="ID", help="Repeatable. By default all users, or NEW's."),
    ] = None,
    top: Annotated[int, typer.Option(metavar="K", help="Items for each user.")] = 10,
    ratings: Annotated[
        str | None, typer.Option(metavar="NEW", help="New ratings to fold in, with no retraining.")
    ] = None,
    candidates: Candidates = None,
    exclude: Exclude = None,
    min_ratings: MinRatings = 0,
    order: Annotated[
        Literal["likely", "rating"] | None,
        typer.Option(help="What a user is likely to rate and like, or the highest prediction."),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Name the user's rated items that count most.")
    ] = False,
    labels: LabelsFile = None,
    out: Output = None,
    jobs: Jobs = None,
    plugins: Plugins = None,
    *,
    reading: "ReadOptions",
) -> None:
    """List the best items that users have not rated.

    A file of candidates or exclusions is a list of ids, or a table with an item column. With a
    user column too, each user has their own.
    """
    from hdi_bench.data.load import load
    from hdi_bench.machine import using_cores
    from hdi_bench.serving.reading import read_options
    from hdi_bench.serving.recommender import load_model

    load_plugins(plugins)
    fitted = load_model(model)
    with using_cores(jobs):
        new = None if ratings is None else load(ratings, read_options(fitted, reading))
    tables = fitted.recommendation_tables(
        *(users or None, top, new, jobs),
        candidates=candidates,
        exclude=exclude,
        min_ratings=min_ratings,
        order=order,
        explain=explain,
        labels=labels,
        encoding=reading.encoding,
    )
    _write_lists(tables, out, *_RECOMMENDATIONS, [model, ratings, candidates, exclude, labels])


def similar(
    model: ModelFile,
    items: Annotated[list[str], typer.Option("--item", metavar="ID", help="Repeatable.")],
    more_items: Annotated[list[str] | None, typer.Argument(metavar="ID", hidden=True)] = None,
    top: Annotated[int, typer.Option(metavar="K", help="Similar items for each item.")] = 10,
    candidates: Candidates = None,
    exclude: Exclude = None,
    min_ratings: MinRatings = 0,
    labels: LabelsFile = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of these files, if it is not UTF-8.")
    ] = None,
    out: Output = None,
    plugins: Plugins = None,
) -> None:
    """List the items that are most like the given ones."""
    from hdi_bench.serving.lists.files import list_files
    from hdi_bench.serving.lists.similar import similar_table, similarity_of
    from hdi_bench.serving.recommender import load_model

    load_plugins(plugins)
    fitted = load_model(model)
    files = list_files(fitted, candidates, exclude, min_ratings, labels, encoding)
    similarity = similarity_of(fitted)
    table = similar_table(fitted, similarity, items + (more_items or []), top, *files)
    _write_lists(iter([table]), out, *_SIMILAR, [model, candidates, exclude, labels])


def require_model_output(out: Path, inputs: Inputs) -> None:
    """Raise an `InputError` unless a model that is made from `inputs` may be saved at `out`."""
    from hdi_bench.serving.model_file import MODEL

    if str(out) == "-":
        raise InputError("A model is saved as a file. Give --out a name that ends in .npz.")
    require_output(out, MODEL, inputs)


def _write_lists(
    tables: Iterator[Any], out: Path | None, name: str, plain_header: str, inputs: Inputs
) -> None:
    """Labels can have any name, so only these very columns tell them from a user's own notes."""
    first = next(tables)
    names = (re.escape(column.replace('"', '""')) for column in first.column_names)
    own_header = ",".join(f'"?\'?{column}"?' for column in names)
    _require_table(out, FileKind.table(name, f"{plain_header}|{own_header}"), inputs)
    _write(chain([first], tables), out)


def _require_table(out: Path | None, kind: FileKind, inputs: Inputs) -> None:
    if out is not None and str(out) != "-":
        require_output(out, kind, inputs)


def _write(tables: Any, out: Path | None) -> None:
    from hdi_bench.data.writer import write_table

    with until_reader_leaves(sys.stdout):
        write_table(tables, None if str(out) == "-" else out)


def _settings(assignments: list[str]) -> dict[str, Any]:
    from hdi_bench.experiment.config.strict_yaml import Document

    settings: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = map(str.strip, assignment.partition("="))
        if not equals or not key:
            raise InputError(f"--set takes KEY=VALUE, such as rank=50, found '{assignment}'.")
        if key in settings:
            raise InputError(f"--set gives {key} twice.")
        settings[key] = Document(text, f"--set {key}").value
    return settings
