"""Predictors, update rules, controllers, the training loop and trained models."""
