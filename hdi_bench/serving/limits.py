"""The limits of long-tailed ratings, which a model keeps so that it serves as it was trained."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from hdi_bench.arrays import Floats
from hdi_bench.models.als import Als
from hdi_bench.models.auto.model import Auto
from hdi_bench.models.baselines import Bias, tails_for
from hdi_bench.models.contract import Model
from hdi_bench.models.gradient.model import GradientModel
from hdi_bench.models.task import Task


def limits_of(model: Model, task: Task) -> dict[str, float] | None:
    """Return `about["limits"]`, or None if `model` learned from the ratings as they are."""
    if task.train.interactions or not isinstance(model, Als | Auto | Bias | GradientModel):
        return None
    tails = tails_for(task)
    ends = {"floor": tails.floor, "ceiling": tails.ceiling}
    limits = {name: value for name, value in ends.items() if math.isfinite(value)}
    if not limits:
        return None
    return limits | {"deviation": float(tails.winsorize(task.train).values.std(dtype=np.float64))}


def winsorized(values: Floats, about: Mapping[str, Any]) -> Floats:
    """Return ratings within the limits of the model with these facts."""
    if not (limits := about.get("limits")):
        return values
    floor, ceiling = limits.get("floor", -math.inf), limits.get("ceiling", math.inf)
    return values.clip(np.float32(floor), np.float32(ceiling))


def rating_deviation(about: Mapping[str, Any]) -> float:
    """Return the standard deviation of the ratings that the model learned from."""
    limits = about.get("limits")
    return float(limits["deviation"] if limits else about["validation_of_mean"]["rmse"])
