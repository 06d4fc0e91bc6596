"""Cells read as numbers, in the ways that people and spreadsheets write them."""

from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dararo_cli.arrays import Bools, Floats
from dararo_cli.data.categories import MISSING, spell
from dararo_cli.data.table import Cells, Table, is_text
from dararo_cli.errors import InputError

NO_NUMBER = MISSING | {
    "none",
    "n.a.",
    "-",
    "--",
    "–",
    "—",
    ".",
    "#div/0!",
    "#value!",
    "#ref!",
    "#num!",
    "#null!",
    "#name?",
}

_SIGNS = "$€£¥₹%"
_UNIT = rf"[{_SIGNS}]| [\pL°][\pL°/23]{{0,11}}|[\pL°]{{2,3}}"
_PARTS = rf"^(?P<sign>[-+]?)(?P<before>[{_SIGNS}]?) ?(?P<body>[-+]?[0-9.,' ]*[0-9]\.?(?:e[-+]?[0-9]+)?)? ?(?P<after>{_UNIT})?$"
_OTHER = {".": ",", ",": "."}


def _written_with(decimal: str) -> str:
    group = f"[{_OTHER[decimal]}' ]"
    whole = f"[0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+|[1-9][0-9]?({group}[0-9]{{2}})+{group}[0-9]{{3}}"
    return f"^[-+]?(({whole})([{decimal}][0-9]*)?|[{decimal}][0-9]+)(e[-+]?[0-9]+)?$"


