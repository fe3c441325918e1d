"""Measuring predictions against ratings that a model has not seen, for warm and cold pairs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hdi_bench.arrays import Flags, Floats
from hdi_bench.evaluation.metric_contract import RegisteredMetric
from hdi_bench.evaluation.metrics import ERRORS, RELATIVE_ERRORS, errors, relative_errors
from hdi_bench.methods.metric_plugins import measure_with
from hdi_bench.models.provenance import for_key


@dataclass(frozen=True)
class Scoring:
    """The metrics that are asked for. RMSE and MAE are measured wherever they exist."""

    metrics: tuple[str, ...] = ()
    favourite: float | None = None
    """The lowest rating that counts as relevant, or None to choose it from the training ratings."""
    plugins: Mapping[str, RegisteredMetric] = field(default_factory=dict)
    """Those of the metrics that are a user's own."""

    def identity(self) -> list[Any]:
        """Return a JSON value of all that decides which metrics a record has, and their values."""
        digests = {name: for_key(entry.digest) for name, entry in self.plugins.items()}
        return [sorted(set(self.metrics) - set(ERRORS)), self.favourite, digests]

    def measure(self, predictions: Floats, ratings: Floats, cold: Flags) -> dict[str, float | None]:
        """Return the metrics of `predictions` by name.

        Built-in errors are also given for the warm and for the `cold` pairs, if there are any.
        """
        metrics = self._errors(predictions, ratings)
        for kind, rows in (("warm", ~cold), ("cold", cold)):
            if rows.any():
                found = self._errors(predictions[rows], ratings[rows])
                metrics |= {f"{name}_{kind}": value for name, value in found.items()}
        for name, entry in self.plugins.items():
            metrics[name] = measure_with(entry.part, predictions, ratings)
        return metrics

    def _errors(self, predictions: Floats, ratings: Floats) -> dict[str, float | None]:
        found: dict[str, float | None] = {**errors(predictions, ratings)}
        if wanted := [name for name in RELATIVE_ERRORS if name in self.metrics]:
            relative = relative_errors(predictions, ratings)
            found |= {name: relative[name] for name in wanted}
        return found
