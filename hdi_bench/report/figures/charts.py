"""What the figures of one experiment on one dataset show."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from hdi_bench.evaluation.metrics import ERRORS, RANKINGS, list_length
from hdi_bench.models.task import stopping_error
from hdi_bench.report.figures.panels import BAND, Chart, Panel
from hdi_bench.report.figures.series import (
    Curve,
    Series,
    adaptive_settings,
    clipped,
    convergence,
    curves_of,
    hidden_lines,
    pooled,
    setting_path,
)
from hdi_bench.report.figures.styles import Style, assign_styles
from hdi_bench.report.figures.sweep_charts import density_chart, sweep_charts
from hdi_bench.report.results import Experiment, Row
from hdi_bench.report.sweeps import splits_of
from hdi_bench.report.tables.cells import dataset_title, marked_label, number, title_of

logger = logging.getLogger(__name__)

MOST_MODELS = 12
MOST_DATASETS = 24
"""Of all experiments together. With MOST_MODELS, it bounds a report's time and size."""

_COSTS = {"iteration": "iterations", "passes": "passes over the data", "seconds": "seconds"}
_SETTINGS = {"lr": "learning rate", "reg": "λ of the users", "reg_item": "λ of the items"}


@dataclass(frozen=True)
class Gallery:
    """All the charts of a report, and the style of each model in them."""

    charts: list[Chart]
    styles: dict[str, Style]
    left_out: int
    """Datasets beyond MOST_DATASETS."""

    def on(self, experiment: str, dataset: str) -> list[Chart]:
        """The charts of one experiment on one dataset."""
        return [c for c in self.charts if (c.experiment, c.dataset) == (experiment, dataset)]

    def with_scales(self, log_x: bool | None, log_y: bool | None) -> "Gallery":
        """The gallery with `Panel.with_scales` applied to every panel."""
        charts = [
            replace(chart, panels=[panel.with_scales(log_x, log_y) for panel in chart.panels])
            for chart in self.charts
        ]
        curves = [p for chart in charts for p in chart.panels if p.series and not p.categories]
        if any((log_x and not p.log_x) or (log_y and not p.log_y) for p in curves):
            logger.warning("Some axes stay linear, since they show values of zero or less.")
        return replace(self, charts=charts)


def gallery_of(experiments: Sequence[Experiment], focus: str | None = None) -> Gallery:
    """The charts of `experiments`, on at most MOST_DATASETS datasets.

    The model `focus` is among those drawn, even if MOST_MODELS are more accurate.
    """
    pairs = [(each, dataset) for each in experiments for dataset in each.manifest.datasets]
    charts = [chart for pair in pairs[:MOST_DATASETS] for chart in _charts(*pair, focus)]
    drawn = {(chart.experiment, label) for chart in charts for label in chart.labels}
    groups = [[m for m in each.models if (each.name, m) in drawn] for each in experiments]
    groups += [chart.labels for chart in charts]  # a sweep's line is no row's model
    return Gallery(charts, assign_styles(groups), len(pairs[MOST_DATASETS:]))


def _charts(experiment: Experiment, dataset: str, focus: str | None) -> list[Chart]:
    manifest, kept = experiment.manifest, experiment.model_named(focus or "")
    measure, rows = manifest.metrics[0], experiment.rows_on(dataset)
    # The runs that survived a failure would make their model look better.
    shown, cut = _most_accurate([row for row in rows if row.ok and not row.failed], measure, kept)
    cut += _unfinished(rows)
    curves = {row.model: found for row in shown if (found := curves_of(row))}
    charts = [
        _convergence(
            curves, stopping_error(manifest.monitor), any(row.ok[0].search for row in shown)
        ),
        _settings(curves),
        _rankings(shown, manifest.metrics),
        _trade_off(shown, measure),
    ]
    charts = [replace(c, caption=c.caption + _overlaps(c) + cut) for c in charts if c.labels]
    charts = [*sweep_charts(experiment, dataset, MOST_MODELS), *charts]
    charts = [replace(c, dataset_title=dataset_title(experiment, dataset)) for c in charts]
    charts = [*_over_splits(experiment, dataset, kept), *charts]
    synthetic = manifest.datasets[dataset].synthetic
    return [
        replace(chart, experiment=experiment.name, dataset=dataset, synthetic=synthetic)
        for chart in charts
        if chart.panels
    ]


def _over_splits(experiment: Experiment, dataset: str, kept: str | None) -> list[Chart]:
    """The chart that spans a dataset's splits, if `dataset` is the first of several."""
    datasets, base = experiment.manifest.datasets, experiment.base_dataset(dataset)
    splits = splits_of(experiment).get(base, [])
    if len(splits) < 2 or dataset != min(splits, key=list(datasets).index):
        return []
    shown, cut = _most_accurate(
        experiment.rows_on(splits[-1]), experiment.manifest.metrics[0], kept
    )
    chart = density_chart(experiment, splits, [row.model for row in shown])
    title = marked_label(base, datasets[dataset].synthetic)
    return [replace(chart, caption=chart.caption + cut, base_dataset=base, dataset_title=title)]


