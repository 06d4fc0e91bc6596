"""The candidates that cross-validation compares."""

import math
from itertools import product

from dararo_cli.selection.candidate import Candidate
from dararo_cli.selection.rows import Rows
from dararo_cli.selection.settings import Settings

EPSILONS = (0.0, 0.001, 0.003, 0.01, 0.03, 0.05, 0.1, 0.3)
AUX_WEIGHTS = (0.0, 0.03, 0.1, 0.3, 1.0)
AUX_SHARES = (0.0, 0.1, 0.3, 0.5)
SLACKS = (0.01, 0.1)


def candidates(settings: Settings, rows: Rows) -> list[Candidate]:
    """Every combination of the given values and the default ones. Default grids can ignore the auxiliary rows."""
    recipe = settings.recipe
    epsilons = (settings.epsilon or EPSILONS) if recipe.ball else (0.0,)
    kappas = settings.kappa or (math.inf,)
    weights = (settings.aux_weight or AUX_WEIGHTS) if recipe.aux == "mixture" else (0.0,)
    one_ball = [Candidate(epsilon, kappa, weight) for weight, kappa, epsilon in product(weights, kappas, epsilons)]
    if recipe.aux != "ball":
        return one_ball

    kappas = settings.kappa or (round(math.sqrt(rows.X.shape[1]), 1),)
    slacks = settings.slack or SLACKS
    if settings.aux_epsilon:
        if settings.epsilon:
            triples = product(kappas, settings.epsilon, settings.aux_epsilon)
            return [Candidate(epsilon, kappa, aux_epsilon=radius) for kappa, epsilon, radius in triples]
        triples = product(kappas, settings.aux_epsilon, slacks)
        return [Candidate(None, kappa, aux_epsilon=radius, slack=slack) for kappa, radius, slack in triples]
    if settings.epsilon:
        triples = product(kappas, settings.epsilon, slacks)
        return one_ball + [Candidate(radius, kappa, aux_epsilon=None, slack=slack) for kappa, radius, slack in triples]
    triples = product(kappas, settings.aux_share or AUX_SHARES[1:], slacks)
    return ([] if settings.aux_share else one_ball) + [
        Candidate(None, kappa, aux_epsilon=None, aux_share=share, slack=slack) for kappa, share, slack in triples
    ]
