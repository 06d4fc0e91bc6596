import math

import numpy as np
import pytest
from scipy.optimize import linprog

from dararo_cli import worst_case_error

ORDERS = {"l1": 1, "l2": 2, "linf": np.inf}


def by_linear_program(X, y, weights, coef, intercept, limits, metric, kappa, radius):
    """Transport from each row to a few labelled points: itself, and the nearest point that the attack makes wrong."""
    dual = np.linalg.norm(coef, ORDERS[{"l1": "linf", "l2": "l2", "linf": "l1"}[metric]])
    columns = []
    for row, (x, own) in enumerate(zip(X, y, strict=True)):
        for label in (own, -own) if kappa < math.inf else (own,):
            margin = label * (x @ coef + intercept) + (label * coef[:, None] * limits).min(axis=1).sum()
            flip = 0 if label == own else kappa
            columns += [(row, flip, margin <= 0), (row, flip + max(margin, 0) / dual, True)]
    rows, costs, wrong = np.array(columns, dtype=float).T
    marginals = np.equal.outer(np.arange(len(y)), rows).astype(float)
    return -linprog(-wrong, costs[None], [radius], marginals, weights / weights.sum()).fun


@pytest.mark.parametrize("seed", range(18))
def test_it_matches_its_linear_program(seed):
    random = np.random.default_rng(seed)
    X, coef, weights = random.normal(size=(25, 4)), random.normal(size=4), random.uniform(0.1, 2, 25)
    y = np.where(X @ coef + random.normal(size=25) > 0, 1, -1)
    limits = random.uniform(0, 0.15, (4, 2)) * [-1, 1] * random.integers(0, 2, (4, 2))
    metric, kappa, radii = list(ORDERS)[seed % 3], [math.inf, 0.3][seed % 2], [0, 0.003, 0.05, 0.2, 5]
    options = {"kappa": kappa, "metric_norm": metric, "attack_norm": "linf", "budgets": limits}
    found = worst_case_error((coef, 0.2), X, y, epsilon=radii, sample_weight=weights, **options)
    wanted = [by_linear_program(X, y, weights, coef, 0.2, limits, metric, kappa, radius) for radius in radii]
    assert found == pytest.approx(wanted, abs=1e-7)
    assert found[0] < found[2] < found[-1] == pytest.approx(1)


def test_a_constant_model_loses_only_to_flipped_labels():
    X, y, model = np.eye(4), [0, 1, 1, 1], (np.zeros(4), 1.0)
    assert worst_case_error(model, X, y, epsilon=9) == 0.25
    assert worst_case_error(model, X, y, epsilon=0.2, kappa=2) == pytest.approx(0.35)


@pytest.mark.parametrize("options", [{"epsilon": -1}, {"epsilon": math.inf}, {"epsilon": 1, "kappa": 0}])
def test_a_bad_ball_is_refused(options):
    with pytest.raises(ValueError, match="must be"):
        worst_case_error((np.ones(2), 0), np.eye(2), [0, 1], **options)
