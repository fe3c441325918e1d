"""Searching a model's settings with Optuna, on validation data only."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any, Self

from pydantic import Field

from hdi_bench.errors import DivergedError, InputError
from hdi_bench.methods.holdout import Validated, fit_and_validate
from hdi_bench.methods.validation import Goal
from hdi_bench.models.contract import Model
from hdi_bench.models.task import Task, Trace
from hdi_bench.settings import SettingError, Settings, within

Build = Callable[[Mapping[str, Any]], Model]
"""Makes the model with some of its settings replaced."""


_MAX_CORNERS = 200
_STUDY_NAME = "hdi-bench tuning"


class _Budget(Settings):
    trials: int = Field(20, ge=1, le=10_000)


@dataclass(frozen=True)
class Search:
    """The number of trials, and the ranges and choices of the settings to tune."""

    trials: int
    ranges: dict[str, list[Any]]
    choices: dict[str, list[Any]]

    @classmethod
    def parse(cls, given: Any, build: Build, fixed: Mapping[str, Any]) -> Self:
        """Two numbers are a range. Any other list, or {choices: [...]}, is a set of choices."""
        if not isinstance(given, Mapping):
            raise InputError("should be like {trials: 20, reg: [0.005, 0.3]}, or {} for defaults.")
        space = dict(given)
        budget = _Budget.parse({"trials": space.pop("trials")} if "trials" in space else {})
        space = space or _default_space(build({}), fixed)
        if not space:
            raise InputError("no default range is left to search: name one, like rank: [5, 100].")
        search = cls(budget.trials, {}, {})
        for key, values in sorted(space.items()):
            listed = isinstance(values, Mapping) and set(values) == {"choices"}
            values = values["choices"] if listed else values
            if not isinstance(values, list | tuple) or not values:
                raise SettingError("should be [lowest, highest] or a list of choices.", key)
            checked: list[Any] = [
                build({key: value}).resolved().get(key, value) for value in values
            ]
            if listed or len(checked) != 2 or any(type(v) not in (int, float) for v in checked):
                search.choices[key] = checked
                continue
            with within(key):
                if checked[0] > checked[1]:
                    raise InputError(f"the lowest value comes first, found {checked}.")
            search.ranges[key] = checked
        return search

    def corners(self) -> Iterator[dict[str, Any]]:
        """Each combination of named choices, such as rules; then each extreme alone."""
        named = {key: values for key, values in self.choices.items() if isinstance(values[0], str)}
        for names in islice(product(*named.values()), _MAX_CORNERS):
            combined = dict(zip(named, names, strict=True))
            yield from (
                combined | {key: values[0]}
                for key, values in self._space.items()
                if key not in named
            )
            yield combined
        yield from ({key: value} for key, values in self._space.items() for value in values)

    @property
    def _space(self) -> dict[str, list[Any]]:
        return self.ranges | self.choices

    def run(self, build: Build, task: Task, goal: Goal) -> tuple[Validated, dict[str, Any]]:
        """The best trial's model, and an account of the search. `task.trace` gets all the cost."""
        from hdi_bench.kernels.jit.clock import off_the_clock

        with off_the_clock():
            study = self._study(task, build({}).resolved())
        history: list[dict[str, Any]] = []
        best: tuple[float, Validated, Trace, dict[str, Any]] | None = None
        for _ in range(self.trials):
            trial, trace = study.ask(), Trace()
            settings = self._suggest(trial)
            try:
                validated = fit_and_validate(build(settings), replace(task, trace=trace), goal)
                error = goal.error(validated.metrics)
                if best is None or error < best[0]:
                    best = error, validated, trace, settings
            except DivergedError:
                error = math.inf
            study.tell(trial, error)
            history.append({"settings": settings, "error": error, "passes": trace.passes})
        task.trace.passes = sum(trial["passes"] for trial in history)
        if best is None:
            raise DivergedError(f"All {self.trials} trials diverged. Try smaller learning rates.")
        _, validated, trace, settings = best
        vars(task.trace).update(vars(trace), passes=task.trace.passes, started=task.trace.started)
        cost = {"passes": task.trace.passes, "seconds": task.trace.seconds}
        return validated, {"chosen": settings, **cost, "trials": history}

    def _study(self, task: Task, untuned: Mapping[str, Any]) -> Any:
        import optuna

        seed = int(task.random("tuning").integers(2**32))
        startup = min(10, max(2, self.trials // 3))
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=startup)
        # Optuna announces each study. Its log level is the user's, so only this line is dropped.
        logging.getLogger(optuna.storages.InMemoryStorage.__module__).addFilter(_is_not_our_study)
        study = optuna.create_study(sampler=sampler, study_name=_STUDY_NAME)
        # The untuned settings go first, as far as they lie within the search.
        first = {
            key: untuned[key]
            for key, (low, high) in self.ranges.items()
            if untuned.get(key) is not None and low <= untuned[key] <= high
        } | {
            key: values.index(untuned[key])
            for key, values in self.choices.items()
            if key in untuned and untuned[key] in values
        }
        study.enqueue_trial(first)
        return study

    def _suggest(self, trial: Any) -> dict[str, Any]:
        settings = {}
        for key, (low, high) in self.ranges.items():
            suggest = trial.suggest_int if isinstance(low, int) else trial.suggest_float
            settings[key] = suggest(key, low, high, log=low > 0)
        for key, values in self.choices.items():
            settings[key] = values[trial.suggest_categorical(key, range(len(values)))]
        return settings


def _is_not_our_study(record: logging.LogRecord) -> bool:
    return _STUDY_NAME not in record.getMessage()


def _default_space(model: Model, fixed: Mapping[str, Any]) -> dict[str, Any]:
    """The parts' own ranges, widened to hold the defaults. What is set, or is off, stays so."""
    untuned = model.resolved()
    return {
        key: (min(low, untuned[key] or low), max(high, untuned[key] or high))
        for part in model.parts()
        for key, (low, high) in part.search_space.items()
        if key not in fixed and untuned.get(key, 0) != 0
    }
