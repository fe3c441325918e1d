"""Ways to divide ratings into training, validation and test parts.

A split depends on the seed and on the user-item pairs (for a time split, on their times), and never
on the ratings' values. Of undirected ratings it divides the edges, and each takes its mirror along.
"""

import re
import zlib
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from hdi_bench.arrays import TEST, TRAIN, VALIDATION, Offsets, Parts
from hdi_bench.data.ratings import Ratings
from hdi_bench.errors import InputError
from hdi_bench.evaluation.edges import each_once, observations
from hdi_bench.settings import Settings

HELD_OUT = 0.1
"""The share of the training ratings set aside when a model needs validation data and has none."""

_PART_NAMES = ("training", "validation", "test")
Share = Annotated[float, Field(gt=0)]


def random_stream(seed: int, purpose: str) -> np.random.Generator:
    """Return a generator for `seed` that is independent of those for any other `purpose`."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


class SplitPlan(Settings):
    """How to split ratings: by a ratio, at random or by time, or into folds."""

    ratio: tuple[Share, ...] | None = None
    """Shares of training:validation:test, or of training:test."""
    folds: int | None = Field(None, ge=2, le=100)
    by: Literal["random", "time"] = "random"

    @field_validator("ratio", mode="before")
    @classmethod
    def _read_ratio(cls, value: Any) -> Any:
        shares = value.split(":") if isinstance(value, str) else value
        if value is not None and not (isinstance(shares, list | tuple) and len(shares) in (2, 3)):
            raise ValueError(f"should be two or three shares, like 80:20 or 7:1:2, found {value}.")
        if shares is not None and len(shares) == 3 and _is_zero(shares[1]):
            raise ValueError(
                f"a share cannot be 0. For no validation part, write {shares[0]}:{shares[2]}."
            )
        if shares is not None and any(map(_is_zero, shares)):
            raise ValueError(
                "a share cannot be 0: an experiment needs a training part and a test part. "
                "To train on all ratings, use `hdi-bench fit`."
            )
        return shares

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.by == "time" and (self.folds or not self.ratio):
            raise ValueError(
                "a split by time takes a ratio and no folds: {by: time, ratio: 7:1:2}."
            )
        if self.ratio and self.folds:
            raise ValueError(
                f"has both folds and a ratio. Keep {{folds: {self.folds}}} to test on each fold in "
                "turn, or keep the ratio and set `repeats` to draw several random splits."
            )
        if self.ratio is None and self.folds is None:
            raise ValueError("needs either ratio or folds.")
        return self

    def __str__(self) -> str:
        if self.ratio is None:
            return f"{self.folds} folds"
        ratio = ":".join(f"{share:g}" for share in self.ratio)
        return f"{ratio} by time" if self.by == "time" else ratio

    @property
    def shares(self) -> tuple[float, ...]:
        """Each part's fraction of the ratings, with the training part first."""
        ratio = self.ratio or ((self.folds or 1) - 1, 1)
        return tuple(round(share / sum(ratio), 12) for share in ratio)

    def sizes(self, ratings: Ratings, fold: int = 0) -> Offsets:
        """Return the three parts' sizes, or raise an `InputError` if the split cannot work."""
        if self.by == "time":
            ratings.require_times("A split by time")
        count = len(each_once(ratings))
        if self.ratio is None:
            tested = len(range(fold, count, self.folds or 1))
            shares, sizes = [1.0, 0.0, 1.0], np.array([count - tested, 0, tested])
        else:
            shares = [self.ratio[0], sum(self.ratio[1:-1]), self.ratio[-1]]
            edges = np.rint(np.cumsum([0, *shares]) / sum(shares) * count)
            sizes = np.diff(edges).astype(np.int64)
        for name, share, size in zip(_PART_NAMES, shares, sizes, strict=True):
            if share and not size:
                counted = "edges" if ratings.undirected else "ratings"
                raise InputError(
                    f"{ratings.name} has too few {counted} ({count:,}) for the split {self}: "
                    f"the {name} part would be empty."
                )
        return sizes

    def parts(self, ratings: Ratings, seed: int, fold: int = 0) -> Parts:
        """Return TRAIN, VALIDATION or TEST for each rating, for this `seed` and `fold`."""
        sizes, generator = self.sizes(ratings, fold), random_stream(seed, "split")
        observed, rows = observations(ratings)
        if self.by == "time":
            return _assign_by_time(observed, sizes)[rows]
        if self.folds is None:
            return _assign_at_random(sizes, generator)[rows]
        folds = np.resize(np.arange(self.folds, dtype=np.uint8), len(observed))
        generator.shuffle(folds)
        return np.where(folds[rows] == fold, np.uint8(TEST), np.uint8(TRAIN))


