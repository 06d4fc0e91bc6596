import numpy as np
import pytest

from dararo_cli.errors import InputError
from dararo_cli.selection.folds import Folds

RANDOM = np.random.default_rng(0)
Y, KEYS, ONES = (RANDOM.random(100) < 0.3).astype(int), RANDOM.integers(0, 12, 100), np.ones(100)


def test_every_row_with_weight_validates_once_and_class_shares_hold():
    weights = np.arange(100) % 10
    pairs = Folds().split(Y, weights, 0)
    assert sorted(np.concatenate([valid for _, valid in pairs])) == np.flatnonzero(weights).tolist()
    assert all(weights[train].all() and not set(train) & set(valid) for train, valid in pairs)
    assert np.ptp([Y[valid].sum() for _, valid in pairs]) <= 1


def test_groups_stay_whole():
    pairs = Folds(groups=KEYS).split(Y, ONES, 0)
    assert len(pairs) == 5
    assert not any(set(KEYS[train]) & set(KEYS[valid]) for train, valid in pairs)


@pytest.mark.parametrize("times", [KEYS, KEYS % 2, KEYS % 3])
def test_only_the_past_trains(times):
    pairs = Folds(times=times).split(Y, ONES, 0)
    assert len(pairs) == min(5, times.max())
    assert all(times[train].max() < times[valid].min() for train, valid in pairs)
    assert times[pairs[0][1]].max() == times.max()


@pytest.mark.parametrize(
    ("folds", "cause"), [(Folds(groups=Y), "follow the groups"), (Folds(times=ONES), "2 different")]
)
def test_impossible_folds(folds, cause):
    with pytest.raises(InputError, match=cause):
        folds.split(Y, ONES, 0)
