"""What a table or figure can show."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dararo_cli.errors import unknown_name


@dataclass(frozen=True)
class Measure:
    """`sign` is 1 if lower is better, −1 if higher is, and 0 if methods are not ranked by it."""

    name: str
    title: str
    sign: int = 0
    percent: bool = False
    digits: str = ".3g"

    @property
    def label(self) -> str:
        return f"{self.title} (%)" if self.percent else self.title

    def show(self, value: float, signed: bool = False) -> str:
        return format(value * (100 if self.percent else 1), "+z" * signed + self.digits)

    def values(self, frame: pd.DataFrame) -> pd.Series:
        """A number for each trial, NaN where it has none."""

        def column(name: str) -> pd.Series:
            return pd.to_numeric(frame.get(name, pd.Series(np.nan, frame.index)), errors="coerce").astype(float)

        if self.name == "accuracy":
            return 1 - column("error")
        top, slash, bottom = self.name.partition("/")
        return column(top) / column(bottom) if slash else column(top)


MEASURES = {
    measure.name: measure
    for measure in [
        Measure("error", "Test error", 1, True, ".2f"),
        Measure("balanced_error", "Balanced test error", 1, True, ".2f"),
        Measure("accuracy", "Test accuracy", -1, True, ".2f"),
        Measure("auc", "Test AUC", -1, False, ".3f"),
        Measure("log_loss", "Test log-loss", 1, False, ".3f"),
        Measure("brier", "Test Brier score", 1, False, ".3f"),
        Measure("clean_error", "Test error with no attack", 1, True, ".2f"),
        Measure("loss", "Mean attacked test loss", 1, False, ".3f"),
        Measure("objective", "Objective, the bound on the loss", 0, False, ".3f"),
        Measure("covered", "Trials whose bound covers the test loss", 0, True, ".0f"),
        Measure("gap", "Certified gap", 0, False, ".1e"),
        Measure("seconds", "Training time (s)", 0, False, ".3f"),
    ]
}
HYPERPARAMETERS = ("epsilon", "kappa", "aux_weight", "aux_epsilon")


def find_measure(name: str, frame: pd.DataFrame) -> Measure:
    """One of MEASURES, any other number that the trials recorded, or a ratio such as epsilon/aux_epsilon."""
    spelled = name.strip().lower().replace("-", "_").replace(" ", "_")
    if spelled in MEASURES:
        return MEASURES[spelled]
    known = [*MEASURES, *HYPERPARAMETERS, *frame.select_dtypes("number").columns]
    for part in name.split("/", 1):
        if part not in known:
            raise unknown_name("metric", part, dict.fromkeys(known))
    return Measure(name, name)
