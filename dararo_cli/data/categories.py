"""Cells read as categories or labels."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from dararo_cli.data.spelling import fold, natural_order, spell, tidy
from dararo_cli.data.table import Cells

MISSING = frozenset({"", "?", "na", "n/a", "n.a", "nan", "null", "<na>", "#n/a", "\\n"})

_GENOTYPE = re.compile(r"([a-z])\1")  # AA, Aa and aa are three values


def read_categories(cells: Cells, missing: Collection[str] = (), merge: bool = True) -> pd.Categorical:
    """Categories in natural order. With `merge`, spellings that fold alike become the commonest of them."""
    distinct = pc.unique(cells)
    places = np.asarray(pc.index_in(cells, value_set=distinct))
    spellings = [tidy(spell(value)) for value in distinct.to_pylist()]
    absent = MISSING | {fold(marker) for marker in missing}
    names: list[str | None] = [None] * len(spellings)
    commonest: dict[str, str] = {}
    for place in np.argsort(-np.bincount(places, minlength=len(spellings)), kind="stable"):
        folded = fold(spellings[place])
        if folded not in absent:
            names[place] = commonest.setdefault(
                folded if merge and not _GENOTYPE.fullmatch(folded) else spellings[place], spellings[place]
            )
    levels = sorted(commonest.values(), key=natural_order)
    code_of: dict[str | None, int] = {level: code for code, level in enumerate(levels)}
    codes = np.array([code_of.get(name, -1) for name in names], dtype=np.int32)
    return pd.Categorical.from_codes(codes[places], pd.Index(levels, dtype=object), validate=False)


def respellings(cells: Cells, categories: pd.Categorical) -> list[str]:
    """The spellings in the cells that were merged into another."""
    kept = set(categories.categories)
    folded = set(map(fold, kept))
    spellings = {tidy(spell(value)) for value in pc.unique(cells).to_pylist()}
    return sorted(text for text in spellings - kept if fold(text) in folded)
