from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.covariance import ledoit_wolf_shrinkage

from dararo_cli.data.copula import _shrinkage, draw_copula
from dararo_cli.data.load import load
from dararo_cli.data.source import DataSource


@pytest.fixture
def rows(save):
    """Two columns whose correlation changes sign with the class, a mostly-zero one with gaps, and a category."""
    random = np.random.default_rng(0)
    y = random.random(1000) < 0.3
    a, noise = random.normal(size=(2, 1000))
    frame = pd.DataFrame({"a": np.exp(a), "b": np.where(y, 0.8, -0.8) * a + 0.6 * noise + y})
    frame["rare"] = random.choice([0, 2.5, 7, np.nan], 1000, p=[0.8, 0.05, 0.05, 0.1])
    frame["colour"] = np.where(y, "red", random.choice(["green", "blue"], 1000))
    return load(save(frame.assign(y=y)))


@pytest.mark.parametrize("joint", [False, True])
def test_class_shares_and_marginals_are_kept(rows, joint):
    drawn = draw_copula(rows, 5000, 0, joint)
    assert drawn.labels.sum() == 5 * rows.labels.sum()
    assert stats.ks_2samp(drawn.features.a, rows.features.a).statistic < 0.03
    for name in "rare", "colour":
        found, expected = (data.features[name].value_counts(normalize=True, dropna=False) for data in (drawn, rows))
        pd.testing.assert_series_equal(found.sort_index(), expected.sort_index(), atol=0.02)
    assert drawn.features.b[drawn.y > 0].mean() > drawn.features.b[drawn.y < 0].mean() + 0.3


def test_each_class_keeps_its_own_dependence_which_the_joint_copula_blurs(rows):
    def dependence(data):
        return stats.spearmanr(data.features[data.y > 0][["a", "b"]]).statistic

    drawn = draw_copula(rows, 5000, 0)
    assert dependence(drawn) == pytest.approx(dependence(rows), abs=0.06)
    assert set(drawn.features.colour[drawn.y > 0]) == {"red"}
    assert dependence(draw_copula(rows, 5000, 0, joint=True)) < 0


def test_wide_rows_keep_their_dependence():
    data = load(DataSource("artificial", rows=100, aux_rows=0, test_rows=0, features=120))
    drawn = draw_copula(replace(data, features=data.features + 2 * data.features[:, :1]), 2000, 0)
    assert np.corrcoef(drawn.features[:, 1:].T).mean() == pytest.approx(0.8, abs=0.12)


@pytest.mark.parametrize("shape", [(5, 80), (80, 12)])
def test_shrinkage_is_ledoit_and_wolfs(shape):
    random = np.random.default_rng(0)
    scores = stats.zscore(random.normal(size=shape) + random.normal(size=shape[1]), axis=1)
    assert _shrinkage(scores) == pytest.approx(ledoit_wolf_shrinkage(scores.T))


def test_the_seed_alone_decides_the_draw(rows):
    assert draw_copula(rows, 50, 1).checksum == draw_copula(rows, 50, 1).checksum != draw_copula(rows, 50, 2).checksum


@pytest.mark.parametrize("joint", [False, True])
def test_a_class_of_one_row_and_sparse_rows(joint):
    data = load(DataSource("artificial", rows=4, aux_rows=0, test_rows=0, features=4, seed=1))
    drawn = draw_copula(replace(data, features=sparse.csr_array(np.eye(4))).with_labels([0, 0, 0, 1]), 8, 0, joint)
    assert sparse.issparse(drawn.features) and set(drawn.features.data) == {1} and drawn.labels.sum() == 2
