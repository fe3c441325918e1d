"""New ids that are only another spelling of a model's own, such as `7.0` or `007` for `7`."""

import pyarrow as pa
import pyarrow.compute as pc

from hdi_bench.arrays import UNKNOWN
from hdi_bench.data import arrow
from hdi_bench.data.ids import Ids
from hdi_bench.data.reader.table import shown
from hdi_bench.errors import InputError, warn_about_data

_MARK = r"[,. '\x{a0}\x{202f}]"
_NUMBER = rf"^\d+({_MARK}\d{{3}})*([.,]0*)?$"


def check_spellings(source: str, ids: pa.Array, role: str, known: Ids) -> None:
    """Refuse `ids` that respell a `known` number, and warn of those that differ only in case."""
    if not (len(ids) and len(known)):
        return
    unknown = ids.filter(arrow.to_arrow(known.find(ids) == UNKNOWN))
    text = pc.unique(unknown).cast(pa.large_string())
    if not len(text):
        return
    numbers = text.filter(arrow.to_arrow(arrow.matches(text, _NUMBER)))
    plain, width = _plain(numbers), len(known.text[0].as_py())
    as_floats = pc.replace_substring_regex(plain, r"^(\d+)$", r"\1.0")
    twins = _twins(numbers, [plain, pc.utf8_lpad(plain, width, "0"), as_floats], known)
    # A model that has both 7 and 07 shows that the spelling tells its ids apart.
    if twins and _are_distinct(_plain(known.text)):
        raise InputError(f"{source} has the {role} {twins}. Ids must be spelt alike in both.")
    twins = _twins(text, [pc.utf8_lower(text), pc.utf8_upper(text), pc.utf8_title(text)], known)
    if twins and _are_distinct(pc.utf8_lower(known.text)):
        warn_about_data(f"{source} has the {role} {twins}. They count as different ids.")


def _plain(numbers: pa.Array) -> pa.Array:
    joined = pc.replace_substring_regex(numbers, rf"{_MARK}(\d{{3}})", r"\1")
    return pc.replace_substring_regex(joined, r"^0*(\d+)([.,]0*)?$", r"\1")


def _twins(ids: pa.Array, spellings: list[pa.Array], known: Ids) -> str | None:
    """Words for the first of `ids` that is `known` in one of its `spellings`."""
    for spelt in spellings:
        if (is_known := known.find(spelt) != UNKNOWN).any():
            first = int(is_known.argmax())
            return f"{shown(ids[first])} where the model has {shown(spelt[first])}"
    return None


def _are_distinct(text: pa.Array) -> bool:
    return len(pc.unique(text)) == len(text)
