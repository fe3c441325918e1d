"""The schema of a model file's header. Each fault is raised as a `ValueError`."""

import math
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, field_validator

from hdi_bench.data.read_options import Precedent


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="allow", allow_inf_nan=False, defer_build=True)


class _Errors(_Strict):
    rmse: float = Field(ge=0)
    mae: float = Field(ge=0)


class _Limits(_Strict):
    floor: float = -math.inf
    ceiling: float = math.inf
    deviation: float = Field(ge=0)


class _Facts(_Strict):
    model: str
    settings: dict[str, Any]
    seed: int
    ratings: int = Field(ge=1)
    undirected: bool = False
    columns: dict[str, str | int]
    synthetic: bool
    scale_is_declared: bool
    latest_time: int | None = Field(ge=-(2**63), lt=2**63)
    reading: dict[str, Any] | None = None
    monitor: Literal["rmse", "mae"] = "rmse"
    holdout: Literal["random", "time"] = "random"
    limits: _Limits | None = None
    updates: int = Field(0, ge=0)
    folded_in: bool = False
    without_users: bool = False
    order: Literal["likely"] | None = None

    @field_validator("reading")
    @classmethod
    def _is_precedent(cls, reading: Any) -> Any:
        TypeAdapter(Precedent).validate_python(vars(Precedent(**reading)))
        return reading


class _About(_Facts):
    validation: _Errors
    validation_of_mean: _Errors
    validation_of_bias: _Errors | None = None


class _RankingAbout(_Facts):
    ranks_only: Literal[True]
    interactions: bool
    validation: dict[str, float]
    validation_of_popular: dict[str, float]


class _Plugin(_Strict):
    file: str
    digest: str


class Header(_Strict):
    """A model file's header. Format 1 has no `plugin`, `arrays` or `about.reading`."""

    format: int = Field(ge=1)
    version: str
    scorer: str
    scale: list[float] = Field(min_length=2, max_length=2)
    about: _Facts
    plugin: _Plugin | None = None
    arrays: dict[str, str] | None = None

    @classmethod
    def checked(cls, values: Any) -> "Header":
        """Return the header with these JSON `values`, if all its fields are there and valid."""
        try:
            ranks_only = hasattr(cls.model_validate(values).about, "ranks_only")
            header = (_RankingHeader if ranks_only else _RatingHeader).model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise ValueError(f"{place} in its header: {first['msg'].lower()}") from None
        has_additions = header.arrays and "plugin" in values and "reading" in values["about"]
        if header.format > 1 and not has_additions:
            raise ValueError("its header is incomplete")
        if header.scale[0] > header.scale[1]:
            raise ValueError("its scale runs backwards")
        return header


class _RatingHeader(Header):
    about: _About


class _RankingHeader(Header):
    about: _RankingAbout
