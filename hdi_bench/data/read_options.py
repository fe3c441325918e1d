"""The checked options that say how to read a ratings file."""

import shlex
from dataclasses import dataclass, field
from typing import Any, Self

from pydantic import ValidationInfo, field_validator, model_validator

from hdi_bench.data.option_fields import OPTIONS, OptionFields
from hdi_bench.settings import Settings


@dataclass(frozen=True)
class Precedent:
    """How a model's own file was read. It settles what a later file leaves open."""

    names: dict[str, str] = field(default_factory=dict)
    """Each role's name in the header."""
    positions: dict[str, int] = field(default_factory=dict)
    """Each role's position from 0, if options chose the columns, among `width` columns."""
    width: int = 0
    options: dict[str, Any] = field(default_factory=dict)
    item_first: bool = False
    unused: list[str] = field(default_factory=list)
    """The names of the columns that had no role."""


class ReadOptions(OptionFields, Settings):
    """Checked values for the options in `OptionFields`. The reader detects what is left as None."""

    _precedent: Precedent | None = None

    @property
    def precedent(self) -> Precedent:
        """How the file of the model that this one is for was read. Empty if there is no model."""
        return self._precedent or Precedent()

    @property
    def has_no_ratings(self) -> bool:
        """Whether the options, or else the model that the file is for, say it has interactions."""
        if self.count is not None:
            return True
        return is_none(self.precedent.options.get("rating") if self.rating is None else self.rating)

    def following(self, precedent: Precedent) -> Self:
        """Return these options for a file that is used with a model."""
        options = self.model_copy()
        options._precedent = precedent
        return options

    @field_validator(*OPTIONS, mode="before")
    @classmethod
    def _check_raw(cls, value: Any, info: ValidationInfo) -> Any:
        return None if value is None else OPTIONS[str(info.field_name)].check_raw(value)

    @field_validator(*OPTIONS)
    @classmethod
    def _check(cls, value: Any, info: ValidationInfo) -> Any:
        return None if value is None else OPTIONS[str(info.field_name)].check(value)

    @model_validator(mode="after")
    def _one_meaning(self) -> Self:
        if self.count is not None and not (self.rating is None or is_none(self.rating)):
            raise ValueError(f"give {option('rating')} or {option('count')}, not both.")
        if self.has_no_ratings and self.scale is not None:
            raise ValueError(f"interactions have no {option('scale')}.")
        return self


def option(key: str) -> str:
    """Return an option's spelling in a message: its key for a config, and then its flag."""
    return f"`{key}` ({OPTIONS[key].flag.partition('/')[0]})"


def pasted(**values: Any) -> str:
    """Return options as they are typed: on the command line, and then in Python."""
    code = ", ".join(f"{key}={value!r}" for key, value in values.items())
    words = []
    for key, value in values.items():
        words.append(OPTIONS[key].flag.partition("/")[0])
        if value is not True:
            words += map(str, value if isinstance(value, tuple) else [value])
    return f"`{shlex.join(words)}` (in Python `{code}`)"


def is_none(given: str | int | None) -> bool:
    """Return whether a column option says that there is no such column."""
    return isinstance(given, str) and given.lower() == "none"


def is_name(given: str | int | None) -> bool:
    """Return whether a column option gives a name, and not a number or `none`."""
    return isinstance(given, str) and not given.isdecimal() and not is_none(given)
