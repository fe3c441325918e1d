"""The notes under an experiment's tables."""

from collections.abc import Callable, Sequence

from hdi_bench.evaluation.edges import undirected_note
from hdi_bench.evaluation.metrics import list_length
from hdi_bench.experiment.records import Record
from hdi_bench.report.results import Experiment, Row
from hdi_bench.report.tables.cells import Spread, title_of


def protocol_note(experiment: Experiment, spread: Spread) -> str:
    """The note that says what a cell holds, and names the split and the validation metric."""
    manifest = experiment.manifest
    splits = dict.fromkeys(r.split.plan for row in experiment.rows for r in row.records)
    cells = "mean ± standard deviation" if spread == "sd" else "mean (variance)"
    steering = f"Steered by validation {title_of(manifest.monitor)}."
    if list_length(manifest.monitor):
        steering = f"Any tuning follows validation {title_of(manifest.monitor)}."
    return f"Test results as {cells}. Split: {', '.join(splits) or manifest.split}. {steering}"


def run_notes(experiment: Experiment, spread: Spread, measures: Sequence[str]) -> list[str]:
    """The protocol note, then the facts that a reader of `measures` needs. They suit a paper."""
    datasets = experiment.manifest.datasets
    notes = [protocol_note(experiment, spread), *experiment.caveats]
    if any(facts.synthetic for facts in datasets.values()):
        notes.append("Synthetic data shows that the protocol runs, not how accurate a model is.")
    notes += [undirected_note(label) for label, facts in datasets.items() if facts.undirected]
    if any(map(list_length, measures)):
        notes += _favourite_notes(experiment)
    if any(measure.startswith(("mre", "npre")) for measure in measures):
        notes += _left_out_notes(experiment)
    notes += _feature_notes(experiment)
    notes += _unused_count_notes(experiment)
    notes += _own_settings_notes(experiment)
    notes += _weak_run_notes(experiment)
    return notes + [_tuning_note(row) for row in experiment.rows if row.values("search_trials")]


def paper_notes(experiment: Experiment, spread: Spread, measures: Sequence[str]) -> list[str]:
    """The `run_notes`, then what is unfinished, with no error message, path or advice."""
    notes = run_notes(experiment, spread, measures)
    if not all(row.is_complete for row in experiment.rows):
        notes.append("Failed and missing runs are left out of the means.")
    if experiment.manifest.not_run:
        notes.append(f"Not run: {', '.join(experiment.manifest.not_run)}.")
    return notes


def unfinished_notes(experiment: Experiment) -> list[str]:
    """Why runs failed, and how to finish the missing ones."""
    notes = []
    for row in experiment.rows:
        if row.failed:
            message = next(record.message for record in row.records if record.status != "ok")
            notes.append(f"{row.model} on {row.dataset}: {row.failed} failed, left out. {message}")
    if missing := sum(row.missing for row in experiment.rows):
        notes.append(f"Runs with no record: {missing}. Run the config again to finish them.")
    return notes


def counted_once_notes(experiment: Experiment) -> list[str]:
    """A note for the totals across datasets, if some ratings have several splits or labels."""
    groups = [", ".join(same) for same in experiment.labels_by_digest.values() if len(same) > 1]
    if not groups:
        return []
    return [
        f"Across datasets, the same ratings count once ({'; '.join(groups)}). Their means are "
        "averaged, and a win or a loss must hold on each of them."
    ]


def _favourite_notes(experiment: Experiment) -> list[str]:
    notes = []
    for dataset, facts in experiment.manifest.datasets.items():
        runs = [r.favourites for row in experiment.rows_on(dataset) for r in row.ok if r.favourites]
        if runs:
            ratings = _span([run.ratings for run in runs], ",")
            users = _span([run.users for run in runs], ",")
            lowest = _span([run.lowest for run in runs], "g")
            which = (
                "all test interactions"
                if facts.interactions
                else f"the test ratings of at least {lowest}"
            )
            notes.append(
                f"Ranking metrics on {dataset} rest on {ratings} favourites of {users} users in "
                f"each run: {which}."
            )
    return notes


def _unused_count_notes(experiment: Experiment) -> list[str]:
    return [
        f"Each pair of {dataset} counts once, since its count could include events after the split."
        for dataset, facts in experiment.manifest.datasets.items()
        if facts.interactions
        and any(
            "by time" in r.split.plan for row in experiment.rows_on(dataset) for r in row.records
        )
    ]


def _feature_notes(experiment: Experiment) -> list[str]:
    notes = []
    for dataset in experiment.manifest.datasets:
        rows = [row for row in experiment.rows_on(dataset) if row.records]
        if given := {row.model: row.records[0].features for row in rows if row.records[0].features}:
            keys = dict.fromkeys(key for features in given.values() for key in features)
            kinds = " and ".join(key.replace("_", " ") for key in keys)
            others = " The other models do not use them." if len(given) < len(rows) else ""
            notes.append(f"With {kinds} on {dataset}: {', '.join(given)}.{others}")
    return notes


def _own_settings_notes(experiment: Experiment) -> list[str]:
    notes = []
    for row in experiment.rows:
        if row.own_settings:
            settings = ", ".join(f"{key}={value}" for key, value in row.own_settings.items())
            notes.append(f"{row.base_model} on {row.base_dataset} has {settings}.")
    return list(dict.fromkeys(notes))


def _weak_run_notes(experiment: Experiment) -> list[str]:
    """A model that never learned, or had not finished learning, is no fair rival."""
    signs: dict[str, Callable[[Record], bool]] = {
        "Worse than predicting the mean rating": lambda run: run.loses_to_mean,
        "Still training at the limit of iterations": lambda run: (
            run.stop_reason == "max_iterations"
        ),
    }
    notes = []
    for words, shows in signs.items():
        counts = ((row, sum(map(shows, row.ok))) for row in experiment.rows)
        rows = [
            f"{row.model} on {row.dataset} ({n} of {len(row.ok)} runs)" for row, n in counts if n
        ]
        if rows:
            notes.append(f"{words}: {', '.join(rows)}.")
    return notes


def _left_out_notes(experiment: Experiment) -> list[str]:
    notes = []
    for dataset in experiment.manifest.datasets:
        runs = [record for row in experiment.rows_on(dataset) for record in row.ok]
        if any(run.not_positive for run in runs):
            count = _span([run.not_positive or 0 for run in runs], ",")
            notes.append(
                f"MRE and NPRE on {dataset} leave out {count} test ratings of zero or below "
                "in each run."
            )
    return notes


def _span(values: list[float], style: str) -> str:
    return " to ".join(dict.fromkeys([format(min(values), style), format(max(values), style)]))


def _tuning_note(row: Row) -> str:
    trials, passes, seconds = (row.mean(f"search_{n}") for n in ("trials", "passes", "seconds"))
    chosen = [record.search["chosen"] for record in row.ok if record.search]
    spans = []
    for key in chosen[0]:
        values = [each[key] for each in chosen]
        if all(type(value) in (int, float) for value in values):
            span = _span(values, ".3g")
        else:
            span = " or ".join(dict.fromkeys(map(str, values)))
        spans.append(f"{key} {span}")
    return (
        f"{row.model} on {row.dataset} is tuned: its passes and seconds include a search of "
        f"{trials:.0f} trials, {passes:.0f} passes and {seconds:.2f} s in each run. "
        f"It chose {', '.join(spans)}."
    )
