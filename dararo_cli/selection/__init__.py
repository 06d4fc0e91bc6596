"""Folds, grids and metrics."""
