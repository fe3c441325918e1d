"""Each item's nearest items, as a table."""

from typing import Any

import numpy as np
import pyarrow as pa

from hdi_bench.arrays import UNKNOWN, Indices
from hdi_bench.data import arrow
from hdi_bench.data.ids import id_column
from hdi_bench.data.reader.table import listed as quoted
from hdi_bench.errors import InputError
from hdi_bench.models.similarity import Similarity
from hdi_bench.serving.lists.filters import Filters
from hdi_bench.serving.lists.labels import Labels
from hdi_bench.serving.model_file import ModelContents
from hdi_bench.serving.python_values import listed, require_count


def similarity_of(model: ModelContents) -> Similarity:
    """Return how alike the model's items are. A few users that were folded in are no audience."""
    return Similarity.of(model.trained, model.rated if model.has_all_users else None)


def similar_table(
    model: ModelContents,
    similarity: Similarity,
    items: Any,
    top: int,
    filters: Filters,
    labels: Labels,
) -> pa.Table:
    """Return the columns of `Recommender.similar` for the ids `items`."""
    require_count("top", top, least=1)
    if filters.candidates is not None or filters.excluded is not None:
        raise InputError("Similar items are the same for all users. Delete the user column.")
    asked = _indices(model, id_column(listed(items)))
    lists, values = similarity.nearest(asked, top, filters.allowed)
    rows, places = np.nonzero(lists != UNKNOWN)
    found = lists[rows, places]
    columns = {
        "item": model.item_ids.take(asked[rows]),
        "rank": arrow.to_arrow(places + 1),
        "similar": model.item_ids.take(found),
        "similarity": arrow.to_arrow(values[rows, places]),
    }
    columns |= labels.of(found) | labels.titles("item", arrow.to_arrow(asked[rows]))
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _indices(model: ModelContents, ids: pa.Array) -> Indices:
    indices = model.item_ids.find(ids)
    unknown = model.trained.is_unknown_item(indices)
    if unknown.any():
        names = quoted(ids.filter(arrow.to_arrow(unknown)).to_pylist(), 5)
        raise InputError(
            f"The model does not know the item {names}. Give ids as they are in the ratings, "
            f"such as {quoted(model.item_ids.text[:3].to_pylist())}."
        )
    return indices
