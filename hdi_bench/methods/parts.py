"""The kinds of part that have names, and how a plug-in adds one."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

# Importing these registers the built-in parts.
import hdi_bench.models.als
import hdi_bench.models.auto.model
import hdi_bench.models.baselines
import hdi_bench.models.gradient.non_negative
import hdi_bench.models.gradient.swarms
import hdi_bench.models.ranking.ease  # noqa: F401
from hdi_bench.errors import suggest
from hdi_bench.evaluation.metric_contract import Metric
from hdi_bench.methods.members import check_members
from hdi_bench.methods.metric_plugins import register_metric
from hdi_bench.models.contract import Model, Part
from hdi_bench.models.gradient.controllers import Controller
from hdi_bench.models.gradient.losses import Loss
from hdi_bench.models.gradient.model import LoopSettings
from hdi_bench.models.gradient.presets import ALIASES, PRESETS
from hdi_bench.models.gradient.rules import Rule
from hdi_bench.models.gradient.sgd_trainers import LineSearch
from hdi_bench.models.gradient.trainer import Trainer
from hdi_bench.models.provenance import MemberError, is_built_in, plugin_digest
from hdi_bench.models.registry import BUILT_IN, PARTS, REPLACEABLE, PartType, Registered, Registry

KINDS: dict[str, type[Part]] = {
    "model": Model,
    "predictor": Trainer,
    "loss": Loss,
    "rule": Rule,
    "controller": Controller,
}
DEFAULT_PARTS = {"predictor": "plain", "loss": "squared", "rule": "sgd", "controller": "fixed"}
_MAX_SCALARS = 8


def kind_of(part: type[Part]) -> str:
    """Return the key of `KINDS` for a class."""
    return next(kind for kind, base in KINDS.items() if issubclass(part, base))


def names_of(kind: str, registry: Registry = PARTS) -> list[str]:
    """Return the names of the registered parts of one kind."""
    return [name for name, entry in registry.items() if kind_of(entry.part) == kind]


def register(name: str, **defaults: Any) -> Callable[[PartType], PartType]:
    """Make a `Loss`, `Rule`, `Controller`, `Trainer`, `Model` or `Metric` usable by its name.

    Args:
        name: The name, in any letter case. It must not be one of the two papers' models or parts.
        **defaults: Settings that apply when `name` is used as a model, such as the `lr` that
            suits a rule. A loss or a trainer takes some of them into any model: its own
            settings, `rescale`, and those of the stopping rule. A trainer also takes `lr`.

    Returns:
        A class decorator. It raises `TypeError` or `ValueError` for a class that cannot work.
    """
    if not isinstance(name, str):
        raise TypeError('register needs a name: write @register("my-method")')

    def add(part: PartType) -> PartType:
        if inspect.isclass(part) and issubclass(part, Metric):
            register_metric(name.lower(), part, defaults)
            return part
        if not (inspect.isclass(part) and issubclass(part, tuple(KINDS.values()))):
            raise TypeError(
                "only a subclass of Loss, Rule, Controller, Trainer, Model or Metric "
                "can be registered"
            )
        _check_name(name.lower(), part)
        check_members(part)
        _check_class(part)
        _check_settings(part, defaults)
        digest = None if is_built_in(part) else plugin_digest(part)
        PARTS[name.lower()] = Registered(part, defaults, digest)
        return part

    return add


def _check_name(name: str, part: type[Part]) -> None:
    taken = PARTS.get(name)
    if name in {*PRESETS, *ALIASES, *BUILT_IN} - REPLACEABLE:
        raise ValueError(f"the name '{name}' belongs to a built-in")
    # The same module may be loaded again.
    if taken and not is_built_in(taken.part) and taken.part.__module__ != part.__module__:
        raise ValueError(f"the name '{name}' is taken by {taken.part.__name__}")


def _check_class(part: type[Part]) -> None:
    if part.__abstractmethods__:
        raise TypeError(f"{part.__name__} must define {min(part.__abstractmethods__)}")
    if issubclass(part, Controller) and not inspect.isgeneratorfunction(part.steer):
        raise TypeError(f"{part.__name__}.steer must yield after each iteration")
    if issubclass(part, Model) and part.needs_validation and part.refit is Model.refit:
        raise TypeError(f"{part.__name__} needs validation data, so it must also define refit")
    if issubclass(part, Trainer) and (part.save is Trainer.save) != (
        part.restore is Trainer.restore
    ):
        raise TypeError(f"{part.__name__} must define both save and restore, or neither")
    if issubclass(part, Loss) and isinstance(part.rating_state, str):
        raise TypeError('rating_state is a tuple of names, such as ("total",)')
    if issubclass(part, Rule):
        if isinstance(part.row_state, str) or isinstance(part.scalar_state, str):
            raise TypeError('row_state and scalar_state are tuples of names, such as ("total",)')
        if len(part.scalar_state) > _MAX_SCALARS:
            raise TypeError("a rule can keep at most eight scalars")


def _check_settings(part: type[Part], defaults: Mapping[str, Any]) -> None:
    keys = {"model", "label", "tune", "per_dataset"}
    if not issubclass(part, Model):
        keys |= {"steer", *DEFAULT_PARTS}
    if reserved := part.model_fields.keys() & keys:
        raise TypeError(f"a setting cannot be called '{min(reserved)}': configs use that key")
    of_passes = part.model_fields.keys() & {"lr", "reg", "reg_item"}
    if of_passes and issubclass(part, Loss | Trainer):
        key = min(of_passes)
        problem = f"{key} is the controller's setting. Give its default to register, as {key}=..."
        raise MemberError(part, key, problem)
    known = set(part.model_fields)
    if not issubclass(part, Model):  # its defaults may also be for the parts that it is used with
        known |= {key for entry in PARTS.values() for key in entry.part.model_fields}
        known |= {*LoopSettings.model_fields, *LineSearch.model_fields, "steer", *DEFAULT_PARTS}
    if unknown := {*defaults, *part.search_space} - known:
        key = min(unknown)
        raise TypeError(f"there is no setting '{key}'. {suggest(key, sorted(known))}")
