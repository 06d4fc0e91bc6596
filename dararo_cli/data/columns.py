"""What each column of a table is: numbers, categories, text, or nothing a model should learn from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dararo_cli.arrays import Floats
from dararo_cli.data.categories import read_categories, respellings, spell
from dararo_cli.data.dataset import Kind
from dararo_cli.data.dates import look_like_dates
from dararo_cli.data.numbers import NumberReader, Written
from dararo_cli.data.source import DataSource
from dararo_cli.data.spelling import listed
from dararo_cli.data.table import Table, is_text

MAX_LEVELS = 200

_SAMPLE_ROWS = 20_000
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|unnamed: 0|row[\W_]?(no|num|number|names?)?|#|__index_level_\d+__)|.*[a-z]I[dD]"
)
_SERIAL_NAME = re.compile(r"(?i).*(id|no\.?|nr\.?|num|number|key|code|index|ref)")
_DATE_NAME = re.compile(r"(?i:(.*[\W_])?(date|datum|datetime|timestamp)([\W_].*)?)|.*[a-z]Date")


@dataclass
class ColumnReader:
    """Reads a table's feature columns, and keeps the reason for each that it leaves out."""

    table: Table
    source: DataSource
    left_out: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.numbers = NumberReader(self.table, self.source.decimal, self.source.missing)

    def infer(self, names: list[str], chosen: Mapping[str, Kind]) -> dict[str, Kind]:
        """The kind of each usable column. The user's choices come first, then the file's."""
        kinds: dict[str, Kind] = {}
        for name in names:
            verdict = chosen.get(name) or self._judge(name)
            if verdict in ("numeric", "nominal", "text"):
                kinds[name] = verdict  # type: ignore[assignment]
            else:
                self.left_out[name] = verdict
        return kinds

    def read(self, name: str, kind: Kind, advice: str = "") -> Any:
        cells = self.table.columns[name]
        if kind == "numeric":
            return self.numbers.read(name, advice)
        if kind == "text":
            return pd.array(cells.cast(pa.large_string()).fill_null(""), dtype="str")
        categories = read_categories(cells, self.source.missing, merge=name not in self.table.nominal)
        if len(categories.categories) <= MAX_LEVELS and (merged := respellings(cells, categories)):
            self.table.notes.append(f"column {name!r}: took {listed(merged)} for other spellings of its values")
        return categories

    def _judge(self, name: str) -> str:
        """The column's kind, or else why it is left out."""
        cells = self.table.columns[name]
        if name in self.table.ids:
            return "the file declares it an id or not to be used"
        if cells.null_count == len(cells):
            return "it has no values"
        if name in self.table.nominal or pa.types.is_boolean(cells.type):
            return "nominal"
        if pa.types.is_temporal(cells.type):
            return "it holds dates"
        if pa.types.is_nested(cells.type) or cells.type in (pa.binary(), pa.large_binary()):
            return "it holds neither numbers nor text"
        values = self.numbers.plain(name)
        if values is not None:
            return self._judge_numbers(name, values)
        sample = cells.drop_null()[:: max(len(cells) // _SAMPLE_ROWS, 1)]
        written = Written(sample, self.source.missing)
        if written.absent.all():
            return "it has no values" if len(sample) == len(cells) - cells.null_count else "numeric"
        if _mostly_numbers(written):
            return "its name marks it as an id" if _ID_NAME.fullmatch(name) else "numeric"
        return self._judge_words(name, len(cells) - cells.null_count)

    def _judge_numbers(self, name: str, values: Floats) -> str:
        known = values[~np.isnan(values)]
        if not known.size:
            return "it has no values"
        if (known[:100] % 1).any() or np.isinf(known).any():
            return "numeric"
        low, high = known.min(), known.max()
        if _ID_NAME.fullmatch(name) and high - low > 1:
            return "its name marks it as an id"
        if _DATE_NAME.fullmatch(name) and low > 10_000:
            return "it holds dates"
        first = name == next(iter(self.table.columns))
        counts_rows = first and high - low == len(values) - 1
        if len(known) >= 20 and (counts_rows or _SERIAL_NAME.fullmatch(name)) and len(pd.unique(known)) == len(values):
            return "it numbers the rows"
        return "numeric"

    def _judge_words(self, name: str, filled: int) -> str:
        cells = self.table.columns[name]
        distinct = pc.unique(cells).drop_null()
        if is_text(cells) and look_like_dates([spell(text).strip() for text in distinct[:200].to_pylist()]):
            return "it holds dates"
        count = len(distinct)
        if count <= 10 * MAX_LEVELS:
            count = len(read_categories(cells, self.source.missing).categories)
        if count > max(filled / 2, 10) or (count == filled and _ID_NAME.fullmatch(name)):
            return f"it looks like an id or free text ({count:,} different values)"
        return "nominal" if count <= MAX_LEVELS else f"it has {count:,} categories"


def _mostly_numbers(written: Written) -> bool:
    """Whether any words are slips among numbers. Codes such as 2, 4, more are categories, and so are mixed ids."""
    numbers = ~written.words & ~written.absent
    word_cells, number_cells = written.counts[written.words].sum(), written.counts[numbers].sum()
    if word_cells <= max(1, 0.02 * number_cells) and word_cells < number_cells:
        return True
    return bool(numbers.sum() > 10 and written.words.sum() <= max(3, 0.1 * numbers.sum()))
