"""Latent factor models on sparse rating matrices."""

__version__ = "0.1.0"
