"""Ratings: reading, writing, the catalogue and synthetic data."""
