"""Dividing a data set into training rows, test rows and the rest. No draw depends on the method."""

import math
from dataclasses import dataclass

import numpy as np

from dararo_cli.arrays import Ints
from dararo_cli.data.dataset import Dataset
from dararo_cli.errors import InputError
from dararo_cli.seeds import random_stream
from dararo_cli.trial.spec.keys import Split

DEFAULT_TEST_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Division:
    """Positions in the data set, but for `test` when the test rows come from a file.

    rest: the rows that only fit the generator.
    fixed_test: every repeat has the same test rows.
    """

    train: Ints
    test: Ints
    rest: Ints
    fixed_test: bool


def divide(data: Dataset, split: Split, usable: Ints, seed: int, test_file: Dataset | None = None) -> Division:
    """With the same seed, a larger `train` keeps the test rows, and adds to the training rows of a smaller one."""
    share_of, train_size = len(usable), split.train
    own_test = data.is_test is not None and not (isinstance(split.test, float) or split.time or split.group)
    if test_file is not None:
        test = draw_rows(test_file, np.arange(len(test_file)), split.test, 0, "test")
        order, units = _in_order(data, usable, split, seed)
    elif own_test:
        assert data.is_test is not None
        test = draw_rows(data, usable[data.is_test[usable]], split.test, 0, "test")
        order, units = _in_order(data, usable[~data.is_test[usable]], split, seed)
        share_of = len(order)
    else:
        order, units = _in_order(data, usable, split, seed)
        test_size = split.test or (1 - train_size if isinstance(train_size, float) else DEFAULT_TEST_SHARE)
        if isinstance(train_size, float) and math.isclose(test_size + train_size, 1):
            train_size = None  # rounding must leave no rows over
        cut = _cut(units, _count(test_size, share_of, len(order) - 2, "test"))
        test, order, units = np.sort(order[:cut]), order[cut:], units[cut:]
        if not len(order):
            raise InputError(f"the column {split.time or split.group!r} needs at least two different values")
    # Whole groups or moments in the test rows can leave a little less than `train` asks for.
    cut = _cut(units, _count(train_size, share_of, share_of if split.time or split.group else len(order), "train"))
    fixed = test_file is not None or own_test or split.time is not None
    return Division(np.sort(order[:cut]), test, np.sort(order[cut:]), fixed)


def draw_rows(data: Dataset, pool: Ints, size: float | None, seed: int, use: str) -> Ints:
    """Some of the rows at `pool`, with their class shares."""
    count = _count(size, len(pool), len(pool), use)
    return np.sort(pool[stratified_order(data.labels[pool], seed, use)[:count]])


def stratified_order(labels: Ints, seed: int, use: str) -> Ints:
    """A random order in which every stretch has the class shares of the whole."""
    random = random_stream(seed, "split", use)
    shuffled = random.permutation(len(labels))
    place = np.empty(len(labels))
    for label in np.unique(labels):
        members = shuffled[labels[shuffled] == label]
        place[members] = (np.arange(len(members)) + random.random()) / len(members)
    return np.argsort(place, kind="stable")


def _in_order(data: Dataset, pool: Ints, split: Split, seed: int) -> tuple[Ints, Ints]:
    """The rows in the order in which they are dealt, and the rising numbers of the units that stay whole."""
    if split.time:
        units = -data.times(split.time)[pool]
    elif split.group:
        groups = data.groups(split.group)
        units = random_stream(seed, "split", "groups").permutation(groups.max() + 1)[groups[pool]]
    else:
        return pool[stratified_order(data.labels[pool], seed, "rows")], np.arange(len(pool))
    order = np.argsort(units, kind="stable")
    return pool[order], units[order]


def _cut(units: Ints, wanted: int) -> int:
    """The end of a unit that is nearest to `wanted`. It is the last only if all the rows are wanted."""
    ends = np.flatnonzero(np.diff(units)) + 1
    return len(units) if wanted >= len(units) or not len(ends) else int(ends[np.abs(ends - wanted).argmin()])


def _count(size: float | None, share_of: int, available: int, use: str) -> int:
    if isinstance(size, float):
        count = (math.ceil if use == "test" else math.floor)(round(size * share_of, 6))
    else:
        count = available if size is None else int(size)
    if not 0 < count <= available:
        key = "auxiliary.rows" if use == "auxiliary" else f"split.{use}"
        raise InputError(f"{key} comes to {count:,} rows, and {max(available, 0):,} are available")
    return count
