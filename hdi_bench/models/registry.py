"""Names for models, update rules and controllers. Built-ins and plug-ins share one table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from hdi_bench.models.contract import Part

PartType = TypeVar("PartType", bound=type[Part])


@dataclass(frozen=True)
class Preset:
    """A named gradient method: which predictor, rule and controller, and their defaults."""

    summary: str
    defaults: Mapping[str, Any]
    aliases: tuple[str, ...] = ()
    switches: Mapping[str, Mapping[str, Mapping[str, Any]]] = field(default_factory=dict)
    """Settings whose values stand for other settings. The first value is the default."""


@dataclass(frozen=True)
class Registered:
    """An entry of the registry: a part's class, and the defaults that its name gives it."""

    part: type[Part]
    defaults: Mapping[str, Any]
    digest: str | None = None
    """Of a plug-in's source as it was when it ran, which an edit on disk does not change."""


Registry = Mapping[str, Registered]
BUILT_IN: dict[str, Registered] = {}
PARTS: dict[str, Registered] = {}
REPLACEABLE = frozenset(
    {"nlf", "fnlf", "pid", "nesterov", "l3f", "ease", "absolute", "huber", "cauchy"}
)
"""Researchers have their own versions of these, so a plug-in may take such a name."""


def built_in(name: str, **defaults: Any) -> Callable[[PartType], PartType]:
    """Return a class decorator that registers a built-in part under `name`.

    Plug-ins enter the same table through `hb.register`, which checks them first.
    """

    def add(part: PartType) -> PartType:
        PARTS[name] = BUILT_IN[name] = Registered(part, defaults)
        return part

    return add
