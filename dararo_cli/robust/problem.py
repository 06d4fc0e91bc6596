"""The one optimisation problem of which every robust method is a setting."""

import math
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from dararo_cli.arrays import Floats, Matrix
from dararo_cli.attack import Attack
from dararo_cli.errors import InputError, unknown_name
from dararo_cli.losses import find_loss
from dararo_cli.norms import Norm, parse_norm

Relaxation: TypeAlias = Literal["exact", "affine", "static"]

RIDGE = 1e-6
MAX_PAIRS = 200_000_000


@dataclass(frozen=True, eq=False)
class Sample:
    """A discrete distribution: rows, labels ±1 and positive weights that sum to 1. Build it with `Sample.of`."""

    X: Matrix
    y: Floats
    weights: Floats

    @classmethod
    def of(cls, X: Matrix, y: ArrayLike, weights: ArrayLike | None = None) -> "Sample":
        """Check the arrays, normalise the weights, and leave out rows of weight 0."""
        X = sparse.csr_array(X, dtype=float) if sparse.issparse(X) else np.ascontiguousarray(X, dtype=float)
        labels = np.ascontiguousarray(y, dtype=float)
        mass = np.ones(labels.shape) if weights is None else np.asarray(weights, dtype=float)
        if X.ndim != 2 or 0 in X.shape or not labels.shape == mass.shape == X.shape[:1]:
            raise InputError(f"rows of shape {X.shape} need at least one row and column, and a label and weight each")
        if not np.isfinite(X.sum()):
            raise InputError("the rows hold a missing or infinite value")
        if (np.abs(labels) != 1).any():
            raise InputError("labels must be -1 or +1")
        if not (mass.min() >= 0 and 0 < mass.sum() < math.inf):
            raise InputError("weights must be finite and non-negative, and not all zero")
        if not mass.all():
            X, labels, mass = X[mass > 0], labels[mass > 0], mass[mass > 0]
        return cls(X, labels, mass / mass.sum())

    def __len__(self) -> int:
        return len(self.y)

    def dense(self) -> "Sample":
        return Sample(self.X.toarray(), self.y, self.weights) if sparse.issparse(self.X) else self


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise, over linear models, the largest mean attacked loss of a distribution near the rows.

    That distribution lies within `epsilon` of `rows` and, if `aux` is given, within `aux_epsilon` of `aux`, in the
    Wasserstein distance whose cost is ‖x − x'‖_metric + kappa·[y ≠ y'].
    """

    rows: Sample
    attack: Attack = field(default_factory=Attack)
    epsilon: float = 0.0
    kappa: float = math.inf
    metric: Norm = "l2"
    loss: str = "logistic"
    aux: Sample | None = None
    aux_epsilon: float = math.inf
    relaxation: Relaxation = "exact"

    def __post_init__(self) -> None:
        object.__setattr__(self, "metric", parse_norm(self.metric))
        find_loss(self.loss)
        self.attack.check_features(self.features)
        if self.relaxation not in get_args(Relaxation):
            raise unknown_name("relaxation", self.relaxation, get_args(Relaxation))
        if not 0 <= self.epsilon < math.inf:
            raise InputError(f"epsilon must be finite and at least 0, not {self.epsilon}")
        if not self.kappa > 0:
            raise InputError(f"kappa must be above 0, not {self.kappa}")
        if not self.aux_epsilon >= 0:
            raise InputError(f"aux_epsilon must be at least 0, not {self.aux_epsilon}")
        if self.aux is not None:
            check_pairable(self.rows, self.aux, self.kappa)

    @property
    def features(self) -> int:
        return int(self.rows.X.shape[1])

    @property
    def ridge(self) -> float:
        """The objective gains ½·ridge·‖coef‖² at radius 0, where separable rows would leave no minimiser."""
        return RIDGE if self.epsilon == 0 else 0.0


def check_pairable(rows: Sample, aux: Sample, kappa: float) -> None:
    """Refuse two sets between which the transport problem is undefined or too large."""
    if math.isinf(kappa):
        raise InputError("two balls need a finite kappa: else sets with unequal class shares are infinitely far apart")
    if rows.X.shape[1] != aux.X.shape[1]:
        raise InputError(f"the auxiliary rows have {aux.X.shape[1]} features, and the training rows {rows.X.shape[1]}")
    if len(rows) * len(aux) > MAX_PAIRS:
        raise InputError(
            f"{len(rows):,} rows by {len(aux):,} auxiliary rows is past the two-ball limit of {MAX_PAIRS:,} pairs. "
            "Use fewer auxiliary rows, or dro-aro-mix"
        )
