import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from dararo_cli.errors import InputError
from dararo_cli.rockafellian.logistic import LogisticBatch
from dararo_cli.rockafellian.loop import Reweighting, alternate
from dararo_cli.rockafellian.penalties import PENALTIES

Y = np.array([0, 0, 0, 1, 1])
LOSSES = np.array([0.1, 0.5, 3.0, 2.0, 2.5])


class FixedLosses:
    def train(self, weights):
        pass

    def losses(self):
        return LOSSES


@pytest.mark.parametrize(
    ("freed", "expected"),
    [("least", [4, 1, 0, 0, 0]), ("kept", [2.5, 2.5, 0, 0, 0]), ("class", [1.5, 1.5, 0, 1, 1])],
)
def test_where_freed_weight_goes(freed, expected):
    assert Reweighting(freed=freed).target(LOSSES, np.ones(5), Y) == pytest.approx(expected)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_theta_means_the_same_for_any_number_of_rows(penalty):
    plan = Reweighting(penalty=penalty)
    many = plan.target(np.tile(LOSSES, 100), np.ones(500), np.tile(Y, 100))
    assert many[:5] == pytest.approx(plan.target(LOSSES, np.ones(5), Y))


def test_an_absent_row_neither_gains_weight_nor_sets_the_threshold():
    target = Reweighting(freed="least").target(LOSSES, np.array([0.0, 0, 1, 1, 1]), Y)
    assert target == pytest.approx([0, 0, 0, 2, 1])


def test_steps_are_damped_and_a_run_can_go_on():
    plan = Reweighting(rounds=4)
    rounds = list(alternate(FixedLosses(), np.ones(5), Y, plan))
    assert [done.weights[2] for done in rounds] == [1, 0.5, 0.25, 0.125]
    resumed = list(alternate(FixedLosses(), np.ones(5), Y, plan, after=rounds[1]))
    assert [(done.number, done.weights[2]) for done in resumed] == [(3, 0.25), (4, 0.125)]


@pytest.mark.parametrize("given", [{"mu": 0}, {"mu": 1.5}, {"rounds": 0}, {"rounds": 2.5}, {"freed": "all"}])
def test_bad_plans(given):
    with pytest.raises(InputError, match=next(iter(given))):
        Reweighting(**given)


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 4])
def test_each_model_of_a_batch_is_scikit_learns(layout, classes):
    rng = np.random.default_rng(0)
    y = rng.integers(0, classes, 200)
    X = (rng.normal(size=(200, 5)) + np.eye(classes, 5)[y]) * [1, 1000, 0.01, 1, 1] + [0, 0, 0, 50, 0]
    weights = rng.random((3, 200)) * (rng.random((3, 200)) < 0.8)
    batch = LogisticBatch(layout(X), y, classes, np.ones(200))
    batch.fit(weights, 0.5, 1e-8)
    for number, own in enumerate(weights):
        reference = LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-10).fit(X, y, own)
        assert batch.coef[number] == pytest.approx(reference.coef_, abs=1e-5)
        assert batch.log_probabilities(np.full(200, number)) == pytest.approx(reference.predict_log_proba(X), abs=1e-4)
