"""Which training rows validate which."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dararo_cli.arrays import Floats, Ints
from dararo_cli.errors import InputError


@dataclass(frozen=True, eq=False)
class Folds:
    """Stratified folds. With `groups`, a group is never split. With `times`, only earlier rows predict later ones.

    groups, times: a value for each training row. Times may be anything that sorts.
    """

    count: int = 5
    groups: ArrayLike | None = None
    times: ArrayLike | None = None

    def __post_init__(self) -> None:
        if self.count < 2:
            raise InputError(f"cross-validation needs at least 2 folds, not {self.count}")
        if self.groups is not None and self.times is not None:
            raise InputError("folds follow groups or times, not both")

    def split(self, y: Ints, weights: Floats, seed: int) -> list[tuple[Ints, Ints]]:
        """Pairs of training and validation positions. A rare class, or few groups or times, gives fewer folds."""
        counted = np.flatnonzero(weights)
        groups, times = (None if keys is None else np.asarray(keys)[counted] for keys in (self.groups, self.times))
        pairs = Folds(self.count, groups, times)._split(y[counted], seed)
        return [(counted[train], counted[valid]) for train, valid in pairs]

    def _split(self, y: Ints, seed: int) -> list[tuple[Ints, Ints]]:
        from sklearn.model_selection import GroupKFold, StratifiedKFold, TimeSeriesSplit

        sizes = np.unique(y, return_counts=True)[1]
        rarest = int(np.sort(sizes)[-2:].min())  # among many classes, a tiny one should not stop the others' folds
        if rarest < 2:
            raise InputError(
                "a class with 1 training row is too rare for the folds. Add rows of it, "
                "or give every hyperparameter and turn cross-validation off (--folds 0)"
            )
        if self.times is not None:
            ranks = _ranks(self.times, "times")
            moments = np.arange(ranks.max() + 1)
            if len(moments) == 2:
                spans = [(moments[:1], moments[1:])]
            else:
                spans = list(TimeSeriesSplit(min(self.count, len(moments) - 1)).split(moments))
            pairs = [(np.flatnonzero(ranks <= past[-1]), np.flatnonzero(np.isin(ranks, now))) for past, now in spans]
            pairs.reverse()  # the first fold, which may draw up a shortlist, should be the most like the final fit
        elif self.groups is not None:
            ranks = _ranks(self.groups, "groups")
            by_group = GroupKFold(min(self.count, int(ranks.max()) + 1), shuffle=True, random_state=seed)
            pairs = list(by_group.split(y, y, ranks))
        else:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The least populated class")
                pairs = list(StratifiedKFold(min(self.count, rarest), shuffle=True, random_state=seed).split(y, y))
        usable = [(train, valid) for train, valid in pairs if np.ptp(y[train])]
        if not usable:
            raise InputError("no fold has two classes among its training rows: the classes follow the groups or times")
        return usable


def _ranks(values: ArrayLike, kind: str) -> Ints:
    distinct, ranks = np.unique(np.asarray(values), return_inverse=True)
    if len(distinct) < 2:
        raise InputError(f"folds by {kind} need at least 2 different {kind} among the training rows")
    return ranks
