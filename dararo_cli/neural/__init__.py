"""Torch learners."""
