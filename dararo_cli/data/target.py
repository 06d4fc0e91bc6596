"""The column to predict, and how its labels become classes."""

import operator
import re
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from dararo_cli.arrays import Floats, Ints
from dararo_cli.data.catalogue import MOST_FREQUENT
from dararo_cli.data.spelling import find_all, fold, listed, match
from dararo_cli.errors import InputError
from dararo_cli.norms import parse_number

LEFT_OUT, UNKNOWN = -1, -2
MAX_CLASSES = 1000

_RULE = re.compile(r"\s*([<>]=?)\s*(\S+)\s*")
_COMPARE = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_OPPOSITE = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}
_NEGATIVE = re.compile(r"(no|not|non|nein|nee|nie|n|false|falsch|faux|neg|negative)([\W_].*)?|-")


@dataclass(frozen=True)
class Target:
    """With two classes, `classes` is (negative, positive).

    positive: the labels that make up the positive class, when it stands against all the rest.
    rule: a comparison such as `>3` that makes two classes of a numeric column.
    only: when given, rows with any other label are left out.
    """

    name: str
    classes: tuple[str, ...]
    positive: tuple[str, ...] = ()
    rule: str | None = None
    only: tuple[str, ...] = ()

    @classmethod
    def learn(
        cls, name: str, labels: pd.Categorical, positive: tuple[str, ...], only: tuple[str, ...], multiclass: bool
    ) -> "Target":
        only = tuple(find_all("class", only, list(labels.categories)))
        if only:
            labels = labels.set_categories(only)
        found = list(labels.categories)
        if len(found) < 2:
            held = f"only one class, {found[0]!r}" if found else "no labels"
            raise InputError(f"the target {name!r} has {held}. Two classes are needed: is it the right --target?")
        if not positive:
            return cls(name, _all_classes(name, found, multiclass, ordered=bool(only)), only=only)
        if match(positive[:1], found)[0] < 0:
            if rule := _RULE.fullmatch(positive[0]):
                return cls._from_rule(name, labels, rule[1], rule[2], only)
            if positive[0] == MOST_FREQUENT:
                positive = (found[np.bincount(labels.codes[labels.codes >= 0]).argmax()],)
        chosen = find_all("class", positive, found)
        rest = [label for label in found if label not in chosen]
        if not rest:
            raise InputError(f"--positive names every class of {name!r}, which leaves no negative rows")
        if len(found) == 2:
            return cls(name, (rest[0], chosen[0]), only=only)
        joined = " or ".join(chosen)
        others = " or ".join(rest) if len(rest) <= len(chosen) else f"not {joined}"
        return cls(name, (others, joined), tuple(chosen), only=only)

    @classmethod
    def _from_rule(cls, name: str, labels: pd.Categorical, sign: str, bound: str, only: tuple[str, ...]) -> "Target":
        values = _numbers(labels)[labels.codes[labels.codes >= 0]]
        if np.isnan(values).any():
            words = labels.categories[np.isnan(_numbers(labels))]
            raise InputError(f"--positive {sign}{bound} needs numbers, but the target {name!r} holds {listed(words)}")
        cut = float(np.median(values)) if bound.lower() == "median" else parse_number(bound)
        if len(np.unique(_COMPARE[sign](values, cut))) < 2:
            raise InputError(f"--positive {sign}{bound} puts every row of {name!r} in one class")
        rule = f"{sign}{cut:.15g}"
        return cls(name, (f"{_OPPOSITE[sign]}{cut:.15g}", rule), rule=rule, only=only)

    def codes(self, labels: pd.Categorical) -> Ints:
        """Each row's place in `classes`, else LEFT_OUT or UNKNOWN."""
        found = list(labels.categories)
        own = np.array(match(found, self.classes), dtype=np.int64)
        codes = np.where(own >= 0, own, UNKNOWN)
        if rule := _RULE.fullmatch(self.rule or ""):
            values = _numbers(labels)
            codes = np.where(np.isnan(values), codes, _COMPARE[rule[1]](values, float(rule[2])))
        elif self.positive:
            codes = np.where(own >= 0, own, np.array(match(found, self.positive)) >= 0)
        if self.only:
            codes[(np.array(match(found, self.only)) < 0) & (own < 0)] = LEFT_OUT
        return np.append(codes, LEFT_OUT).astype(np.int64)[labels.codes]

    def to_json(self) -> dict[str, Any]:
        return {key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Target":
        classes, positive, only = (tuple(stored[key]) for key in ("classes", "positive", "only"))
        return cls(stored["name"], classes, positive, stored["rule"], only)


def _numbers(labels: pd.Categorical) -> Floats:
    return np.asarray(pd.to_numeric([fold(label) for label in labels.categories], errors="coerce"), dtype=float)


def _all_classes(name: str, found: list[str], multiclass: bool, ordered: bool) -> tuple[str, ...]:
    if len(found) == 2 and not ordered:
        return tuple(sorted(found, key=lambda label: not _NEGATIVE.fullmatch(fold(label))))
    if len(found) > (MAX_CLASSES if multiclass else 2):
        raise InputError(
            f"the target {name!r} has {len(found):,} classes: {listed(found, 30)}. Set one against the rest with "
            "--positive LABEL, cut numbers with --positive '>3' or '>median', or choose another --target"
        )
    return tuple(found)
