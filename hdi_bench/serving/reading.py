"""Reading a later file in the way that a model's own file was read."""

import logging
from os import PathLike
from typing import Any

from hdi_bench.data.load import load
from hdi_bench.data.ratings import Ratings
from hdi_bench.data.read_options import Precedent, ReadOptions, is_name
from hdi_bench.serving.model_file import ModelContents

logger = logging.getLogger(__name__)


def read_options(model: ModelContents, given: ReadOptions | None = None) -> ReadOptions:
    """Return the options for a file that is used with `model`, given how its own was read."""
    stored = model.about.get("reading")
    if not stored:  # a model of format 1 keeps only the options that chose its columns
        chosen = model.about["columns"]
        names = {role: column for role, column in chosen.items() if is_name(column)}
        numbers = {role: int(column) - 1 for role, column in chosen.items() if role not in names}
        stored = {"names": names, "width": -1}
        if len(numbers) == 2:
            stored |= {"positions": numbers, "item_first": numbers["item"] < numbers["user"]}
    if model.about.get("interactions"):
        stored = stored | {"options": stored.get("options", {}) | {"rating": "none"}}
    return (given or ReadOptions()).following(Precedent(**stored))


def read_new(model: ModelContents, source: Any, given: ReadOptions | None = None) -> Ratings:
    """Return the ratings in `source`, with each edge in both directions if `model` has that."""
    from hdi_bench.data.reader.undirected import with_mirrors

    new = load(source, read_options(model, given))
    if isinstance(source, str | PathLike) and new.reading.columns and not new.synthetic:
        logger.info("Columns: %s.", new.reading.columns)
    return with_mirrors(new, new.name) if model.trained.undirected else new
