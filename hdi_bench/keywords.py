"""The keywords of the Python interface, for type checkers. A test compares them with the code."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

Holdout = Literal["random", "time"]


class ReadingKeywords(TypedDict, total=False):
    """The reading options. docs/files.md describes them."""

    user: str | int | None
    item: str | int | None
    rating: str | int | None
    count: str | int | None
    time: str | int | None
    scale: Sequence[float] | None
    separator: str | None
    decimal: str | None
    encoding: str | None
    quoting: bool | None
    header: bool | None
    skip_lines: int | None
    day_first: bool | None
    year_first: bool
    skip_bad_rows: bool
    sheet: str | int | None
    missing: str | float | Sequence[str | float] | None
    layout: str | None
    skip_columns: str | int | Sequence[str | int] | None
    undirected: bool | None
    unix_times: bool


class FitKeywords(ReadingKeywords, total=False):
    """The reading options, and the settings of all built-in models."""

    rank: int
    max_iterations: int
    patience: int
    retries: int
    particles: int
    period: int
    lr: float
    reg: float
    row_reg: float
    bias_reg: float
    tolerance: float
    effort: float
    item_shrinkage: float
    user_shrinkage: float
    gamma: float
    decay: float
    beta: float
    inertia: float
    c1: float
    c2: float
    max_velocity: float
    scaling: float
    crossover: float
    annealing: float
    delta: float
    l1_weight: float
    kp: float
    ki: float
    kd: float
    momentum: float
    beta1: float
    beta2: float
    epsilon: float
    init: float | None
    reg_item: float | None
    use_time: bool
    rescale: bool
    line_search: bool
    screening: bool
    lr_range: Sequence[float]
    reg_range: Sequence[float]
    predictor: str
    loss: str
    rule: str
    controller: str
    steer: Mapping[str, Any]
    tune: Any


class RegressorKeywords(FitKeywords, total=False):
    """All keywords of `fit`."""

    seed: int | None
    monitor: str | None
    holdout: Holdout | None
    jobs: int | None
    user_features: Any
    item_features: Any
