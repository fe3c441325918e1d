"""Predictors, update rules, controllers, the training loop and trained models."""

# Importing these registers the built-in models and parts.
from hdi_bench.models import als, auto, baselines, controllers, rules, swarms  # noqa: F401
