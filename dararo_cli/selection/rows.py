"""Encoded, labelled rows, and one fold of them."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from dararo_cli.arrays import Bools, Floats, Ints, Matrix
from dararo_cli.attack import Attack

ClassWeight: TypeAlias = float | Literal["balanced"]


def reweigh(y: Ints, weights: Floats, class_weight: ClassWeight) -> Floats:
    """Row weights with the class weight applied, and the same total."""
    mass = np.bincount(y, weights, minlength=2)
    if class_weight == 1 or not mass.all():
        return weights
    factors = 1 / mass if class_weight == "balanced" else np.array([1, class_weight])
    return weights * (factors * mass.sum() / (factors @ mass))[y]


@dataclass(frozen=True, eq=False)
class Rows:
    """y numbers the classes from 0, and 1 is the positive class of two. A plain row has weight 1."""

    X: Matrix
    y: Ints
    weights: Floats

    @classmethod
    def of(cls, X: Matrix, y: Ints | Bools, weights: Floats | None = None) -> "Rows":
        return cls(X, np.asarray(y, dtype=np.int64), np.ones(len(y)) if weights is None else weights)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def signs(self) -> Floats:
        return 2.0 * self.y - 1

    def take(self, positions: Ints) -> "Rows":
        return Rows(self.X[positions], self.y[positions], self.weights[positions])


@dataclass(frozen=True, eq=False)
class Fold:
    """`train` and `aux` owe nothing to `valid`, the rows at `positions` among all the training rows.

    attack: the attack in this fold's own encoding, if it has one.
    """

    train: Rows
    aux: Rows | None
    valid: Rows
    positions: Ints
    attack: Attack | None = None
