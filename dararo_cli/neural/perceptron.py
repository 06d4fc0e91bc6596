"""A trained stack of dense layers, in numpy alone, so that applying or attacking it needs no torch."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from dararo_cli.arrays import Floats, Ints, Matrix
from dararo_cli.attack import Attack
from dararo_cli.neural.pgd import pgd
from dararo_cli.norms import DUAL, Norm, length

_BLOCK = 1024


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Layers (weights, biases), each x ↦ x·weights + biases, with ReLU between them and a softmax after the last.

    With one layer it is multinomial logistic regression, whose attacks and radii are exact.
    """

    layers: list[tuple[Floats, Floats]]

    @property
    def exact(self) -> bool:
        return len(self.layers) == 1

    def probabilities(self, X: Matrix) -> Floats:
        return softmax(self._scores(X))

    def radii(self, X: Matrix, norm: Norm) -> Floats:
        """How far each row is from a change of prediction. NaN where hidden layers make that unknown."""
        if not self.exact:
            return np.full(X.shape[0], np.nan)
        scores = self._scores(X)
        gaps, steepness = scores.max(axis=1, keepdims=True) - scores, self._steepness(norm)[scores.argmax(axis=1)]
        return np.divide(gaps, steepness, out=np.full_like(gaps, np.inf), where=steepness > 0).min(axis=1)

    def perturb(self, X: Matrix, y: Ints, attack: Attack) -> Floats:
        moved = []
        for block in _blocks(len(y)):
            rows = X[block].toarray() if hasattr(X, "toarray") else X[block]
            if self.exact:
                moved.append(rows + self._worst_moves(rows, y[block], attack))
            else:
                moved.append(rows + pgd(partial(self._margins, rows, y[block]), rows.shape, attack))
        return np.vstack(moved)

    def _scores(self, X: Matrix) -> Floats:
        return np.vstack([self._outputs(X[block])[-1] for block in _blocks(X.shape[0])]).astype(float)

    def _outputs(self, X: Matrix) -> list[Floats]:
        """What each layer gives, before its ReLU."""
        outputs: list[Floats] = []
        for weights, biases in self.layers:
            outputs.append((np.maximum(outputs[-1], 0) if outputs else X.astype(weights.dtype)) @ weights + biases)
        return outputs

    def _margins(self, X: Floats, y: Ints, moves: Floats) -> tuple[Floats, Floats]:
        *hidden, scores = self._outputs(X + moves)
        contrast = rival_contrast(scores, y).astype(scores.dtype)
        slope = contrast
        for weights, _ in self.layers[:0:-1]:
            slope = (slope @ weights.T) * (hidden.pop() > 0)
        return (contrast * scores).sum(axis=1), (slope @ self.layers[0][0].T).astype(float)

    def _steepness(self, norm: Norm) -> Floats:
        """For each pair of classes, the most that a move of length 1 changes the difference of their scores."""
        slopes = self.layers[0][0].T
        return np.array([length(slopes - own, DUAL[norm]) for own in slopes])

    def _worst_moves(self, X: Floats, y: Ints, attack: Attack) -> Floats:
        contrast = rival_contrast(self._scores(X) + attack.alpha * self._steepness(attack.norm)[y], y)
        pairs, of_row = np.unique(contrast, axis=0, return_inverse=True)
        return np.array([attack.move(self.layers[0][0] @ pair) for pair in pairs])[of_row]


def rival_contrast(scores: Floats, y: Ints) -> Floats:
    """For each row, +1 at the wrong class that scores highest, and −1 at its own."""
    classes = np.arange(scores.shape[1])
    own = y[:, None] == classes
    return (np.where(own, -np.inf, scores).argmax(axis=1)[:, None] == classes) - own.astype(float)


def softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def _blocks(rows: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK) for start in range(0, max(rows, 1), _BLOCK))
