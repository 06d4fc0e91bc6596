"""Rockafellian relaxation: let the optimiser move weight off rows that look wrong, at a price."""

from dararo_cli.rockafellian.classifier import Fair, NeymanPearson, relax_classifier
from dararo_cli.rockafellian.feasible import Box, Finite
from dararo_cli.rockafellian.general import Constraints, Relaxed, Support, relax
from dararo_cli.rockafellian.weights import reweight

__all__ = [
    "Box",
    "Constraints",
    "Fair",
    "Finite",
    "NeymanPearson",
    "Relaxed",
    "Support",
    "relax",
    "relax_classifier",
    "reweight",
]
