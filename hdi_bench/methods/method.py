"""A model as a user asks for it: a name, settings, and perhaps a search over some of them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

from hdi_bench.data.features.load import FeatureTables
from hdi_bench.data.ratings import Ratings
from hdi_bench.errors import InputError
from hdi_bench.methods.by_name import build_model, canonical_name
from hdi_bench.methods.holdout import fit_and_validate, fit_model, refit_on_all
from hdi_bench.methods.tuning import Search
from hdi_bench.methods.validation import Goal
from hdi_bench.models.contract import Model, Scorer
from hdi_bench.models.gradient.model import GradientModel
from hdi_bench.models.provenance import explain, for_key, is_built_in
from hdi_bench.models.ranking.ease import Ease
from hdi_bench.models.registry import PARTS, Registered, Registry
from hdi_bench.models.task import Task
from hdi_bench.settings import within


class FitResult(NamedTuple):
    """What fitting a method gives."""

    scorer: Scorer
    model: Model
    """With the settings that a search chose."""
    validation_metrics: dict[str, float] | None
    search: dict[str, Any] | None


@dataclass(frozen=True)
class Method:
    """A checked request for a model. It is built once, and can be fitted any number of times."""

    name: str
    settings: Mapping[str, Any]
    registry: Registry
    """The parts as they were registered when it was asked for, whatever is loaded later."""
    model: Model
    """With the settings as given, before any search."""
    search: Search | None = None
    search_corners: tuple[Model, ...] = ()
    """The models at the extremes of the search."""

    @classmethod
    def parse(cls, name: str, settings: Mapping[str, Any]) -> Self:
        """Return the method with this name and settings. All that needs no data is checked."""
        fixed = {key: value for key, value in settings.items() if key != "tune"}
        with within("model"):
            name = canonical_name(name)
        method = cls(name, fixed, dict(PARTS), build_model(name, fixed))
        if "tune" not in settings:
            return method
        with within("tune"):
            search = Search.parse(settings["tune"], method.build, fixed)
            corners = tuple(map(method.build, search.corners()))
        return replace(method, search=search, search_corners=corners)

    def build(self, changes: Mapping[str, Any]) -> Model:
        """Return a new model, with `changes` made to the settings."""
        return build_model(self.name, {**self.settings, **changes}, self.registry)

    @property
    def _variants(self) -> tuple[Model, ...]:
        return self.model, *self.search_corners

    def plugins(self) -> dict[str, Registered]:
        """Return the plug-ins that this method may use, by name."""
        used = {type(part) for model in self._variants for part in model.parts()}
        return {name: e for name, e in self.registry.items() if e.digest and e.part in used}

    @property
    def is_steered(self) -> bool:
        """Whether the validation error shapes the result."""
        return self.search is not None or self.model.needs_validation

    @property
    def needs_times(self) -> bool:
        """Whether training may read the ratings' times."""
        return any(model.needs_times for model in self._variants)

    def memory(self, ratings: Ratings, features: FeatureTables) -> int:
        """Return an upper estimate of the bytes that training on this data takes."""
        # Every model also gets counts, a fallback for cold pairs, and its validation errors.
        common = 80 * (ratings.n_users + ratings.n_items) + 8 * len(ratings)
        tables = [table for table in features if table is not None]
        return common + max(
            model.memory(ratings) + sum(map(model.feature_memory, tables))
            for model in self._variants
        )

    def memory_advice(self, ratings: Ratings) -> str:
        """Return what to say if training on `ratings` does not fit in memory. It may be empty."""
        if not isinstance(self.model, Ease):
            return ""
        return (
            f"ease keeps a weight for every pair of the {ratings.n_items:,} items. "
            "The model auto ranks catalogues of any size."
        )

    def why_only_ranks(self, ratings: Ratings) -> str:
        """Return why this method predicts no ratings on `ratings`, or nothing if it does."""
        if ratings.interactions:
            return f"{ratings.name} holds interactions, and no ratings"
        return "" if self.model.predicts_ratings else f"the model {self.name} only ranks items"

    def check(self, ratings: Ratings, has_features: bool = False) -> None:
        """Raise `InputError` if this method cannot train on `ratings`, and any features."""
        if ratings.interactions and not _ranks_interactions(type(self.model)):
            able = [
                name for name, entry in self.registry.items() if _ranks_interactions(entry.part)
            ]
            own = " A plug-in that can do so sets `ranks_interactions`." if self.plugins() else ""
            raise InputError(
                f"The model {self.name} learns from the values of ratings, but {ratings.name} "
                f"holds interactions. These models rank them: {', '.join(sorted(able))}.{own}"
            )
        if ratings.interactions and is_built_in(self.model):
            but = f"only with ratings, but {ratings.name} holds interactions"
            if self.needs_times:
                raise InputError(f"The model {self.name} uses times {but}. Leave out use_time.")
            if has_features and self.model.uses_features:
                raise InputError(f"The model {self.name} uses features {but}. Give it no features.")
        if self.needs_times:
            ratings.require_times(f"The model {self.name}, as it is set,")

    def identity(self) -> dict[str, Any]:
        """Return all that decides what this method computes, apart from hdi-bench's own code."""
        plugins = {name: for_key(entry.digest) for name, entry in self.plugins().items()}
        # A gradient method is its settings, whatever preset they came from. A search may
        # switch parts, whose defaults then come from the preset.
        is_anonymous = isinstance(self.model, GradientModel) and not self.search
        return {
            "name": None if is_anonymous else self.name,
            "settings": [model.resolved() for model in self._variants],
            "search": self.search and asdict(self.search),
            "plugins": plugins,
        }

    def explain(self, error: Exception) -> str:
        """Return a failure in training as one line that points into a plug-in, if one failed."""
        model = self.model
        if not isinstance(model, GradientModel):
            return explain(error, model.fit)
        trainer = model.trainer
        return explain(error, model.controller.steer if is_built_in(trainer) else trainer.scorer)

    def fit(self, task: Task, validate: bool = False, goal: Goal | None = None) -> FitResult:
        """Train on `task`. With `validate`, any model is first scored on validation data.

        A search follows `goal`, which by default is the task's monitor.
        """
        from hdi_bench.kernels.jit.clock import off_the_clock

        search, goal = None, goal or Goal(task.monitor)
        if self.search is not None:
            validated, search = self.search.run(self.build, task, goal)
        else:
            with off_the_clock():  # a plug-in may keep state on itself, which runs must not share
                model = self.build({}) if self.plugins() else self.model
            if not validate:
                return FitResult(fit_model(model, task), model, None, None)
            validated = fit_and_validate(model, task, goal)
        return FitResult(refit_on_all(validated, task), validated.model, validated.metrics, search)


def _ranks_interactions(part: type) -> bool:
    return issubclass(part, Model) and (part.ranks_interactions or not part.predicts_ratings)
