"""What an attacker may do to a row."""

import math
from dataclasses import dataclass

from dararo_cli.arrays import Floats
from dararo_cli.errors import InputError
from dararo_cli.norms import Norm, dual_length, parse_norm, parse_number, steepest_direction


@dataclass(frozen=True)
class Attack:
    """Add any z with ‖z‖ ≤ alpha to the encoded row."""

    norm: Norm = "l2"
    alpha: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "norm", parse_norm(self.norm))
        object.__setattr__(self, "alpha", parse_number(self.alpha))
        if not 0 <= self.alpha < math.inf:
            raise InputError(f"the attack radius alpha must be finite and at least 0, not {self.alpha:g}")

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
        """The shortest text that `parse` reads back exactly."""
        if not self.alpha:
            return "none"
        spellings = (f"{self.alpha:g}", f"{round(self.alpha * 255)}/255", repr(self.alpha))
        return f"{self.norm}:{next(text for text in spellings if parse_number(text) == self.alpha)}"

    def reach(self, coef: Floats) -> float:
        """The most that the attack can change the score coefᵀx."""
        return self.alpha * dual_length(coef, self.norm)

    def move(self, coef: Floats) -> Floats:
        """The z that raises the score by `reach`. Its negative lowers the score as much."""
        return self.alpha * steepest_direction(coef, self.norm)
