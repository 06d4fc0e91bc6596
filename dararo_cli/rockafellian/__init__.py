"""Rockafellian relaxation: let the optimiser move weight off rows that look wrong, at a price."""

from dararo_cli.rockafellian.weights import reweight

__all__ = ["reweight"]
