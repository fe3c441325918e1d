"""The commands `evaluate` and `compare`, which measure models on one file."""

import math
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hdi_bench.cli.options import Jobs, Plugins, load_plugins, model_names, with_reading_options
from hdi_bench.cli.output import emit
from hdi_bench.cli.progress import showing_progress
from hdi_bench.cli.serving_commands import ModelFile

if TYPE_CHECKING:
    from hdi_bench.data.read_options import ReadOptions
    from hdi_bench.report.tables.table import Table
    from hdi_bench.serving.evaluate import Evaluation


class ScoreFormat(StrEnum):
    """The formats in which `evaluate` and `compare` print."""

    markdown = "markdown"
    csv = "csv"


RatingsFile = Annotated[
    str, typer.Argument(metavar="RATINGS", help="A file, a dataset's name, or - for stdin.")
]
Metrics = Annotated[
    list[str] | None,
    typer.Option("--metric", metavar="NAME", help="Such as rmse or ndcg@10. Repeatable."),
]
Format = Annotated[ScoreFormat, typer.Option("--format", help="How to print the table.")]
Favourite = Annotated[
    float | None, typer.Option(metavar="RATING", help="The lowest rating that counts as liked.")
]


@with_reading_options
def evaluate(
    model: ModelFile,
    ratings: RatingsFile,
    metrics: Metrics = None,
    style: Format = ScoreFormat.markdown,
    interval: Annotated[
        float, typer.Option(metavar="LEVEL", help="The level of the intervals to check.")
    ] = 0.9,
    favourite: Favourite = None,
    jobs: Jobs = None,
    plugins: Plugins = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Score a saved model on new ratings, beside bias and popular."""
    from hdi_bench.cli.table_output import emit_tables
    from hdi_bench.machine import core_count, using_cores
    from hdi_bench.report.tables.csv_rows import as_csv
    from hdi_bench.serving.evaluate import Request, evaluate
    from hdi_bench.serving.reading import read_new
    from hdi_bench.serving.recommender import load_model

    load_plugins(plugins)
    request = Request.parse(
        {"metrics": metrics or (), "interval": interval, "favourite": favourite}
    )
    fitted = load_model(model)
    with using_cores(jobs):
        given = read_new(fitted, ratings, reading)
    found = evaluate(fitted, given, request, core_count(jobs))
    if style == ScoreFormat.csv:
        found.log_notes()
        emit(as_csv([{"model": name, **row} for name, row in found.rows.items()], ["model"]))
    else:
        emit_tables([_table(found)])


def _table(found: "Evaluation") -> "Table":
    from hdi_bench.report.tables.cells import number
    from hdi_bench.report.tables.table import Table

    rows = [
        [name, *("-" if math.isnan(value) else number(value) for value in row.values())]
        for name, row in found.rows.items()
    ]
    return Table("", ["model", *found.metrics], rows, 1, found.notes)


@with_reading_options
def compare(
    ratings: RatingsFile,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="NAME",
            help="Repeatable. By default, a few that suit the file.",
            autocompletion=model_names,
        ),
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(
            "--split", metavar="SPLIT", help="7:1:2 by default. Or 80:20, time, '5 folds'."
        ),
    ] = None,
    metrics: Metrics = None,
    style: Format = ScoreFormat.markdown,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="Runs of each model. By default 1.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The first repeat's seed. By default 0.")
    ] = None,
    favourite: Favourite = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the runs in this results folder.")
    ] = None,
    jobs: Jobs = None,
    plugins: Plugins = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Compare models on one file, with no config."""
    from hdi_bench.cli.table_output import emit_tables, usual_spread
    from hdi_bench.experiment.comparison import comparison_config, results_store
    from hdi_bench.experiment.runner import run_experiments
    from hdi_bench.report.results import read_experiment
    from hdi_bench.report.selection import selected_csv
    from hdi_bench.report.tables.content import overview

    load_plugins(plugins)
    keys = {"models": models or None, "split": split, "metrics": metrics or None}
    options = {"repeats": repeats, "seed": seed, "favourite": favourite}
    config = comparison_config(ratings, reading, keys | options, jobs)
    with results_store(out) as store, showing_progress() as watch:
        (manifest,) = run_experiments([config], store, jobs, watch=watch)
        experiment = read_experiment(manifest, store)
    if style == ScoreFormat.csv:
        emit(selected_csv([experiment]))
    else:
        emit_tables([overview(experiment, usual_spread())])
    if any(row.failed for row in experiment.rows):
        raise typer.Exit(1)
