"""`auto`: Bayesian factorisation with nothing to tune. docs/auto.md describes the method."""

from hdi_bench.models.auto.model import Auto

__all__ = ["Auto"]
