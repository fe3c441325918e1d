"""Ids and times as Python callers give them, and tables as they get them back."""

from collections.abc import Iterator, Mapping, Set
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from hdi_bench.arrays import Floats, Times
from hdi_bench.data import arrow
from hdi_bench.data.ids import Ids, column_of, id_column
from hdi_bench.data.read_options import ReadOptions
from hdi_bench.data.reader.time_column import parse_times
from hdi_bench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def is_single(value: Any) -> bool:
    """Return whether `value` is one id or time, and not a collection of them."""
    is_scalar = not hasattr(value, "__len__") or getattr(value, "ndim", 1) == 0
    return is_scalar or isinstance(value, str | bytes)


def listed(values: Any) -> Any:
    """Return one value, or any collection of them, as something with a length and an order."""
    if isinstance(values, Iterator):
        raise InputError("Give ids as a list or an array, not as an iterator.")
    if getattr(values, "ndim", 1) > 1:
        if values.shape[1:] != (1,):
            raise InputError(f"Give ids as one column, not as a table of shape {values.shape}.")
        return values.iloc[:, 0] if hasattr(values, "iloc") else values[:, 0]
    if not is_single(values):
        return list(values) if isinstance(values, Set | Mapping) else values
    return [values.item() if isinstance(values, np.ndarray) else values]


def require_count(name: str, value: Any, least: int) -> None:
    """Raise an `InputError` unless the argument `name` is a whole number from `least` up."""
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} must be a whole number, at least {least}, found {value!r}.")


def repeated_ids(ids: Any, count: int) -> pa.Array:
    """Return `ids` as a column. A single id is repeated `count` times."""
    column = id_column(listed(ids))
    return column.take(arrow.to_arrow(np.zeros(count, np.int32))) if is_single(ids) else column


def unix_seconds(times: Any, count: int, options: ReadOptions) -> Times:
    """Return `count` times in Unix seconds. A single time is repeated."""
    if times is None:
        raise InputError("This model was fitted with use_time, so it needs each pair's time.")
    column = column_of(listed(times))
    if len(column) not in (1, count):
        raise InputError(f"There are {count:,} pairs but {len(column):,} times.")
    seconds = parse_times(column, options) if len(column) else np.zeros(0, np.int64)
    return np.broadcast_to(seconds, count).copy()


def data_frame(table: pa.Table) -> "pd.DataFrame":
    """Return `table` as a DataFrame. On a short table this is quicker than Arrow's own way."""
    import pandas as pd

    def converted(column: pa.ChunkedArray) -> Any:
        if arrow.is_text(column):  # pandas 2 would turn a missing cell into the text "None"
            return column.to_pandas() if column.null_count else pd.array(column, dtype="str")
        if column.null_count:  # as floats, large ids would lose digits
            return pd.Int64Dtype().__from_arrow__(column)
        return np.array(column)

    columns = zip(table.column_names, table.columns, strict=True)
    return pd.DataFrame({name: converted(column) for name, column in columns}, copy=False)


def frame_by_id(columns: dict[str, Floats], ids: Ids, name: str) -> "pd.DataFrame":
    """Return `columns` as a DataFrame whose index, called `name`, holds the ids."""
    import pandas as pd

    index = pd.Index(ids.take(np.arange(len(ids))).to_pandas(), name=name)
    return pd.DataFrame(columns, index=index)