@dataclass(frozen=True, eq=False)
class Split:
    """The training, validation and test ratings. All keep the ids of the whole dataset."""

    train: Ratings
    validation: Ratings | None
    test: Ratings

    @classmethod
    def of(cls, ratings: Ratings, parts: Parts) -> Self:
        """Return the split that puts each rating in the part that `parts` gives it."""
        train, validation, test = (_part(ratings, parts, n) for n in (TRAIN, VALIDATION, TEST))
        return cls(train, validation if len(validation) else None, test)


def hold_out(ratings: Ratings, seed: int, by_time: bool = False) -> tuple[Ratings, Ratings]:
    """Return training and validation parts of `ratings`, both with the scale of the whole."""
    observed, rows = observations(ratings)
    if len(observed) < 2:
        return ratings, ratings
    held = max(1, round(HELD_OUT * len(observed)))
    sizes = np.array([len(observed) - held, held, 0])
    generator = random_stream(seed, "hold out")
    parts = _assign_by_time(observed, sizes) if by_time else _assign_at_random(sizes, generator)
    ratings = for_time_split(ratings) if by_time else ratings
    whole = replace(ratings, declared_scale=ratings.scale)
    return _part(whole, parts[rows], TRAIN), _part(whole, parts[rows], VALIDATION)


def for_time_split(ratings: Ratings) -> Ratings:
    """Return `ratings` with each count of interactions as 1, since a count holds later events."""
    if not ratings.interactions:
        return ratings
    return replace(ratings, values=np.ones(len(ratings), np.float32))


def _is_zero(share: Any) -> bool:
    return re.fullmatch(r"0*\.?0+\.?", str(share).strip()) is not None


def _assign_at_random(sizes: Offsets, generator: np.random.Generator) -> Parts:
    from hdi_bench.kernels.jit.randomness import seed_from
    from hdi_bench.kernels.partition import assign_parts

    parts = np.empty(sizes.sum(), np.uint8)
    assign_parts(sizes, seed_from(generator), parts)
    return parts


def require_time_order(ratings: Ratings, purpose: str) -> None:
    """Raise an `InputError` that starts with `purpose`, unless `ratings` have different times."""
    ratings.require_times(purpose)
    if not ratings.has_time_order:
        raise InputError(f"{purpose} needs different times, but {ratings.name} has one.")


def _assign_by_time(ratings: Ratings, sizes: Offsets) -> Parts:
    """Oldest first. Ratings of the same second go in the order of their user and item."""
    parts = np.empty(len(ratings), np.uint8)
    order = np.argsort(ratings.require_times("A split by time"), kind="stable")
    parts[order] = np.repeat(np.arange(3, dtype=np.uint8), sizes)
    return parts


def _part(ratings: Ratings, parts: Parts, part: int) -> Ratings:
    from hdi_bench.kernels.partition import gather

    wanted = parts == part
    users, items = gather(ratings.users, wanted), gather(ratings.items, wanted)
    values = gather(ratings.values, wanted)
    times = None if ratings.times is None else gather(ratings.times, wanted)
    return replace(ratings, users=users, items=items, values=values, times=times)
