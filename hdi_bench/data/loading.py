"""The one way in: any source of ratings to `Ratings`."""

from pathlib import Path
from typing import Any

from hdi_bench.data.options import ReadOptions
from hdi_bench.data.ratings import Ratings
from hdi_bench.data.synthetic import synthesize
from hdi_bench.errors import InputError


def dataset_names() -> list[str]:
    return ["synthetic"]


def load(source: Any, options: ReadOptions | None = None) -> Ratings:
    if isinstance(source, Ratings):
        return source
    if source == "synthetic":
        return synthesize(1_000, 800, 60_000)
    raise InputError(f"{Path(source)} is not a known dataset.")