def _matches(texts: Cells, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


def _cast(cells: Cells) -> Floats | None:
    """The numbers, if every cell is empty or holds one as a program would write it."""
    try:
        pc.cast(cells[:64], pa.float64(), safe=False)  # a failing cast is slow, so try few cells first
        return np.asarray(pc.cast(cells, pa.float64(), safe=False))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


class Written:
    """The distinct texts of a column, and under which decimal mark each is a number."""

    def __init__(self, cells: Cells, missing: Collection[str]) -> None:
        cells = cells if is_text(cells) else pa.array(map(spell, cells.to_pylist()), pa.string())
        distinct = pc.unique(cells)
        self.places = np.asarray(pc.index_in(cells, value_set=distinct))
        texts = pc.utf8_trim(pc.utf8_lower(pc.utf8_normalize(distinct.fill_null(""), "NFKC")), " \t\r\n\u200b\0")
        self.absent = np.asarray(
            pc.is_in(texts, pa.array([*NO_NUMBER, *(word.lower() for word in missing)], texts.type))
        )
        for pattern, plain in (("[−–]", "-"), ("’", "'"), ("^'", ""), (r"^\((.*)\)$", r"-\1")):
            texts = pc.replace_substring_regex(texts, pattern, plain)
        self.infinite = _matches(texts, "^[-+]?(inf|infinity|∞)$") & ~self.absent
        sign, before, body, after = (part.fill_null("") for part in pc.extract_regex(texts, _PARTS).flatten())
        nothing = pa.scalar("", texts.type)
        self.bodies = pc.utf8_trim(pc.binary_join_element_wise(sign, body, nothing), " ")
        self.fits = {mark: _matches(self.bodies, _written_with(mark)) & ~self.absent for mark in _OTHER}
        units = pc.utf8_trim(pc.binary_join_element_wise(before, after, nothing), " ")
        counts = np.bincount(self.places, minlength=len(distinct))
        self.unit = self._keep_one_unit(units, counts)
        self.words = ~(self.fits["."] | self.fits[","] | self.absent | self.infinite)
        self.counts = counts

    def _keep_one_unit(self, units: Cells, counts: np.ndarray) -> str:
        """A unit that most numbers carry is dropped. A number with any other is a word."""
        coded = pc.dictionary_encode(units)
        codes, numbers = np.asarray(coded.indices), self.fits["."] | self.fits[","]
        if not numbers.any():
            return ""
        usual = np.bincount(codes, counts * numbers).argmax()
        for fits in self.fits.values():
            fits &= codes == usual
        return str(coded.dictionary[usual].as_py())

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some cell cannot do without."""
        return {mark for mark, other in _OTHER.items() if (self.fits[mark] & ~self.fits[other]).any()}

    def values(self, decimal: str) -> Floats:
        """One value for each distinct text: NaN where it is no number under this mark."""
        plain = pc.replace_substring_regex(self.bodies, f"[{_OTHER[decimal]}' ]", "")
        plain = pc.if_else(pa.array(self.fits[decimal]), pc.replace_substring(plain, ",", "."), None)
        numbers = np.asarray(pc.cast(plain, pa.float64())) / (100 if self.unit == "%" else 1)
        return np.where(self.infinite, np.inf, numbers)


class NumberReader:
    """Reads the columns of one table, whose other columns may settle what a comma or a point means."""

    def __init__(self, table: Table, decimal: str | None, missing: Collection[str]) -> None:
        self.table, self.decimal, self.missing = table, decimal, missing
        self._plain: dict[str, Floats | None] = {}
        self._written: dict[str, Written] = {}

    def plain(self, name: str) -> Floats | None:
        if name not in self._plain:
            self._plain[name] = _cast(self.table.columns[name])
        return self._plain[name]

    def written(self, name: str) -> Written:
        if name not in self._written:
            self._written[name] = Written(self.table.columns[name], self.missing)
        return self._written[name]

    def read(self, name: str, advice: str = "") -> Floats:
        """The column's values, with NaN for missing ones."""
        values = self.plain(name)
        if values is None or self._points_may_group(name, values):
            values = self._read_written(name, advice)
        markers = [_cast(pa.array([marker])) for marker in self.missing]
        if codes := [marker[0] for marker in markers if marker is not None]:
            values = np.where(np.isin(values, codes), np.nan, values)
        if (infinite := np.abs(values) > 1e150).any():
            raise InputError(f"{self._cell(name, infinite)} is infinite or too large. Correct it, or empty the cell")
        return values

    def _points_may_group(self, name: str, values: Floats) -> bool:
        """Whether 1.234 may stand for 1234 in a column that a program could read as it is."""
        cells = self.table.columns[name]
        if not is_text(cells) or self.decimal == "." or (np.abs(values) >= 1000).any():
            return False
        grouped = r"^[-+]?[0-9]+$|^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"
        return (
            all(pc.all(pc.match_substring_regex(part, grouped)).as_py() for part in (cells[:64], cells))
            and pc.any(pc.match_substring(cells, ".")).as_py()
        )

    def _read_written(self, name: str, advice: str) -> Floats:
        written = self.written(name)
        decimal = self._decimal_mark(name, written)
        values = written.values(decimal)
        if (stray := np.isnan(values) & ~written.absent).any():
            count = written.counts[stray].sum()
            others = f" (nor are {count - 1:,} more cells)" if count > 1 else ""
            mark = "" if (stray & written.words).any() else f" with the decimal mark {decimal!r}"
            raise InputError(
                f"{self._cell(name, stray[written.places])} is not a number{mark}{others}. "
                f"Correct it, or declare it with --missing{advice}"
            )
        if written.unit:
            self.table.notes.append(f"column {name!r}: read the numbers without their unit, {written.unit!r}")
        return values[written.places]

    def _decimal_mark(self, name: str, written: Written) -> str:
        if self.decimal:
            return self.decimal
        if written.marks:
            return max(_OTHER, key=lambda mark: written.counts[written.fits[mark]].sum())
        unclear = written.fits["."] & _matches(written.bodies, "[.,]")
        if not unclear.any():
            return "."
        if len(self._marks_elsewhere) == 1:
            return next(iter(self._marks_elsewhere))
        mark = "," if (unclear & _matches(written.bodies, ",")).any() else "."
        semicolons = self.table.separator == ";"
        # Three digits after the mark in every cell are decimals. Beside cells such as 950, they may be thousands.
        always = (unclear == written.fits["."]).all()
        if (always and semicolons) or (mark == "." and not semicolons):
            return mark
        raise InputError(
            f"{self._cell(name, unclear[written.places])} could have a decimal mark or a thousands separator. "
            "Give the file's decimal mark: --decimal . or --decimal ,"
        )

    @cached_property
    def _marks_elsewhere(self) -> set[str]:
        samples = (Written(cells[:2000], self.missing) for cells in self.table.columns.values() if is_text(cells))
        return {mark for sample in samples if not sample.words.any() for mark in sample.marks}

    def _cell(self, name: str, at_fault: Bools) -> str:
        return describe_cell(self.table.columns, self.table.rows, name, at_fault)


def describe_cell(columns: Mapping[str, Cells], rows: np.ndarray, name: str, at_fault: Bools) -> str:
    """Where the first cell at fault is, and what it holds."""
    place = int(at_fault.argmax())
    return f"row {rows[place]}, column {name!r}: {spell(columns[name][place].as_py())[:60]!r}"
