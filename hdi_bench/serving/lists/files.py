"""Reading the filters and the labels of one call."""

from typing import Any

from hdi_bench.data.read_options import ReadOptions
from hdi_bench.serving.lists.filters import Filters
from hdi_bench.serving.lists.labels import Labels
from hdi_bench.serving.model_file import ModelContents
from hdi_bench.serving.python_values import require_count
from hdi_bench.serving.reading import read_options


def list_files(
    model: ModelContents,
    candidates: Any,
    exclude: Any,
    min_ratings: int,
    labels: Any,
    encoding: str | None,
) -> tuple[Filters, Labels]:
    """Return what the arguments of `Recommender.recommend` with these names stand for."""
    require_count("min_ratings", min_ratings, least=0)
    if candidates is None and exclude is None and labels is None and not min_ratings:
        return Filters(), Labels({})
    reading = read_options(model, ReadOptions.parse({"encoding": encoding}))
    filters = Filters.read(model, reading, candidates, exclude, min_ratings)
    return filters, Labels.read(labels, model.item_ids, reading)
