"""What each column of a table is: numbers, categories, text, or nothing a model should learn from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, cast, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dararo_cli.arrays import Floats
from dararo_cli.data.categories import read_categories, respellings
from dararo_cli.data.dataset import Kind
from dararo_cli.data.dates import look_like_dates
from dararo_cli.data.numbers import NO_NUMBER, NumberReader, Written
from dararo_cli.data.source import DataSource
from dararo_cli.data.spelling import fold, listed, spell
from dararo_cli.data.table import Cells, Table, is_text
from dararo_cli.errors import InputError

MAX_LEVELS = 200

_SAMPLE_ROWS = 5000
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|unnamed: 0|row[\W_]?(no|number|names?))|.*[a-z]I[dD]")
_SERIAL_NAME = re.compile(
    r"(?i:(.*[\W_])?(no\.?|nr\.?|number|key|code|ref)|index|row|#|.*(er|ent|loan|case|account|record|row)id)"
    r"|.*[a-z](No|Nr|Number|Key|Code)"
)
_DATE_NAME = re.compile(
    r"(?i:(.*[\W_])?(date|dt|datum|datetime|timestamp|dob)([\W_].*)?|.*_(at|on)|opened|closed|created|issued|joined)"
    r"|.*[a-z]Date"
)
_SERIAL_DATES = 40_000, 50_000  # a spreadsheet's numbers for the years 2009 to 2036

_EMPTY, _DATES, _ID = "it has no values", "it holds dates", "its name marks it as an id"


@dataclass
class ColumnReader:
    """Reads a table's columns, and keeps the reason for each that it leaves out."""

    table: Table
    source: DataSource
    left_out: dict[str, str] = field(default_factory=dict)
    usual_decimal: str | None = None

    def __post_init__(self) -> None:
        self.numbers = NumberReader(self.table, self.source.decimal, self.source.missing, self.usual_decimal)

    def infer(self, names: list[str], chosen: Mapping[str, Kind]) -> dict[str, Kind]:
        """The kind of each usable column. The user's choices come first, then the file's."""
        verdicts = {name: chosen.get(name) or self._judge(name) for name in names}
        self.left_out.update({name: why for name, why in verdicts.items() if why not in get_args(Kind)})
        return {name: cast(Kind, kind) for name, kind in verdicts.items() if name not in self.left_out}

    def read(self, name: str, kind: Kind, as_written: bool = False) -> Any:
        """`as_written` says that the kind was not inferred, and that spellings are not to be merged."""
        cells = self.table.columns[name]
        if pa.types.is_nested(cells.type):
            raise InputError(f"column {name!r} holds lists or records, not single values")
        if kind == "numeric":
            return self.numbers.read(name, "" if as_written else ". If the column holds categories, give --nominal")
        if kind == "text":
            return pd.array(cells.cast(pa.large_string()).fill_null(""), dtype="str")
        if as_written or name in self.table.nominal:
            return read_categories(cells, self.source.missing, merge=False)
        categories = read_categories(cells, self.source.missing)
        if len(categories.categories) <= MAX_LEVELS and (merged := respellings(cells, categories)):
            self.table.notes.append(f"column {name!r}: took {listed(merged)} for other spellings of its values")
        return categories

    def _judge(self, name: str) -> str:
        """The column's kind, or else why it is left out."""
        cells = self.table.columns[name]
        if name in self.table.unfit:
            return self.table.unfit[name]
        if cells.null_count == len(cells):
            return _EMPTY
        if pa.types.is_temporal(cells.type):
            return _DATES
        if pa.types.is_nested(cells.type) or cells.type in (pa.binary(), pa.large_binary()):
            return "it holds neither numbers nor text"
        if name in self.table.nominal or pa.types.is_boolean(cells.type):
            return self._judge_words(name) if len(pc.unique(cells)) > MAX_LEVELS else "nominal"
        if (values := self.numbers.plain(name)) is not None:
            return self._judge_numbers(name, values)
        filled = cells.drop_null()
        if is_text(cells) and _only_words(pc.unique(_sample(filled)).to_pylist()):
            return self._judge_words(name)
        written = Written(_sample(filled), self.source.missing)
        if written.absent.all():
            written = Written(filled, self.source.missing)
        if _mostly_numbers(written):
            return _ID if _ID_NAME.fullmatch(name) else "numeric"
        return _EMPTY if written.absent.all() else self._judge_words(name)

    def _judge_numbers(self, name: str, values: Floats) -> str:
        if (np.floor(values[:100]) < values[:100]).any():
            return "numeric"
        known = values[np.isfinite(values)]
        if not known.size:
            return _EMPTY if np.isnan(values).all() else "numeric"
        low, high = known.min(), known.max()
        if _ID_NAME.fullmatch(name) and high - low > 1:
            return _ID
        if _DATE_NAME.fullmatch(name) and low > 10_000:
            return _DATES
        if _SERIAL_DATES[0] < low < high < min(low + 4000, _SERIAL_DATES[1]):
            self.table.notes.append(
                f"column {name!r} is read as numbers. If they are a spreadsheet's dates, --ignore it"
            )
        first = name == next(iter(self.table.columns)) and len(self.table.columns) > 2
        counts_rows = first and high - low < 2 * len(known)
        nameless_code = name == "column1" and low >= 1000 and len(known) >= 50
        if len(known) >= 20 and (counts_rows or nameless_code or _SERIAL_NAME.fullmatch(name)):
            distinct = len(pd.unique(known))
            if distinct == len(values) or (nameless_code and distinct > 0.9 * len(values)):
                return "it looks like a row number or an id"
        return "numeric"

    def _judge_words(self, name: str) -> str:
        cells = self.table.columns[name]
        distinct, filled = pc.unique(cells).drop_null(), len(cells) - cells.null_count
        if is_text(cells) and look_like_dates([spell(text).strip() for text in distinct[:200].to_pylist()]):
            return _DATES
        count = len(distinct)
        if count <= 10 * MAX_LEVELS:
            count = len(read_categories(cells, self.source.missing).categories)
        if count > max(filled / 2, 10) or (count == filled and _ID_NAME.fullmatch(name)):
            return f"it looks like an id or free text ({count:,} different values)"
        return "nominal" if count <= MAX_LEVELS else f"it has {count:,} categories"


def _sample(cells: Cells) -> Cells:
    return cells.take(np.arange(0, len(cells), len(cells) // _SAMPLE_ROWS + 1))


def _only_words(texts: list[str]) -> bool:
    return not any(re.search(r"\d", text) for text in texts) and not NO_NUMBER.issuperset(map(fold, texts))


def _mostly_numbers(written: Written) -> bool:
    """Whether any words are slips among numbers. Codes such as 2, 4, more are categories, and so are mixed ids."""
    numbers = ~written.words & ~written.absent
    word_cells, number_cells = written.counts[written.words].sum(), written.counts[numbers].sum()
    if word_cells <= max(1, 0.02 * number_cells) and word_cells < number_cells:
        return True
    return bool(numbers.sum() > 10 and written.words.sum() <= max(min(numbers.sum() / 2, 20), numbers.sum() / 10))
