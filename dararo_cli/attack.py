"""What an attacker may do to a row."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dararo_cli.arrays import Floats
from dararo_cli.errors import InputError
from dararo_cli.norms import Norm, dual_length, parse_norm, parse_number, steepest_direction


@dataclass(frozen=True)
class Attack:
    """Add to the encoded row any shift + budgets∘z with ‖z‖ ≤ alpha.

    budgets: a scale for each feature, 1 by default. A feature whose budget is 0 cannot move.
    shift: the centre of the moves, 0 by default. It is how limits differ up and down: see `within`.
    """

    norm: Norm = "l2"
    alpha: float = 0.0
    budgets: tuple[float, ...] | None = None
    shift: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "norm", parse_norm(self.norm))
        object.__setattr__(self, "alpha", parse_number(self.alpha))
        if not 0 <= self.alpha < math.inf:
            raise InputError(f"the attack radius alpha must be finite and at least 0, not {self.alpha:g}")
        for name in ("budgets", "shift"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, tuple(map(float, getattr(self, name))))
        if not all(0 <= budget < math.inf for budget in self.budgets or ()):
            raise InputError("each feature's budget must be finite and at least 0")

    @classmethod
    def within(cls, low: ArrayLike, high: ArrayLike) -> "Attack":
        """Move each feature by anything between its two limits."""
        down, up = np.asarray(low, float), np.asarray(high, float)
        if down.shape != up.shape or not ((-math.inf < down) & (down <= 0) & (up >= 0) & (up < math.inf)).all():
            raise InputError("each feature needs finite limits, the lower at most 0 and the upper at least 0")
        return cls("linf", 1.0, tuple((up - down) / 2), tuple((up + down) / 2) if (up + down).any() else None)

    @classmethod
    def parse(cls, text: str) -> "Attack":
        """Read `l2:0.1`, `linf:8/255` or `none`."""
        if text.strip().lower() == "none":
            return cls()
        norm, colon, radius = text.partition(":")
        if not colon:
            raise InputError(f"write the attack {text!r} as NORM:RADIUS, such as l2:0.1 or linf:8/255, or as none")
        return cls(parse_norm(norm), parse_number(radius))

    def __str__(self) -> str:
        """The shortest text that `parse` reads back exactly. It leaves out any budgets."""
        if not self.alpha:
            return "none"
        spellings = (f"{self.alpha:g}", f"{round(self.alpha * 255)}/255", repr(self.alpha))
        return f"{self.norm}:{next(text for text in spellings if parse_number(text) == self.alpha)}"

    def check_features(self, count: int) -> None:
        for given in (self.budgets, self.shift):
            if given is not None and len(given) != count:
                raise InputError(f"the attack has budgets for {len(given)} features, and the rows have {count}")

    def drift(self, coef: Floats) -> float:
        """What the shift adds to every score."""
        return 0.0 if self.shift is None else float(coef @ self.shift)

    def reach(self, coef: Floats) -> float:
        """The most that the attack can change the score coefᵀx, either way from the shifted row."""
        return self.alpha * dual_length(coef if self.budgets is None else coef * self.budgets, self.norm)

    def move(self, coef: Floats) -> Floats:
        """The move from the shifted row that raises the score by `reach`. Its negative lowers the score as much."""
        scale = np.ones(len(coef)) if self.budgets is None else np.array(self.budgets)
        return self.alpha * scale * steepest_direction(coef * scale, self.norm)
