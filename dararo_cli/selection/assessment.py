"""Cross-validated figures that do not reward the choices made on the same rows."""

import math
from dataclasses import dataclass

import numpy as np

from dararo_cli.arrays import Floats
from dararo_cli.errors import InputError
from dararo_cli.norms import parse_number
from dararo_cli.selection import metrics
from dararo_cli.selection.calibration import Calibration
from dararo_cli.selection.validation import Validation


@dataclass(frozen=True)
class Costs:
    """What a missed positive row and a false alarm each cost."""

    false_negative: float
    false_positive: float

    @classmethod
    def parse(cls, text: str) -> "Costs":
        parts = text.split(":")
        if len(parts) != 2:
            raise InputError(f"write the costs {text!r} as FN:FP, such as 5:1")
        costs = cls(*map(parse_number, parts))
        if not (min(costs.false_negative, costs.false_positive) > 0 and 0 < costs.threshold < 1):
            raise InputError(f"both costs must be finite and above 0, not {text}")
        return costs

    @property
    def threshold(self) -> float:
        """The probability above which predicting the positive class costs less."""
        return self.false_positive / (self.false_negative + self.false_positive)


def calibrate(validation: Validation, without: int | None = None) -> tuple[int, Calibration]:
    """The best model and its calibration, perhaps leaving one fold out."""
    best = validation.best(without)
    keep = validation.fold != without if len(validation.folds) > 1 else validation.folds[0]
    return best, Calibration.learn(validation.scores[best, keep], validation.y[keep], validation.weights[keep])


def assess(validation: Validation, threshold: float | None, costs: Costs | None) -> dict[str, dict[str, float | None]]:
    """Clean and attacked figures. Each fold is judged with the model, calibration and cut-off that the others chose."""
    y, weights, signs = validation.y, validation.weights, 2 * validation.y - 1
    folds = validation.folds
    scores, cutoffs, reaches = np.empty((3, len(y)))
    for number, own in enumerate(folds):
        best, calibration = calibrate(validation, number)
        scores[own], reaches[own] = validation.scores[best, own], validation.reaches[best, number]
        cutoffs[own] = calibration.cutoff(threshold)

    def figures(reach: Floats) -> dict[str, float | None]:
        wrong = metrics.wrong(scores - cutoffs, y, reach)
        # Scores of different folds come from different models, so only rows of one fold are ranked together.
        aucs = [metrics.auc((scores - signs * reach)[own], y[own], weights[own]) for own in folds]
        aucs = [auc for auc in aucs if not math.isnan(auc)]
        found = {
            "error": metrics.mean(wrong, weights),
            "balanced_error": metrics.balanced_mean(wrong, y, weights),
            "auc": float(np.mean(aucs)) if aucs else None,
        }
        if costs:
            found["cost"] = metrics.mean(wrong * np.where(y, costs.false_negative, costs.false_positive), weights)
        return found

    return {"clean": figures(np.zeros(len(y))), "attacked": figures(reaches)}
