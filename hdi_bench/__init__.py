"""Latent factor models on sparse rating matrices. Names load on first use, to import quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from hdi_bench.api import compare as compare
    from hdi_bench.api import fit as fit
    from hdi_bench.api import load as load
    from hdi_bench.api import run as run
    from hdi_bench.data.features.table import FeatureTable as FeatureTable
    from hdi_bench.data.ratings import Ratings as Ratings
    from hdi_bench.errors import DataWarning as DataWarning
    from hdi_bench.errors import HdiBenchError as HdiBenchError
    from hdi_bench.errors import InputError as InputError
    from hdi_bench.evaluation.metric_contract import Metric as Metric
    from hdi_bench.methods.parts import register as register
    from hdi_bench.methods.plugins import load_plugin as load_plugin
    from hdi_bench.models.contract import Model as Model
    from hdi_bench.models.contract import Ranker as Ranker
    from hdi_bench.models.contract import Scorer as Scorer
    from hdi_bench.models.factors import Factors as Factors
    from hdi_bench.models.gradient.controllers import Controller as Controller
    from hdi_bench.models.gradient.losses import Loss as Loss
    from hdi_bench.models.gradient.rules import Rule as Rule
    from hdi_bench.models.gradient.trainer import Trainer as Trainer
    from hdi_bench.models.gradient.training import Training as Training
    from hdi_bench.models.task import Task as Task
    from hdi_bench.regressor import Regressor as Regressor
    from hdi_bench.serving.recommender import Recommender as Recommender
    from hdi_bench.serving.recommender import load_model as load_model

_HOMES = {
    **dict.fromkeys(("compare", "fit", "load", "run"), "api"),
    **dict.fromkeys(("DataWarning", "HdiBenchError", "InputError"), "errors"),
    **dict.fromkeys(("Model", "Ranker", "Scorer"), "models.contract"),
    "Controller": "models.gradient.controllers",
    "Factors": "models.factors",
    "FeatureTable": "data.features.table",
    "Metric": "evaluation.metric_contract",
    "Ratings": "data.ratings",
    "Recommender": "serving.recommender",
    "Regressor": "regressor",
    "Loss": "models.gradient.losses",
    "Trainer": "models.gradient.trainer",
    "Rule": "models.gradient.rules",
    "Task": "models.task",
    "Training": "models.gradient.training",
    "load_model": "serving.recommender",
    "load_plugin": "methods.plugins",
    "register": "methods.parts",
}


def _load(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hdi_bench' has no attribute '{name}'")
    return getattr(import_module(f"hdi_bench.{_HOMES[name]}"), name)


if not TYPE_CHECKING:  # or a type checker would accept any name
    __getattr__ = _load


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
