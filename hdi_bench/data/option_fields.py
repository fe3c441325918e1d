"""The one description of the reading options. An option is one entry of `OptionFields`.

`ReadOptions`, the command-line flags and the spelling in messages all come from it. `--help`
imports this file, so it uses only the standard library.
"""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, get_type_hints

_SEPARATORS = {"comma": ",", "tab": "\t", "\\t": "\t", "semicolon": ";", "space": " ", "pipe": "|"}


@dataclass(frozen=True)
class Option:
    """How a reading option appears on the command line, and how its value is checked."""

    flag: str
    """A switch may have two flags, as in `--header/--no-header`."""
    help: str
    metavar: str | None = None
    check: Callable[[Any], Any] = lambda value: value
    """Takes a value of the option's type. Returns the value to keep, or raises `ValueError`."""
    check_raw: Callable[[Any], Any] = lambda value: value
    """The same, before the value is converted to that type."""


def _requiring(holds: Callable[[Any], object], wanted: str) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if not holds(value):
            raise ValueError(f"should be {wanted}, found {value!r:.60}.")
        return value

    return check


def _separator(separator: str) -> str:
    separator = _SEPARATORS.get(separator.lower(), separator)
    if separator != "::" and (len(separator.encode()) != 1 or separator in '"\r\n\0'):
        raise ValueError("should be comma, tab, semicolon, space, pipe, :: or one character.")
    return separator


def _encoding(encoding: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
    except LookupError:
        raise ValueError(f"{encoding!r:.60} is not a text encoding; cp1252 is one.") from None
    return encoding


def _texts(values: Any) -> list[str]:
    return [str(value) for value in (values if isinstance(values, list | tuple) else [values])]


_name_or_number = _requiring(
    lambda v: isinstance(v, str) or (type(v) is int and v >= 1), "a name, or a number from 1"
)
_scale = _requiring(lambda scale: scale[0] < scale[1], "the lowest and then the highest rating")
_mark = _requiring(lambda mark: mark in (".", ","), "'.' or ','")
_count = _requiring(lambda count: count >= 0, "0 or more")
_layout = _requiring(lambda layout: layout in ("rows", "matrix"), "rows or matrix")
_choice = partial(Option, metavar="NAME|NUMBER", check_raw=_name_or_number)
_list = partial(Option, check_raw=_texts)
Choice = str | int | None
Text = str | None
Texts = list[str] | None
Switch = bool | None


class OptionFields:
    """Each reading option's key, type, `Option` and default. A flag takes a union's first type."""

    user: Annotated[Choice, _choice("--user-column", "The user column, counted from 1.")] = None
    item: Annotated[Choice, _choice("--item-column", "The item column.")] = None
    rating: Annotated[Choice, _choice("--rating-column", "The rating column, or none.")] = None
    count: Annotated[Choice, _choice("--count-column", "Counts of interactions.")] = None
    time: Annotated[Choice, _choice("--time-column", "The time column, or none.")] = None
    scale: Annotated[
        tuple[float, float] | None, Option("--scale", "The possible ratings.", "LOW HIGH", _scale)
    ] = None
    separator: Annotated[Text, Option("--separator", "Such as tab.", "TEXT", _separator)] = None
    decimal: Annotated[Text, Option("--decimal", "The decimal mark: . or ,", "MARK", _mark)] = None
    encoding: Annotated[Text, Option("--encoding", "Such as cp1252.", "NAME", _encoding)] = None
    quoting: Annotated[Switch, Option("--quoting/--no-quoting", "Quotes enclose values.")] = None
    header: Annotated[Switch, Option("--header/--no-header", "The first row has names.")] = None
    skip_lines: Annotated[int | None, Option("--skip-lines", "Title lines.", "N", _count)] = None
    day_first: Annotated[Switch, Option("--day-first/--month-first", "As in 01/02/2024.")] = None
    year_first: Annotated[bool, Option("--year-first", "Read 24-02-01 as 1 February 2024.")] = False
    skip_bad_rows: Annotated[bool, Option("--skip-bad-rows", "Leave out unreadable rows.")] = False
    sheet: Annotated[Choice, _choice("--sheet", "A sheet, archived file or variable.")] = None
    missing: Annotated[Texts, _list("--missing", "Means 'not rated'. Repeatable.", "VALUE")] = None
    layout: Annotated[Text, Option("--layout", "rows, or matrix.", "NAME", _layout)] = None
    skip_columns: Annotated[Texts, _list("--skip-column", "No item. Repeatable.", "NAME")] = None
    undirected: Annotated[Switch, Option("--undirected/--directed", "(a, b) is (b, a).")] = None
    unix_times: Annotated[bool, Option("--unix-times", "Read 20240201 as seconds.")] = False


OPTIONS: dict[str, Option] = {
    key: hint.__metadata__[0]
    for key, hint in get_type_hints(OptionFields, include_extras=True).items()
}
