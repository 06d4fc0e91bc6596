import cvxpy as cp
import numpy as np
import pytest

from dararo_cli.errors import InputError
from dararo_cli.rockafellian import reweight
from dararo_cli.rockafellian.penalties import PENALTIES
from dararo_cli.rockafellian.weights import relaxed_value

# Each penalty from its definition, in perspective form so that zero weights follow the usual conventions.
DEFINITIONS = {
    "l1": lambda q, p: cp.norm1(q - p),
    "variational": lambda q, p: cp.norm1(q - p),
    "quadratic": lambda q, p: cp.sum_squares(q - p) / 2,
    "kl": lambda q, p: cp.sum(cp.kl_div(q, p)),
    "burg": lambda q, p: cp.sum(cp.kl_div(p, q)),
    "j": lambda q, p: cp.sum(cp.kl_div(q, p) + cp.kl_div(p, q)),
    "chi2": lambda q, p: cp.sum(q - 2 * p + cp.multiply(p**2, cp.inv_pos(q))),
    "modified-chi2": lambda q, p: cp.sum(cp.multiply(cp.square(q - p), 1 / p)),
    "hellinger": lambda q, p: cp.sum(q + p - 2 * cp.multiply(np.sqrt(p), cp.sqrt(q))),
}
STRAY_PRICE = {"l1": 1, "variational": 1, "burg": 1, "chi2": 1, "hellinger": 1}


def cone_optimum(losses, p, theta, penalty):
    q, held, finite = cp.Variable(len(p), nonneg=True), p > 0, np.isfinite(losses)
    rules = [cp.sum(q) == 1, cp.sum(q[~finite]) == 0] if not finite.all() else [cp.sum(q) == 1]
    if penalty == "quadratic" or held.all():
        price = DEFINITIONS[penalty](q, p)
    else:
        price = DEFINITIONS[penalty](q[held], p[held]) + STRAY_PRICE.get(penalty, 0) * cp.sum(q[~held])
        rules += [] if penalty in STRAY_PRICE else [q[~held] == 0]
    problem = cp.Problem(cp.Minimize(losses[finite] @ q[finite] + theta * price), rules)
    return problem.solve(solver="CLARABEL"), q.value


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("case", ["plain", "ties", "zero weights", "cheap zero weight", "infinite"])
def test_matches_the_cone_model(penalty, case):
    for seed, theta in enumerate([0.05, 0.4, 5.0]):
        rng = np.random.default_rng(seed)
        losses, p = rng.exponential(size=12), rng.dirichlet(np.full(12, 3))
        if case == "ties":
            losses = losses.round()
        if "zero" in case:
            p[:3], losses[0] = 0, -3 if "cheap" in case else losses[0]
        if case == "infinite":
            losses[[1, 5]] = np.inf
            p[[1, 5] if penalty in ("burg", "j", "chi2") else 1] = 0  # these price q = 0 < p at infinity
        p /= p.sum()
        value, q = relaxed_value(losses, p, theta, penalty)
        optimum, cone_q = cone_optimum(losses, p, theta, penalty)
        assert q.min() >= 0 and q.sum() == pytest.approx(1, abs=1e-12)
        # A square root at 0 turns the cone solver's 1e-9 of infeasibility into 3e-5.
        assert value == pytest.approx(optimum, abs=1e-4 if (case, penalty) == ("infinite", "hellinger") else 2e-6)
        if not (case == "ties" and penalty in ("l1", "variational")):
            assert q == pytest.approx(cone_q, abs=2e-3)


def test_quadratic_multiplier():
    rng = np.random.default_rng(0)
    losses, y, p = rng.normal(size=9), rng.normal(size=9), np.full(9, 1 / 9)
    q = cp.Variable(9, nonneg=True)
    cp.Problem(cp.Minimize(losses @ q + 2 * cp.sum_squares(q - p) - y @ (q - p)), [cp.sum(q) == 1]).solve("CLARABEL")
    assert reweight(losses, p, 4, "quadratic", multiplier=y) == pytest.approx(q.value, abs=1e-5)


def test_l1_shares_ties_and_keeps_the_threshold_row():
    assert reweight([0, 0, 1, 1.01], theta=0.5) == pytest.approx([0.375, 0.375, 0.25, 0])


@pytest.mark.parametrize("penalty", PENALTIES)
def test_an_infinite_loss_is_the_limit_of_a_large_one(penalty):
    q = reweight([0.1, 0.5, np.inf], penalty=penalty)
    assert q[2] == 0
    assert q == pytest.approx(reweight([0.1, 0.5, 1e14], penalty=penalty), abs=1e-6)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_extreme_scales_give_a_distribution_no_worse_than_p(penalty):
    rng = np.random.default_rng(1)
    for _ in range(200):
        losses = rng.normal(size=30) * 10.0 ** rng.integers(-8, 9)
        p = 10.0 ** rng.uniform(-rng.integers(1, 60), 0, 30) * (rng.random(30) < 0.9)
        p /= p.sum()
        q = reweight(losses, p, 10.0 ** rng.integers(-6, 7), penalty)
        assert q.min() >= 0 and q.sum() == pytest.approx(1, abs=1e-12)
        assert q @ losses <= p @ losses + 1e-9 * np.abs(losses).max()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"losses": [0, np.nan]}, "NaN"),
        ({"losses": [np.inf, np.inf]}, "infinite loss"),
        ({"losses": [0, np.inf], "p": [0, 1], "penalty": "kl"}, "infinite loss"),
        ({"losses": []}, "vector"),
        ({"losses": [0, 1], "p": [1, 1]}, "sum to 1"),
        ({"losses": [0, 1], "p": [1]}, "2 rows"),
        ({"losses": [0, 1], "theta": 0}, "theta"),
        ({"losses": [0, 1], "penalty": "helinger"}, "Did you mean 'hellinger'"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        reweight(**arguments)
