"""The `hdi-bench` command. Commands import what they need when they run, so --help is quick."""

import logging
import os
import sys
import warnings
from typing import Annotated

import typer

from hdi_bench import __version__
from hdi_bench.cli import cache_commands, data_commands
from hdi_bench.cli.evaluation_commands import compare, evaluate
from hdi_bench.cli.experiment_commands import init, models, run, splits
from hdi_bench.cli.output import say
from hdi_bench.cli.report_commands import report, table
from hdi_bench.cli.reproduce_command import reproduce
from hdi_bench.cli.serving_commands import fit, predict, recommend, similar
from hdi_bench.cli.single_options import SingleOptionsCommand
from hdi_bench.cli.update_command import update
from hdi_bench.errors import DataWarning, HdiBenchError

app = typer.Typer(
    name="hdi-bench",
    help="Train latent factor models on sparse rating matrices, and compare them fairly.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    init,
    run,
    table,
    splits,
    models,
    report,
    reproduce,
    fit,
    predict,
    recommend,
    similar,
):
    app.command()(command)
for command in (update, evaluate, compare):
    app.command()(command)
app.add_typer(data_commands.app, name="data")
app.add_typer(cache_commands.app, name="cache")
for typer_app in (app, *(group.typer_instance for group in app.registered_groups)):
    assert typer_app is not None
    for registered in typer_app.registered_commands:
        registered.cls = SingleOptionsCommand


def _show_version(asked: bool) -> None:
    if asked:
        print(f"hdi-bench {__version__}")
        raise typer.Exit


_VERSION = typer.Option(
    "--version", callback=_show_version, is_eager=True, help="Show the version."
)


@app.callback()
def _options(version: Annotated[bool, _VERSION] = False) -> None:
    pass


class _ToStderr(logging.Handler):
    """Looks up stderr each time, since a progress bar replaces it while it is drawn."""

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def main() -> None:
    """Run the command line. An expected failure becomes one message and an exit code."""
    logger = logging.getLogger("hdi_bench")
    logger.handlers, logger.propagate = [_ToStderr()], False
    logger.setLevel(logging.INFO)
    warnings.simplefilter("ignore", DataWarning)  # the log has the same message
    try:
        app(prog_name="hdi-bench")
    except HdiBenchError as error:
        _fail(str(error), error.exit_code)
    except MemoryError:
        _fail("Ran out of memory.", 1)
    except OSError as error:  # such as a full disk behind standard output
        sys.stdout = open(os.devnull, "w")  # noqa: PTH123, SIM115 (or Python retries at exit)
        _fail(f"{error.filename or 'Output'}: {error.strerror or error}.", 1)


def _fail(message: str, code: int) -> None:
    say(f"Error: {message}")
    sys.exit(code)
