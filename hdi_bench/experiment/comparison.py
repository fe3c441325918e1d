"""`compare`: an experiment on one file, which needs no config and no results folder."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from hdi_bench.data.features.load import FeatureTables
from hdi_bench.data.load import load
from hdi_bench.data.ratings import Ratings
from hdi_bench.data.read_options import ReadOptions
from hdi_bench.errors import InputError
from hdi_bench.evaluation.splits import require_time_order
from hdi_bench.experiment.config.schema import DEFAULT_SPLIT, Config, config_from_dict
from hdi_bench.experiment.store import Store
from hdi_bench.files import scratch_folder
from hdi_bench.machine import free_memory, using_cores
from hdi_bench.methods.method import Method

logger = logging.getLogger(__name__)

_RATING_MODELS = ("mean", "bias", "als", "biased-mf", "svd++", "auto")
_MOST_ITEMS_FOR_EASE = 20_000  # its time grows with their cube


def comparison_config(
    source: Any, reading: ReadOptions, keys: Mapping[str, Any], jobs: int | None
) -> Config:
    """Return the config that compares models on `source`. A key that is None takes its default."""
    given = {key: value for key, value in keys.items() if value is not None}
    if isinstance(given.get("split"), str):
        given["split"] = _split(given["split"])
    with using_cores(jobs):
        ratings = load(source, reading)
    if ratings.reading.columns and not ratings.synthetic:
        logger.info("Columns: %s.", ratings.reading.columns)
    if isinstance(split := given.get("split"), Mapping) and split.get("by") == "time":
        require_time_order(ratings, "A split by time")
    if "models" not in given:
        given["models"] = _usual_models(ratings)
    dataset = {"data": ratings, "label": ratings.name}
    config = config_from_dict({"name": f"compare-{ratings.name}", "dataset": dataset, **given})
    if "split" not in given and ratings.has_time_order:
        logger.info(
            "A random split flatters the models: expect worse scores on future %s. To test on the "
            "latest ones, use `--split time` (in Python `split='time'`).",
            ratings.noun,
        )
    return config


@contextmanager
def results_store(out: str | PathLike[str] | None) -> Iterator[Store]:
    """Yield the results folder `out`, or without one a temporary folder that is then removed."""
    if out is not None:
        yield Store(Path(out))
        return
    with scratch_folder(Path(gettempdir())) as folder:
        yield Store(folder)


def _usual_models(ratings: Ratings) -> list[str]:
    if not ratings.interactions:
        return list(_RATING_MODELS)
    needed = Method.parse("ease", {}).memory(ratings, FeatureTables())
    if ratings.n_items <= _MOST_ITEMS_FOR_EASE and 2 * needed < free_memory():
        return ["popular", "ease", "auto"]
    logger.info("ease is left out: %s items are too many for it.", f"{ratings.n_items:,}")
    return ["popular", "auto"]


def _split(text: str) -> Any:
    """A config's `split` for one that is written as tables show it, or as a config does."""
    from hdi_bench.experiment.config.strict_yaml import Document

    words = text.strip().lower()
    if found := re.fullmatch(r"(\S+ by |by )?time", words):
        ratio = (found[1] or "").removesuffix("by ").strip()
        return {"by": "time", "ratio": ratio or DEFAULT_SPLIT}
    if found := re.fullmatch(r"(\d+)[ -]?folds?", words):
        return {"folds": found[1]}
    if ":" not in words:
        raise InputError(
            "split: should be a ratio such as 80:20, `time`, `80:20 by time` or `5 folds`, "
            f"found {text!r:.60}."
        )
    return Document(text, "split").value
