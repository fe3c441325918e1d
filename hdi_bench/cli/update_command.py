"""The command `update`, which continues the training of a saved model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hdi_bench.cli.options import Jobs, Plugins, load_plugins, with_reading_options
from hdi_bench.cli.output import say
from hdi_bench.cli.serving_commands import ModelFile, require_model_output

if TYPE_CHECKING:
    from hdi_bench.data.read_options import ReadOptions


@with_reading_options
def update(
    model: ModelFile,
    new: Annotated[str, typer.Argument(metavar="NEW", help="The new ratings, or - for stdin.")],
    out: Annotated[
        Path, typer.Option(metavar="MODEL2", help="Where to save the model. It may be MODEL.")
    ],
    user_features: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new table of all users' features.")
    ] = None,
    item_features: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new table of all items' features.")
    ] = None,
    jobs: Jobs = None,
    plugins: Plugins = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Train a saved model further, with new ratings, users and items."""
    from hdi_bench.machine import core_count, using_cores
    from hdi_bench.serving.reading import read_new
    from hdi_bench.serving.recommender import load_model
    from hdi_bench.serving.update import require_updatable, update

    load_plugins(plugins)
    require_model_output(out, [new, user_features, item_features, *(plugins or ())])
    fitted = load_model(model)
    require_updatable(fitted)
    features = {"user_features": user_features, "item_features": item_features}
    with using_cores(jobs):
        threads, given = core_count(), read_new(fitted, new, reading)
    update(fitted, given, features, threads, reading.encoding).save(out)
    say(f"Saved {out}.")
