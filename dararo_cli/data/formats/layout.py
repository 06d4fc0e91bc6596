"""Finding the table among the rows of a sheet or text file: titles, header, units, blanks and totals."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dararo_cli.arrays import Ints
from dararo_cli.data.numbers import NO_NUMBER
from dararo_cli.data.spelling import fold
from dararo_cli.data.table import Cells, Table, column_names
from dararo_cli.errors import InputError

TOP_ROWS = 120

_NUMBER = re.compile(r"[-+−(]?[$€£¥₹]?\s?[-−]?[.,]?\d[\d.,'’\s]*(e[-+]?\d+)?\s?[$€£¥₹%]?\)?|[-+]?inf", re.IGNORECASE)
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totale?|totaal|average|mean)( \(.*\))?:?", re.IGNORECASE)
_RULE = re.compile(r":?[-=]{3,}:?")
_EVIDENCE_COLUMNS = 200


@dataclass(frozen=True)
class Layout:
    """The column names, and how many rows lie above the data."""

    header: list[str]
    skip: int
    notes: list[str] = field(default_factory=list)


def find_layout(top: list[list[str]], header: int | None, expected: Sequence[str] = ()) -> Layout:
    """Read the first rows. `expected` are the names that a model knows, which settle any doubt."""
    top = [[cell.strip() for cell in row] for row in top]
    filled = [place for place, row in enumerate(top) if any(row)]
    if not filled:
        raise InputError("the file has no rows")
    if header is not None:
        if header > len(top) or (header and not any(top[header - 1])):
            raise InputError(f"row {header} is empty, so it cannot be the header")
        return Layout(top[header - 1] if header else [], header)
    rows = _Rows(top, filled)
    place = rows.naming(expected)
    if place is None:
        place = rows.first_full()
        if not rows.is_header(place):
            start = next(row for row in filled if row == place or rows.is_data(row))
            note = "no row of names was found, so the columns are column1, column2, ... (else give it with --header)"
            return Layout([], start, [note, *_skipped(top, filled, start)])
    notes = _skipped(top, filled, place)
    below = next((row for row in filled if row > place), None)
    if below is not None and rows.is_units(below):
        return Layout(top[place], below + 1, [*notes, f"skipped row {below + 1}, which holds units and no data"])
    return Layout(top[place], place + 1, notes)


def _skipped(top: list[list[str]], filled: list[int], start: int) -> list[str]:
    if filled[0] == start:
        return []
    return [f"the table starts at row {start + 1}: skipped {' '.join(filter(None, top[filled[0]]))[:40]!r} above it"]


class _Rows:
    """Evidence on the first rows. A column is numeric if the later of them mostly hold numbers there."""

    def __init__(self, top: list[list[str]], filled: list[int]) -> None:
        width = max(map(len, top))
        # The two ends of a very wide table say enough, and the label is at one of them.
        half = _EVIDENCE_COLUMNS // 2
        places = [place for place in range(width) if place < half or place >= width - half]
        self.rows = {row: [top[row][place] if place < len(top[row]) else "" for place in places] for row in filled}
        self.lengths = {row: len(top[row]) for row in filled}
        later = [self.rows[row] for row in filled[len(filled) // 2 :]]
        self.length = Counter(self.lengths[row] for row in filled[len(filled) // 2 :]).most_common(1)[0][0]
        self.columns = [Counter(cell for cell in cells if _has_value(cell)) for cells in zip(*later, strict=True)]
        self.used = [place for place, cells in enumerate(self.columns) if cells]
        self.numeric = [
            place for place in self.used if 2 * _count_numbers(self.columns[place]) > self.columns[place].total()
        ]
        self.worded = [place for place in self.used if place not in self.numeric]

    def naming(self, expected: Sequence[str]) -> int | None:
        """The row that holds the most of the expected names."""
        names = {fold(name) for name in expected}
        if not names:
            return None
        held = {row: len(names.intersection(map(fold, cells))) for row, cells in list(self.rows.items())[:30]}
        best = max(held, key=held.__getitem__)
        enough = 2 * held[best] > min(len(names), _EVIDENCE_COLUMNS)
        return best if enough and (best == min(self.rows) or self.is_header(best)) else None

    def first_full(self) -> int:
        """The fullest row down to the first that holds data. Titles and group names are sparser."""
        fullness = {}
        for row, cells in self.rows.items():
            if self.is_data(row):
                if not fullness or 2 * max(fullness.values()) <= len(self.used) or self._counts_up(row):
                    return row
                fullest = max(fullness, key=fullness.__getitem__)
                return row if self.is_header(row) and len(set(cells) - {""}) > fullness[fullest] else fullest
            fullness[row] = (
                len({cells[place] for place in self.used} - {""}) if self.lengths[row] >= self.length - 1 else 0
            )
        return max(fullness, key=fullness.__getitem__)

    def is_data(self, row: int) -> bool:
        cells = self.rows[row]
        if self.lengths[row] < self.length or 2 * sum(bool(cells[place]) for place in self.used) <= len(self.used):
            return False
        if self.numeric:
            return self._numbers(row) > self._words(row) or not (self._words(row) or self._is_new(row))
        return not self._is_new(row)

    def is_header(self, row: int) -> bool:
        names = [cell for cell in self.rows[row] if cell]
        if not self.is_data(row) or self._counts_up(row):
            return True
        # Names such as years look like data, but the other columns' names give them away.
        distinct = len(set(names)) == len(names) and len(self.rows) > 1
        repeating = [place for place in self.worded if 2 * len(self.columns[place]) <= self.columns[place].total()]
        if repeating:
            return distinct and len(repeating) < len(self.used) and self._is_new(row) and self._all_whole(row)
        return distinct and self._words(row) > 0

    def is_units(self, row: int) -> bool:
        cells = [cell for cell in self.rows[row] if cell]
        if all(_RULE.fullmatch(cell) for cell in cells):
            return True
        recurs = any(self.rows[row][place] in self.columns[place] for place in self.worded)
        enough = self._words(row) >= min(2, len(self.numeric)) > 0
        return enough and not self._numbers(row) and not recurs and len(self.rows) > 3

    def _numbers(self, row: int) -> int:
        return sum(bool(_NUMBER.fullmatch(self.rows[row][place])) for place in self.numeric)

    def _words(self, row: int) -> int:
        return sum(_has_value(self.rows[row][place]) for place in self.numeric) - self._numbers(row)

    def _is_new(self, row: int) -> bool:
        """Whether the row has words, and none of them comes again in its column."""
        words = [place for place in self.worded if _has_value(self.rows[row][place])]
        others = [cells for other, cells in self.rows.items() if other != row]
        again = sum(
            any(cells[place] == self.rows[row][place] for cells in others[:40])
            or (self.columns[place][self.rows[row][place]] > 1)
            for place in words
        )
        return bool(words) and 4 * again < len(words) + 1 and again < len(words)

    def _all_whole(self, row: int) -> bool:
        """Whether the row's numbers are whole and rising, as years or wavelengths are."""
        cells = [self.rows[row][place] for place in self.numeric if _NUMBER.fullmatch(self.rows[row][place])]
        return self._words(row) > 0 or (all(map(str.isdecimal, cells)) and cells == sorted(cells, key=int))

    def _counts_up(self, row: int) -> bool:
        """Whether the row is 0, 1, 2, ..., as pandas names the columns of an array."""
        numbers = [cell for cell in self.rows[row][: _EVIDENCE_COLUMNS // 2] if _NUMBER.fullmatch(cell)]
        return row == min(self.rows) and len(numbers) > 2 and numbers == [str(n) for n in range(len(numbers))]


def _has_value(cell: str) -> bool:
    return cell.lower() not in NO_NUMBER


def _count_numbers(cells: Counter[str]) -> int:
    return sum(count for cell, count in cells.items() if _NUMBER.fullmatch(cell))


def is_remark(cells: Sequence[str]) -> bool:
    """Whether a row below the data is a total, a footnote or a code fence."""
    texts = [cell.strip() for cell in cells if cell and cell.strip()]
    words = [text for text in texts if not _NUMBER.fullmatch(text)]
    if len(words) != 1 or words[0] != texts[0]:
        return False
    return bool(_TOTAL.fullmatch(words[0])) or (len(texts) == 1 and (" " in words[0] or words[0] == "```"))


def build_table(layout: Layout, columns: list[Cells], rows: Ints, separator: str | None = None) -> Table:
    """Name the text columns, and drop blank rows and columns, repeated headers and remarks at the end."""
    header = layout.header
    if header and len(header) == len(columns) - 1 and columns[-1].null_count < len(rows):
        header = ["row", *header]  # R writes no name above its row names
    header = header + [""] * (len(columns) - len(header))
    used = [(name, cells) for name, cells in zip(header, columns, strict=False) if name or not _all(_blank, cells)]
    if not used or not len(rows):
        raise InputError("the file has no rows of data")
    names = column_names([name for name, _ in used])
    table = Table(dict(zip(names, (cells for _, cells in used), strict=True)), rows, separator=separator)
    table.notes.extend(layout.notes)
    keep = np.ones(len(rows), dtype=bool)
    keep[_rows_where(used, lambda name, cells: _blank(cells))] = False
    if layout.header:
        keep[_rows_where(used, lambda name, cells: pc.equal(cells.fill_null(""), name))] = False
    for place in np.flatnonzero(keep)[:-12:-1] if len(used) > 2 else ():
        if not is_remark([cells[place].as_py() for _, cells in used]) or _is_usual(used, place):
            break
        keep[place] = False
        table.notes.append(f"skipped row {rows[place]}, which is a total or a remark")
    if not keep.any():
        raise InputError("the file has no rows of data")
    return table.where(keep)


def _is_usual(columns: list[tuple[str, Cells]], place: int) -> bool:
    """Whether the row's first word is a category of its column, as "average" may be."""
    cells = next(cells for _, cells in columns if (cells[place].as_py() or "").strip())
    return bool(pc.sum(pc.equal(cells, cells[place])).as_py() > 1)


def _blank(cells: Cells) -> Cells:
    return pc.utf8_is_space(cells).fill_null(True)


def _all(test: object, cells: Cells) -> bool:
    return bool(pc.all(_blank(cells), min_count=0).as_py())


def _rows_where(columns: list[tuple[str, Cells]], test) -> Ints:  # type: ignore[no-untyped-def]
    """The rows in which every cell passes a test. Few pass in the first column, so the others cost little."""
    places = np.flatnonzero(np.asarray(test(*columns[0])))
    for name, cells in columns[1:]:
        if not places.size:
            break
        places = places[np.asarray(test(name, cells.take(pa.array(places))))]
    return places
