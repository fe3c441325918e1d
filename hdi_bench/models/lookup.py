"""From a model's name and flat settings to a checked `Model`."""

import inspect
from collections.abc import Mapping
from typing import Any

from hdi_bench.errors import InputError, suggest
from hdi_bench.models.contract import Model, Part
from hdi_bench.models.controllers import Controller
from hdi_bench.models.gradient import GradientModel, Loop
from hdi_bench.models.origins import blaming, is_built_in
from hdi_bench.models.plugins import load_installed_plugins
from hdi_bench.models.presets import PRESETS
from hdi_bench.models.registry import PARTS, Preset, Registry
from hdi_bench.models.rules import Rule
from hdi_bench.settings import SettingError

KINDS: dict[str, type[Part]] = {"model": Model, "rule": Rule, "controller": Controller}
_ALIASES = {alias: name for name, preset in PRESETS.items() for alias in preset.aliases}
_DEFAULT_PARTS = {"rule": "sgd", "controller": "fixed"}


def kind_of(part: type[Part]) -> str:
    return next(kind for kind, base in KINDS.items() if issubclass(part, base))


def model_names() -> list[str]:
    """Built-in rules and controllers also work as models, but are offered only as settings."""
    own = (name for name, entry in PARTS.items() if entry.digest or kind_of(entry.part) == "model")
    return [*PRESETS, *map(str.upper, _ALIASES), *own]


def canonical_name(name: str) -> str:
    load_installed_plugins()
    name = str(name)
    key = _ALIASES.get(name.lower(), name.lower())
    if key not in PRESETS and key not in PARTS:
        if "," in name:
            raise InputError(f"a list of models needs brackets: [{name}].")
        hint = suggest(name.lower().replace("pp", "++"), model_names())
        raise InputError(f"unknown model '{name}'. {hint} A plug-in's model needs --plugin FILE.")
    return key


def preset_of(name: str, registry: Registry = PARTS) -> Preset | None:
    """A rule or a controller also names the model that adds it to plain SGD."""
    if name in PRESETS:
        return PRESETS[name]
    entry = registry[name]
    kind = kind_of(entry.part)
    return (
        None if kind == "model" else Preset(summary_of(entry.part), {kind: name, **entry.defaults})
    )


def summary_of(part: type[Part]) -> str:
    return (part.__doc__ or "").strip().partition("\n")[0]


def build_model(name: str, settings: Mapping[str, Any], registry: Registry = PARTS) -> Model:
    name = name if name in registry else canonical_name(name)
    preset = preset_of(name, registry)
    if preset is not None:
        return _assemble(name, preset, dict(settings), registry)
    entry = registry[name]
    _refuse_unknown(name, settings, list(entry.part.model_fields))
    model = entry.part.parse({**entry.defaults, **settings})
    assert isinstance(model, Model)
    return model


def _assemble(
    name: str, preset: Preset, given: dict[str, Any], registry: Registry
) -> GradientModel:
    defaults = {**_DEFAULT_PARTS, **preset.defaults}
    for key, choices in preset.switches.items():
        choice = str(given.pop(key, next(iter(choices))))
        if choice not in choices:
            raise SettingError(f"unknown value '{choice}'. {suggest(choice, choices)}", key)
        defaults |= choices[choice]
    names = {kind: str(given.pop(kind, defaults[kind])).lower() for kind in _DEFAULT_PARTS}
    classes = {"loop": Loop} | {kind: _part_named(kind, names[kind], registry) for kind in names}

    owned = [key for part in classes.values() for key in part.model_fields]
    _refuse_unknown(name, given, [*owned, *_DEFAULT_PARTS, *preset.switches])
    for key in owned:
        if owned.count(key) > 1:
            both = " and ".join(c.__name__ for c in classes.values() if key in c.model_fields)
            raise InputError(f"{both} cannot be combined: both have a setting '{key}'.")
    values = defaults | given
    parts: dict[str, Any] = {
        role: part.parse({key: values[key] for key in part.model_fields if key in values})
        for role, part in classes.items()
    }
    model = GradientModel.model_construct(names=names, **parts)
    with blaming(model.rule.step):
        step = model.rule.trace(model.loop.rank, model.loop.predictor != "plain")
    if model.loop.predictor == "svd++" and not step.is_plain:
        raise InputError(
            f"the predictor svd++ cannot take the rule {names['rule']}: "
            "its linear-time pass needs a plain step, as in sgd and backtracking."
        )
    return model


def _refuse_unknown(name: str, given: Mapping[str, Any], valid: list[str]) -> None:
    for key in given:
        if key not in valid:
            hint = suggest(f"{key}_range" if f"{key}_range" in valid else key, valid)
            raise SettingError(f"{name} has no such setting. {hint}", key)


def _part_named(kind: str, name: str, registry: Registry) -> type[Part]:
    valid = [key for key, entry in registry.items() if kind_of(entry.part) == kind]
    if name not in valid:
        raise SettingError(f"unknown {kind} '{name}'. {suggest(name, valid)}", kind)
    return registry[name].part


def check_plugin(name: str, part: type[Part], defaults: Mapping[str, Any]) -> None:
    """Refuse, where it is registered, a class that could only fail later."""
    if not (inspect.isclass(part) and issubclass(part, tuple(KINDS.values()))):
        raise TypeError("only a subclass of Rule, Controller or Model can be registered")
    taken = PARTS.get(name)
    if name in PRESETS or name in _ALIASES or (taken and is_built_in(taken.part)):
        raise ValueError(f"the name '{name}' belongs to a built-in")
    if taken and taken.part.__module__ != part.__module__:  # the same module may be loaded again
        raise ValueError(f"the name '{name}' is taken by {taken.part.__name__}")
    for method in sorted(part.__abstractmethods__):
        raise TypeError(f"{part.__name__} must define {method}")
    for key in part.model_fields.keys() & {"model", "label", "tune", *_DEFAULT_PARTS}:
        raise TypeError(f"a setting cannot be called '{key}': configs use that key")
    known = set(part.model_fields)
    if not issubclass(part, Model):  # its defaults may also be for the parts that it is used with
        known |= {key for entry in PARTS.values() for key in entry.part.model_fields}
        known |= {*Loop.model_fields, *_DEFAULT_PARTS}
    for key in defaults.keys() - known:
        raise TypeError(f"there is no setting '{key}'. {suggest(key, sorted(known))}")
    if issubclass(part, Controller) and not inspect.isgeneratorfunction(part.steer):
        raise TypeError(f"{part.__name__}.steer must yield after each iteration")
    if issubclass(part, Model) and part.needs_validation and part.refit is Model.refit:
        raise TypeError(f"{part.__name__} needs validation data, so it must also define refit")
    if issubclass(part, Rule):
        if isinstance(part.row_state, str) or isinstance(part.scalar_state, str):
            raise TypeError('row_state and scalar_state are tuples of names, such as ("total",)')
        if len(part.scalar_state) > 8:
            raise TypeError("a rule can keep at most eight scalars")
