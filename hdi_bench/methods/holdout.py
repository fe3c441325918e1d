"""Training with validation data: holding some out where there is none, and refitting after."""

from dataclasses import dataclass

from hdi_bench.methods.members import check_members
from hdi_bench.methods.validation import Goal, validation_metrics
from hdi_bench.models.contract import Model, Ranker, Scorer
from hdi_bench.models.provenance import is_built_in
from hdi_bench.models.task import Task
from hdi_bench.models.trained import Trained


@dataclass(frozen=True)
class Validated:
    """A model trained with validation data, and its metrics there."""

    model: Model
    scorer: Scorer
    metrics: dict[str, float]


def fit_and_validate(model: Model, task: Task, goal: Goal) -> Validated:
    """Train `model` and score it on the task's validation data, or on some that is held out."""
    from hdi_bench.kernels.jit.clock import off_the_clock

    trial = task.with_validation()
    scorer = _fit(model, trial)
    with off_the_clock():
        metrics = validation_metrics(Trained.of(scorer, trial), trial, goal, _predicts(model, task))
        return Validated(model, scorer, metrics)


def refit_on_all(validated: Validated, task: Task) -> Scorer:
    """Return the final scorer. Where ratings were held out, train again on all of them."""
    if task.validation is not None:
        return validated.scorer
    trace = task.trace
    first_phase = trace.iterations, trace.best_iteration, trace.stop_reason
    scorer = validated.model.refit(task)
    trace.iterations, trace.best_iteration, trace.stop_reason = first_phase
    return scorer


def fit_model(model: Model, task: Task) -> Scorer:
    """Train `model`, and hold out validation data only if it needs some and the task has none."""
    if model.needs_validation and task.validation is None:
        return refit_on_all(fit_and_validate(model, task, Goal()), task)
    return _fit(model, task)


def _predicts(model: Model, task: Task) -> bool:
    return model.predicts_ratings and not task.train.interactions


def _fit(model: Model, task: Task) -> Scorer:
    from hdi_bench.kernels.jit.clock import off_the_clock

    scorer = model.fit(task)
    task.trace.iterations = task.trace.iterations or len(task.trace.curve)
    if isinstance(scorer, Ranker) and _predicts(model, task):
        raise TypeError("fit returned a Ranker for ratings: set predicts_ratings = False")
    if isinstance(scorer, Scorer) and not is_built_in(scorer):
        with off_the_clock():
            check_members(type(scorer))
    return scorer
