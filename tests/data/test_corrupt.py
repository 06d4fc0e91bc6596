import numpy as np
import pytest
from scipy import sparse

from dararo_cli.data.corrupt import Corruption, corrupt
from dararo_cli.errors import InputError

CLASSES = ["cat", "dog", "eel"]
Y = np.arange(3000) % 3
X = np.random.default_rng(0).normal(size=(3000, 4)) + 3 * np.eye(3, 4)[Y]


def test_uniform_flips_hit_the_rate_and_every_other_class_alike():
    rows, labels, changed = corrupt(X, Y, CLASSES, Corruption.parse("60%"), np.random.default_rng(0))
    assert rows is X and changed.sum() == 1800 and (changed == (labels != Y)).all()
    assert np.bincount((labels - Y)[changed] % 3)[1:] == pytest.approx([900, 900], abs=70)


def test_class_flips_do_not_chain():
    swap = Corruption("class", 0.3, {"cat": "dog", "dog": "eel"})
    _, labels, _ = corrupt(X, Y, CLASSES, swap, np.random.default_rng(0))
    assert [np.bincount(labels[k == Y], minlength=3).tolist() for k in range(3)] == [
        [700, 300, 0],
        [0, 700, 300],
        [0, 0, 1000],
    ]


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
@pytest.mark.parametrize("count", [2, 3])
def test_poison_moves_rows_away_from_their_new_class(layout, count):
    x, y = X[count > Y], Y[count > Y]
    given = layout(x)
    rows, labels, changed = corrupt(given, y, CLASSES[:count], Corruption("poison", 0.1), np.random.default_rng(0))
    moves = sparse.csr_array(rows).toarray() - x
    between_centres = (np.eye(3, 4)[y] - np.eye(3, 4)[labels]) / np.sqrt(2)
    assert moves[changed] == pytest.approx(1.5 * between_centres[changed], abs=0.2)
    assert np.linalg.norm(moves, axis=1) == pytest.approx(1.5 * changed)
    assert (sparse.csr_array(given).toarray() == x).all()


@pytest.mark.parametrize("text", ["none", "uniform:0.6", "poison:0.1"])
def test_names_round_trip(text):
    assert str(Corruption.parse(text)) == text


@pytest.mark.parametrize(("text", "message"), [("60", "60%"), ("unifrom:0.1", "'uniform'"), ("class:0.1", "flips")])
def test_bad_corruption(text, message):
    with pytest.raises(InputError, match=message):
        Corruption.parse(text)
