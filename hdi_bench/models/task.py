"""What a model is given to learn from, and the trace that it keeps of its training."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, TypeVar, cast
from weakref import WeakValueDictionary

import numpy as np
from pydantic import Field

from hdi_bench.data.features.table import FeatureTable
from hdi_bench.data.ratings import Ratings
from hdi_bench.evaluation.splits import hold_out, random_stream

Monitor = Literal["rmse", "mae"]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Value = TypeVar("Value")


def stopping_error(monitor: str) -> Monitor:
    """Return the error that stops training. A ranking metric steers only tuning, so it is RMSE."""
    return "mae" if monitor == "mae" else "rmse"


class CancelledError(BaseException):
    """The user interrupted the experiment."""


def _now() -> float:
    from hdi_bench.kernels.jit.clock import now

    return now()


@dataclass
class Trace:
    """What happened in one training run. A model sets its fields, and calls `Task.log_pass`.

    Attributes:
        iterations: The iterations so far. Unless the model sets it, each logged error is one.
        passes: The passes over the training data so far. `Task.log_pass` counts them.
        best_iteration: The iteration whose state was kept, if the model chooses one.
        stop_reason: Why training ended, such as "converged" or "max_iterations".
        unit: What the ratings were divided by for training, if the model scales them.
        curve: A row for each pass that was validated: its cost, its error and its settings.
        counts: Events worth recording, such as how often a line search ran.
        replay: What `Model.fit` leaves for `Model.refit`, in a type of the model's own.
        started: The reading of the training clock when the trace was made.
    """

    iterations: int = 0
    passes: int = 0
    best_iteration: int | None = None
    stop_reason: str | None = None
    unit: float | None = None
    curve: list[dict[str, float]] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    replay: object = None
    started: float = field(default_factory=_now)

    @property
    def seconds(self) -> float:
        """The training time so far, without compiling and building shared values."""
        return _now() - self.started


class Shared:
    """Values that the runs on one split build once. Building counts as loading, not training."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._values: dict[Hashable, Any] = {}
        self._by_width: WeakValueDictionary[int, Shared] = WeakValueDictionary()
        self._latest: Shared | None = None

    def get(self, key: Hashable, build: Callable[[], Value]) -> Value:
        """Return the value under `key`, and call `build` for it the first time."""
        from hdi_bench.kernels.jit.clock import off_the_clock

        with off_the_clock(), self._lock:
            if key not in self._values:
                self._values[key] = build()
            return cast(Value, self._values[key])

    def at_width(self, width: int) -> "Shared":
        """Return the store for values that depend on the rows' `width`.

        A search over ranks would accumulate these, so they last only while a run holds them or
        until another width is asked for.
        """
        with self._lock:
            self._latest = self._by_width.setdefault(width, Shared())
            return self._latest


@dataclass(frozen=True, eq=False)
class Task:
    """What `Model.fit` is given: the training data and how to treat it, but no test ratings.

    Attributes:
        train: The training ratings. Their arrays are shared and read-only. Indices cover the
            whole dataset, so some users and items have no rating here.
        validation: Held-out ratings for early stopping, or None.
        seed: The seed behind `random`.
        monitor: The validation error to minimise, "rmse" or "mae".
        threads: The cores that this run may use.
        by_time: Whether `with_validation` holds out the latest ratings, not random ones.
        trace: Where the model reports its iterations and why it stopped.
        shared: Values that all runs on this split build only once.
        cancelled: Set when the user interrupts. `log_pass` then ends the run.
        random_split: Whether the pairs to predict were split off at random. A user or an item
            without training ratings is then a rare one, and never a newcomer.
        user_features: A `FeatureTable` with a row for each user index, or None. Only a model that
            sets `uses_features` gets one.
        item_features: The same for the items.
    """

    train: Ratings
    validation: Ratings | None = None
    seed: int = 0
    monitor: Monitor = "rmse"
    threads: int = 1
    by_time: bool = False
    trace: Trace = field(default_factory=Trace)
    shared: Shared = field(default_factory=Shared)
    cancelled: threading.Event = field(default_factory=threading.Event)
    random_split: bool = False
    user_features: FeatureTable | None = None
    item_features: FeatureTable | None = None

    def random(self, purpose: str = "model") -> np.random.Generator:
        """Make a seeded random generator.

        Args:
            purpose: Names the stream. Different purposes give independent streams.

        Returns:
            A new NumPy generator that depends only on the seed and the purpose.
        """
        return random_stream(self.seed, purpose)

    def log_pass(self, error: float | None = None, **settings: float) -> None:
        """Count one pass over the data, and end the run if the user has interrupted it.

        Args:
            error: The validation error after the pass. If given, the learning curve gets a row.
            **settings: Further numbers for that row, such as `lr=0.01`.
        """
        if self.cancelled.is_set():
            raise CancelledError
        trace = self.trace
        trace.passes += 1
        if error is not None:
            iteration = trace.iterations or len(trace.curve) + 1
            cost = {"iteration": iteration, "passes": trace.passes, "seconds": trace.seconds}
            values = {name: float(value) for name, value in {"error": error, **settings}.items()}
            trace.curve.append(cost | values)

    def with_validation(self) -> "Task":
        """Make sure that there is validation data.

        Returns:
            This task if it has some, or else a copy with 10% of its training data held out.
        """
        if self.validation is not None:
            return self
        train, validation, shared = self.shared.get(
            "held out", lambda: (*hold_out(self.train, self.seed, self.by_time), Shared())
        )
        held_out = replace(self, train=train, validation=validation, shared=shared)
        return replace(held_out, random_split=not self.by_time)
