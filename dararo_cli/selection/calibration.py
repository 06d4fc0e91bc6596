"""From scores to probabilities, and from a probability threshold back to a score."""

import math
from dataclasses import dataclass

import numpy as np

from dararo_cli.arrays import Floats, Ints
from dararo_cli.selection.metrics import sigmoid


@dataclass(frozen=True)
class Calibration:
    """The log-odds of the positive class are slope·score + offset. The slope is never negative."""

    slope: float = 1.0
    offset: float = 0.0

    @classmethod
    def learn(cls, scores: Floats, y: Ints, weights: Floats) -> "Calibration":
        """Platt scaling. His softened labels keep the slope finite when the scores separate the classes."""
        from scipy.optimize import minimize

        mass = weights / weights.sum()
        effective_rows = 1 / (mass @ mass)
        negatives, positives = np.bincount(y, mass, minlength=2) * effective_rows
        targets = np.where(y, (positives + 1) / (positives + 2), 1 / (negatives + 2))
        centre = mass @ scores
        spread = math.sqrt(mass @ (scores - centre) ** 2)
        if spread <= 1e-12 * max(abs(centre), 1):
            return cls(0.0, _logit(mass @ targets))
        standard = (scores - centre) / spread

        def loss(point: Floats) -> tuple[float, Floats]:
            odds = point[0] * standard + point[1]
            residuals = mass * (sigmoid(odds) - targets)
            return mass @ (np.logaddexp(0, odds) - targets * odds), np.array([residuals @ standard, residuals.sum()])

        options = {"ftol": 1e-14, "gtol": 1e-9}
        slope, offset = minimize(loss, [1.0, 0.0], jac=True, bounds=[(0, None), (None, None)], options=options).x
        return cls(float(slope / spread), float(offset - slope * centre / spread))

    def log_odds(self, scores: Floats) -> Floats:
        return self.slope * scores + self.offset

    def cutoff(self, threshold: float | None) -> float:
        """The score above which the probability exceeds `threshold`: infinite if scores tell nothing, 0 for None."""
        if threshold is None:
            return 0.0
        needed = _logit(threshold) - self.offset
        return needed / self.slope if self.slope else math.copysign(math.inf, needed)


def _logit(probability: float) -> float:
    return math.log(probability / (1 - probability))