def _most_accurate(rows: list[Row], measure: str, kept: str | None) -> tuple[list[Row], str]:
    """The MOST_MODELS best `rows` in their order, with `kept`, and a note if there are more."""
    if len(rows) <= MOST_MODELS:
        return rows, ""
    sign = -1 if any(row.higher_is_better(measure) for row in rows) else 1
    ranked = sorted(rows, key=lambda row: (not row.values(measure), sign * row.mean(measure)))
    note = f" Only the {MOST_MODELS} most accurate of {len(rows)} models."
    if passed_over := [row for row in ranked[MOST_MODELS:] if row.model == kept]:
        ranked = passed_over + ranked
        note = f" Only {kept} and the {MOST_MODELS - 1} most accurate of {len(rows)} models."
    return [row for row in rows if row in ranked[:MOST_MODELS]], note


def _unfinished(rows: list[Row]) -> str:
    kinds = {
        "Left out for failed runs": [row.model for row in rows if row.failed],
        "Some runs are missing": [row.model for row in rows if row.missing and not row.failed],
    }
    return "".join(f" {kind}: {', '.join(models)}." for kind, models in kinds.items() if models)


def _overlaps(chart: Chart) -> str:
    panel = chart.panels[0]
    hidden = {} if panel.marks == "points" else hidden_lines(panel.series)
    return "".join(f" {under} lies under {over}." for under, over in hidden.items())


def _convergence(curves: dict[str, list[Curve]], monitor: str, any_tuned: bool) -> Chart:
    if not curves:
        return Chart("convergence", "Convergence", "", [])
    panels = []
    for cost, name in _COSTS.items():
        series, note = _without_outliers([convergence(m, curves[m], cost) for m in curves])
        # The first passes are far above the rest, and would flatten the ends that matter.
        low = min(line.y[-1] - line.error[-1] for line in series)
        high = max(line.y[-1] + line.error[-1] for line in series)
        room = max(high - low, 0.06 * high) or 1.0
        limits = (low - 0.1 * room, high + room)
        series = [clipped(line, limits[1]) for line in series]
        y_label = f"validation {title_of(monitor)}"
        panels.append(Panel(name, y_label, series, "line", True, limits, name=name.split()[0]))
    caption = f"The best validation error so far. {BAND} The first, larger errors are cut off."
    if any_tuned:
        caption += " A tuned model shows its best trial, without the search."
    return Chart("convergence", "Convergence", caption + note, panels)


def _settings(curves: dict[str, list[Curve]]) -> Chart:
    paths: dict[str, list[Series]] = {}
    for label, found in curves.items():
        for setting in adaptive_settings(found):
            paths.setdefault(setting, []).append(setting_path(label, found, setting))
    panels = [
        Panel("iteration", _SETTINGS.get(name, name), paths[name], name=name) for name in paths
    ]
    caption = (
        "Each setting that changes in training, averaged over an iteration's passes. "
        "Mean of the repeats still running, ± one standard error, until half have stopped."
    )
    return Chart("settings", "Adaptive settings", caption, panels)


def _rankings(rows: list[Row], metrics: list[str]) -> Chart:
    panels = []
    for kind in RANKINGS:
        names = sorted((name for name in metrics if name.startswith(f"{kind}@")), key=list_length)
        lengths = [list_length(name) for name in names]
        measured = {row.model: _runs(row, names) for row in rows if names}
        # One length gives no curve, so its points go side by side, as those of a category.
        x, categories = (lengths, ()) if len(lengths) != 1 else ([0], (str(lengths[0]),))
        if series := [pooled(model, x, runs) for model, runs in measured.items() if runs]:
            panel = Panel("list length K", f"{title_of(kind)}@K", series, "both", name=kind)
            panels.append(replace(panel, categories=categories))
    return Chart("ranking", "Ranking quality", f"On the test ratings. {BAND}", panels)


def _trade_off(rows: list[Row], measure: str) -> Chart:
    measured = [(row, runs) for row in rows if (runs := _runs(row, [measure]))]
    series = [pooled(row.model, [max(row.mean("seconds"), 1e-6)], runs) for row, runs in measured]
    caption = f"Training time, with any search. {BAND}"
    if series and measure in ERRORS:
        series, note = _without_outliers(series)
        caption += note
    panel = Panel("seconds", f"test {title_of(measure)}", series, "points", log_x=True)
    return Chart("time", "Accuracy against time", caption, [panel])


def _without_outliers(series: list[Series]) -> tuple[list[Series], str]:
    """The series without those that end far above the rest, and a note that names those."""
    ends = [line.y[-1] for line in series]
    limit = min(ends) + max(4 * (median(ends) - min(ends)), 0.1 * min(ends))
    far = [f"{line.label} ({number(line.y[-1])})" for line in series if line.y[-1] > limit]
    note = f" Off the scale: {', '.join(far)}." if far else ""
    return [line for line in series if line.y[-1] <= limit], note


def _runs(row: Row, names: list[str]) -> list[list[float]]:
    return [[run[n] for n in names] for run in row.by_repeat.values() if run.keys() >= set(names)]
