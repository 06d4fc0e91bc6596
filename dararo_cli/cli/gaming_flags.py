"""The flags that state an attack in the user's own columns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from dararo_cli.cli.options import flag

if TYPE_CHECKING:
    from dararo_cli.trial.threat import Stated

_PANEL = "Attacks in your own columns"
_BUDGET = "How far a column may move, in its own units: income=2000, age=0, or debt=-500:0. Repeat it for more."


@dataclass(frozen=True)
class GamingFlags:
    budgets: Annotated[list[str] | None, flag(_PANEL, "COL=AMOUNT", _BUDGET, "--budget")] = None
    switch: Annotated[list[str] | None, flag(_PANEL, "COL", "A nominal column whose answer may change.")] = None
    switches: Annotated[int | None, flag(_PANEL, "K", "How many answers may change at once. Default: 1.")] = None
    only: Annotated[str | None, flag(_PANEL, "LABEL", "Only the rows of this true class attack.")] = None

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value not in (None, [])}

    def attack(self, text: str | None, trained_for: "Stated | None" = None) -> "Stated":
        """The attack of `--attack text` with these flags. Without --attack or --budget they amend that of training."""
        from dararo_cli.attack import Attack
        from dararo_cli.trial.threat import Threat, stated, stored_attack

        base: dict[str, Any] = {}
        if text is not None:
            base = {} if text.strip().lower() == "none" else stored_attack(Attack.parse(text))
        elif trained_for and not self.given:
            return trained_for
        elif trained_for and not self.budgets:
            by_column = isinstance(trained_for, Threat) and trained_for.by_column
            if by_column or list(self.given) == ["only"]:  # a plain radius says nothing of people's amounts
                base = stored_attack(trained_for) | {"name": None}
                base["switches"] = base.get("switches") or None
        return stated(**base | self.given)
