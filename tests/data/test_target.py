import json

import pytest

from dararo_cli.data.encoding import Encoding
from dararo_cli.data.load import load, load_for_model
from dararo_cli.data.source import DataSource
from dararo_cli.data.target import Target
from dararo_cli.errors import InputError


@pytest.fixture
def labelled(save):
    return lambda labels: save("x,y\n" + "".join(f"{row}.5,{label}\n" for row, label in enumerate(labels)))


@pytest.mark.parametrize(
    "pair", ["0 1", "-1 +1", "1 2", "2 10", "0.0 1.0", "no yes", "FALSE TRUE", "N Y", "nein ja", "- +", "<=50K >50K"]
)
def test_labels_keep_their_spelling_and_the_natural_one_is_positive(labelled, pair):
    negative, positive = pair.split()
    data = load(labelled([positive, negative, negative, positive]))
    assert data.target.classes == (negative, positive) and list(data.y) == [1, -1, -1, 1]


def test_more_than_two_classes_are_listed(labelled):
    with pytest.raises(InputError, match=r"3 classes: 'cat', 'dog', 'eel'.*--positive"):
        load(labelled(["dog", "cat", "eel", "cat"]))


@pytest.mark.parametrize(
    ("options", "classes", "labels"),
    [
        ({"positive": "2.0"}, ("not 2", "2"), [0, 1, 0, 0, 0]),
        ({"positive": "1,8"}, ("2 or 4", "1 or 8"), [1, 0, 0, 1, 1]),
        ({"positive": ">median"}, ("<=4", ">4"), [0, 0, 0, 1, 1]),
        ({"positive": ">= 4"}, ("<4", ">=4"), [0, 0, 1, 1, 1]),
        ({"positive": "most-frequent"}, ("not 8", "8"), [0, 0, 0, 1, 1]),
        ({"classes": (8, 2)}, ("8", "2"), [1, 0, 0]),
    ],
)
def test_two_classes_from_many_and_again_from_the_stored_target(labelled, options, classes, labels):
    path = labelled([1, 2, 4, 8, 8])
    data = load(DataSource(path, **options))
    assert (data.target.classes, list(data.labels)) == (classes, labels)
    stored = Target.from_json(json.loads(json.dumps(data.target.to_json())))
    assert list(load_for_model(path, Encoding.fit(data), stored).labels) == labels


def test_a_label_that_looks_like_a_rule_is_a_label(labelled):
    assert load(DataSource(labelled([">5", "<5", "5", ">5"]), positive=">5")).target.positive == (">5",)


@pytest.mark.parametrize(
    ("labels", "positive", "message"),
    [
        (["no", "No", "no"], (), "only one class, 'no'"),
        (["", "?", "NA"], (), "no labels"),
        (["no", "yes", "no"], "yess", "Did you mean 'yes'"),
        (["no", "yes", "no"], ">3", "needs numbers"),
        ([1, 2, 3], ">3", "every row"),
        (["no", "yes", "no"], "no,yes", "every class"),
    ],
)
def test_a_useless_target_is_explained(labelled, labels, positive, message):
    with pytest.raises(InputError, match=message):
        load(DataSource(labelled(labels), positive=positive))


def test_later_labels_match_in_another_spelling_but_a_new_one_is_an_error(labelled):
    data = load(labelled(["no", "yes", "no"]))
    assert list(load_for_model(labelled(["YES", "No."]), Encoding.fit(data), data.target).labels) == [1, 0]
    with pytest.raises(InputError, match="row 3, column 'y': 'maybe' is not one of the training labels"):
        load_for_model(labelled(["yes", "maybe"]), Encoding.fit(data), data.target)


def test_a_likelier_target_than_the_last_column_is_pointed_out(save):
    assert "If 'diagnosis' is meant" in load(save("diagnosis,a,b\n0,1,0\n1,0,1\n1,1,1\n")).notes[0]
