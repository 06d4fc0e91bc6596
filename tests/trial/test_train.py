import numpy as np
import pytest

from dararo_cli.attack import Attack
from dararo_cli.data.copula import draw_copula
from dararo_cli.data.corrupt import Corruption
from dararo_cli.data.load import load
from dararo_cli.trial.methods.table import find_method
from dararo_cli.trial.train import train

MIXTURE = find_method("aro-aux", {"aux_weight": "0,1"})


@pytest.fixture(scope="module")
def data():
    return load("wdbc").take(np.arange(0, 569, 6))


def test_each_fold_is_scaled_by_its_own_training_rows(data):
    raw = np.asarray(data.features)
    for fold in train(data, find_method("erm", {}), Attack()).task.folds():
        inside = np.delete(raw, fold.positions, axis=0)
        assert pytest.approx((raw[fold.positions] - inside.mean(axis=0)) / inside.std(axis=0)) == fold.valid.X


def test_the_generator_sees_neither_validation_rows_nor_uncorrupted_labels(data):
    seen = []

    def generator(rows):
        seen.append(dict(zip(rows.rows, rows.labels, strict=True)))
        return draw_copula(rows, 50, 0)

    task = train(data, MIXTURE, Attack("l2", 0.1), aux=generator, corruption=Corruption(share=0.2)).task
    whole, *parts = list(seen)
    assert list(whole.values()) == task.rows.y.tolist() == (data.labels ^ task.corrupted).tolist()
    for part, fold in zip(parts, task.folds(), strict=True):
        assert part == {row: label for row, label in whole.items() if row not in data.rows[fold.positions]}


def test_rows_of_weight_0_change_nothing(data):
    weights = np.arange(len(data)) % 3 > 0
    method, attack = find_method("dro-aro", {"epsilon": "0.01,0.1"}), Attack("l2", 0.1)
    masked, dropped = train(data, method, attack, weights=1.0 * weights), train(data.take(weights), method, attack)
    assert masked.fitted.details == dropped.fitted.details
    assert masked.fitted.linear.coef == pytest.approx(dropped.fitted.linear.coef)
