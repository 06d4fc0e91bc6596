"""Damage training rows on purpose, to measure how well a method copes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from dararo_cli.arrays import Bools, Ints, Matrix
from dararo_cli.errors import InputError, unknown_name
from dararo_cli.norms import parse_number

Kind: TypeAlias = Literal["uniform", "class", "poison"]


@dataclass(frozen=True)
class Corruption:
    """What happens to a `share` of the training rows.

    uniform: the label becomes another class, drawn uniformly.
    class: that share of each class named in `flips` takes the label it maps to.
    poison: the row moves `push` units deeper into its own side of a clean linear model, and its label is flipped.
    """

    kind: Kind = "uniform"
    share: float = 0.0
    flips: Mapping[str, str] | None = None
    push: float = 1.5

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):
            raise unknown_name("corruption", self.kind, get_args(Kind))
        if not 0 <= self.share <= 1:
            raise InputError(f"the corrupted share runs from 0 to 1, not {self.share:g}. Write 60% or 0.6")
        if (self.kind == "class") != bool(self.flips):
            raise InputError("`flips` goes with class corruption, as in {kind: class, share: 0.3, flips: {cat: dog}}")
        if any(source == target for source, target in (self.flips or {}).items()):
            raise InputError("`flips` must map each class to a different one")
        if not 0 <= self.push < math.inf:
            raise InputError(f"push must be finite and at least 0, not {self.push:g}")

    @classmethod
    def parse(cls, text: object) -> "Corruption":
        """Read `uniform:0.6`, `poison:10%`, `none`, or a bare rate of uniform flips."""
        kind, _, rate = str(text).strip().lower().rpartition(":")
        if rate == "none":
            return cls()
        return cls(kind.strip() or "uniform", parse_number(rate))  # type: ignore[arg-type]

    def __str__(self) -> str:
        if not self.share:
            return "none"
        detail = "".join(f" {source}>{target}" for source, target in (self.flips or {}).items())
        if self.kind == "poison" and self.push != Corruption.push:
            detail = f" push {self.push:g}"
        return f"{self.kind}:{self.share:g}{detail}"


def corrupt(
    X: Matrix, y: Ints, classes: Sequence[object], corruption: Corruption, rng: np.random.Generator
) -> tuple[Matrix, Ints, Bools]:
    """Return the rows, their labels, and which were changed. `y` holds positions in `classes`; no input is altered."""

    def draw(rows: Ints) -> Ints:
        return rng.permutation(rows)[: round(corruption.share * len(rows))]

    labels = np.array(y)
    if corruption.flips:
        for source, target in corruption.flips.items():
            labels[draw(np.flatnonzero(y == _position(source, classes)))] = _position(target, classes)
    elif corruption.share:
        rows = draw(np.arange(len(y)))
        labels[rows] = (y[rows] + rng.integers(1, len(classes), len(rows))) % len(classes)
        if corruption.kind == "poison":
            X = _pushed(X, y, labels, corruption.push)
    return X, labels, labels != y


def _position(name: object, classes: Sequence[object]) -> int:
    names = [str(label) for label in classes]
    if str(name) not in names:
        raise unknown_name("class in `flips`", name, names)
    return names.index(str(name))


def _pushed(X: Matrix, true: Ints, given: Ints, distance: float) -> Matrix:
    """Move each relabelled row away from its new class, where it pulls hardest on the boundary."""
    from scipy import sparse
    from sklearn.linear_model import LogisticRegression

    if X.dtype.kind not in "fiub":
        raise InputError("poisoning moves rows, so it needs numeric features. Use uniform or class flips for text")
    clean = LogisticRegression(max_iter=1000).fit(X, true)
    slopes = np.zeros((max(true.max(), given.max()) + 1, X.shape[1]))
    slopes[clean.classes_[-len(clean.coef_) :]] = clean.coef_  # two classes share one vector, that of the second
    rows = np.flatnonzero(given != true)
    away = slopes[true[rows]] - slopes[given[rows]]
    lengths = np.linalg.norm(away, axis=1, keepdims=True)
    moves = distance * away / np.where(lengths > 0, lengths, 1)
    placed = sparse.eye_array(len(true), format="csc")[:, rows]
    return X + placed @ (sparse.csr_array(moves) if sparse.issparse(X) else moves)
