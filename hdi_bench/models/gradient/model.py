"""The training loop of every gradient model, and its refit."""

import math
from typing import Any

from pydantic import Field

from hdi_bench.data.ratings import Ratings
from hdi_bench.errors import DivergedError
from hdi_bench.models.contract import MAX_ITERATIONS, Model, Part, Scorer
from hdi_bench.models.factors import Factors
from hdi_bench.models.gradient.controllers import Controller
from hdi_bench.models.gradient.spectrum import spectrum_memory
from hdi_bench.models.gradient.star_task import StarTask
from hdi_bench.models.gradient.stopping import StoppingRule, factor_sizes
from hdi_bench.models.gradient.swarms import Steering
from hdi_bench.models.gradient.tracing import float_settings
from hdi_bench.models.gradient.trainer import Trainer
from hdi_bench.models.gradient.training import Replay, Training, make_pass
from hdi_bench.models.gradient.warm_start import (
    can_resume,
    resumable,
    resume,
)
from hdi_bench.models.provenance import is_built_in
from hdi_bench.models.task import Task


class LoopSettings(Part):
    """The settings that every gradient method has."""

    max_iterations: int = Field(1000, ge=1, le=MAX_ITERATIONS)
    """Stop after this many iterations."""
    patience: int = Field(5, ge=1)
    """Stop after this many iterations in a row that gain too little and are on no plateau."""
    tolerance: float = Field(1e-5, ge=0)
    """The least fall of the best validation error, in stars, that counts as a gain."""
    rescale: bool = True
    """Train in stars, whatever the ratings' units. If false, train on the values as they are."""


class GradientModel(Model):
    """A trainer and a controller in the one training loop."""

    loop: LoopSettings
    trainer: Trainer
    controller: Controller
    adjustable: list[Part]
    """The parts whose `float` settings a controller may change, the trainer first."""
    steering: Steering | None
    names: dict[str, str]
    """What the parts are registered as."""
    unused: set[str]
    """Settings of the parts that have no effect in this combination."""

    needs_validation = True

    def fit(self, task: Task) -> Factors:
        trainer, stars = self.start(task)
        training = Training(trainer, stars, self.float_settings)
        task.trace.stop_reason = self._iterate(training, trainer, stars)
        task.trace.replay = training.restore_best()
        return stars.in_ratings_units(trainer.scorer())

    def _iterate(self, training: Training, trainer: Trainer, stars: StarTask) -> str:
        """Let the controller train until the stopping rule holds, and say why it stopped."""
        trace, train, unit = stars.given.trace, stars.given.train, stars.scale.unit
        iterations = self.controller.steer(training)
        stopping = StoppingRule(
            self.loop.patience,
            self.loop.tolerance * unit,
            lambda: factor_sizes(trainer.scorer(), train, unit),
        )
        for iteration in range(1, self.loop.max_iterations + 1):
            trace.iterations = iteration
            passes = trace.passes
            finished = next(iterations, "finished") == "finished"
            training.refuse_divergence()
            if not trace.passes:
                raise RuntimeError("the controller ended an iteration without calling train")
            if finished:
                if trace.passes == passes:
                    trace.iterations -= 1
                return "controller"
            if stopping.is_met(training.error, training.best_error, trace.passes - passes):
                return "patience"
        return "max_iterations"

    def refit(self, task: Task) -> Factors:
        """The held-out ratings are now trained on, so their error only shows divergence."""
        (trainer, stars), replay, checkpoint = self.start(task), task.trace.replay, None
        assert isinstance(replay, Replay)
        for settings in replay.passes:
            if replay.undid_passes:
                checkpoint = trainer.save(checkpoint)
            make_pass(trainer, settings)
            task.log_pass()
            if replay.undid_passes and replay.validation.error(trainer, task.monitor) == math.inf:
                trainer.restore(checkpoint)
        if replay.validation.error(trainer, task.monitor) == math.inf:
            raise DivergedError(
                "Diverged when trained again on all ratings. Try a smaller learning rate."
            )
        return resumable(trainer, stars, replay.passes)

    def update(self, task: Task, previous: Scorer, changed: Ratings) -> Scorer:
        """A few of the fit's own passes from the rows that were learned, or else a fresh fit."""
        if isinstance(previous, Factors) and can_resume(self.trainer, previous, task.train):
            trainer, stars = self.start(task)
            factors = resume(trainer, stars, previous, changed, sorted(self.float_settings))
            if factors is not None:
                return factors
        return super().update(task, previous, changed)

    def start(self, task: Task) -> tuple[Trainer, StarTask]:
        """Return a copy of the trainer with its start values, and the task that it trains on."""
        stars = StarTask.of(task, self.trainer.biased, self.loop.rescale)
        task.trace.unit = stars.scale.unit
        trainer = self.trainer.model_copy(deep=not is_built_in(self.trainer))
        trainer.start(stars.in_stars)
        # A subclass would lose its own predictions on the way back from stars.
        if type(first := trainer.scorer()) is not Factors:
            raise TypeError(f"scorer must return hb.Factors itself, not {type(first).__name__}")
        first.require_shape(task.train.n_users, task.train.n_items)
        return trainer, stars

    @property
    def float_settings(self) -> dict[str, float]:
        """The settings that a controller may change, apart from lr and reg."""
        return {k: v for part in self.adjustable for k, v in float_settings(part).items()}

    def warm_up(self, task: Task) -> None:
        Training(*self.start(task.with_validation()), self.float_settings).train(lr=0, reg=0)

    def memory(self, ratings: Ratings) -> int:
        for_updates = spectrum_memory(self.trainer.rank) if is_built_in(self.trainer) else 0
        return self.trainer.memory(ratings) + for_updates

    def parts(self) -> list[Part]:
        return [self.loop, *self.adjustable, self.controller, *filter(None, [self.steering])]

    def resolved(self) -> dict[str, Any]:
        settings = {k: v for part in self.parts() for k, v in part.model_dump(mode="json").items()}
        return self.names | {key: settings[key] for key in settings if key not in self.unused}
