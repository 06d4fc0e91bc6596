"""CSV, TSV and other text with one row a line."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dararo_cli.arrays import Ints
from dararo_cli.data.formats.body import build_table, is_remark, text_columns
from dararo_cli.data.formats.header import TOP_ROWS, Header, find_header
from dararo_cli.data.source import DataSource
from dararo_cli.data.table import Cells, Table, is_text
from dararo_cli.errors import InputError

_SEPARATORS = "\t;|, "  # in a tie the first wins, since commas also mark decimals and spaces also part words
_BLOCK_BYTES = 1 << 24
_TAIL_BYTES = 1 << 13
_NO_NUMBER = ["", "?", "NA", "N/A", "NaN", "nan", "null", "NULL"]
_CLEAR_DECIMAL = re.compile(r" *-?(0[.,][0-9]+|[0-9]+[.,]([0-9]{1,2}|[0-9]{4,}))([eE][-+]?[0-9]+)?")
_PLAIN_NUMBER = re.compile(r" *[-+]?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?")

csv.field_size_limit(max(csv.field_size_limit(), _BLOCK_BYTES))


def read_delimited(content: bytes, source: DataSource, expected: Sequence[str]) -> Table:
    count = TOP_ROWS + min(source.header or 0, len(content))
    lines = list(islice(text_lines(content), count))
    declared = re.fullmatch(r'"?sep=([ -~\t])"?\s*', lines[0], re.IGNORECASE)
    try:
        separator = source.separator or (declared[1] if declared else _find_separator(lines[:TOP_ROWS]))
        reader = _records(text_lines(content), separator)
        top, ends = zip(*((row, reader.line_num) for row in islice(reader, count)), strict=True)
    except csv.Error as error:
        raise InputError(f"a quotation mark is not closed, or this is not a text file ({error})") from error
    header = find_header([[], *top[1:]] if declared else list(top), source.header, expected)
    body = [row for row in top[header.skip :] if any(map(str.strip, row))]
    if not body and len(top) < count:
        raise InputError("the file has no rows of data")
    header, width = _fit_header(header, body)

    start = sum(len(line.encode()) for line in islice(text_lines(content), (0, *ends)[header.skip]))
    end = _end_of_data(content, start, separator, width, header.notes)

    if not any(re.search(f'{re.escape(separator)} +"', line) for line in lines):
        for decimal, places in (*_decimal_columns(body, width, source.decimal), (None, [])):
            if columns := _read_regular(content, start, end, width, places, separator, decimal):
                rows = np.arange(len(columns[0])) + header.skip + 1
                return build_table(header, columns, rows, separator=separator, decimal=decimal)
    strict = not any(re.search(f'" +({re.escape(separator)}|$)', line) for line in lines)
    records = _records(text_lines(content[start:end]), separator, strict)
    return build_table(header, *_read_irregular(records, header.skip, width, separator), separator=separator)


def text_lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")


def _records(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_separator(lines: list[str]) -> str:
    """The separator that gives the longest run of rows of one width."""

    def longest_run(separator: str) -> int:
        if not any(separator in line for line in lines):
            return 0
        rows = [row for row in _records(lines, separator) if any(row)]
        if separator == " " and 2 * sum(row[0][-1:] in ",;|" for row in rows) > len(rows):
            return 0
        return max((len(list(run)) for width, run in groupby(map(len, rows)) if width > 1), default=0)

    runs = {separator: longest_run(separator) for separator in _SEPARATORS}
    best = max(runs, key=runs.__getitem__)
    # One line with spaces, such as the name above a lone column, does not make a table.
    return best if runs[best] > (best == " " and len(lines) > 1) else ","


def _fit_header(header: Header, body: list[list[str]]) -> tuple[Header, int]:
    """The names lined up with the fields, and how many fields a row must have."""
    usual = max(Counter(map(len, body)).items(), key=lambda pair: pair[1], default=(len(header.names), 0))[0]
    names = list(header.names)
    if names and names[0].startswith("# "):  # numpy writes the header as a comment
        names[0] = names[0][2:]
    elif names[:1] == ["#"] and len(names) > usual:
        del names[0]
    named = max((place + 1 for place, name in enumerate(names) if name), default=0)
    if not names or named <= usual <= len(names):
        return replace(header, names=names), max(usual, 1)
    if usual > len(names) and not any(any(row[len(names) :]) for row in body):
        return replace(header, names=names), usual
    firsts = [row[0] for row in body]
    numbered = firsts == list(map(str, range(1, len(body) + 1))) or not any(map(_PLAIN_NUMBER.fullmatch, firsts))
    if usual == len(names) + 1 and numbered and len(set(firsts)) == len(firsts):
        names.insert(0, "")  # R writes no name above its row names
    return replace(header, names=names), len(names)


def _end_of_data(content: bytes, start: int, separator: str, width: int, notes: list[str]) -> int:
    """Where the blank lines and remarks at the end begin. Those as wide as the table are left to `build_table`."""
    end = len(content)
    for line in reversed(content[max(start, end - _TAIL_BYTES) :].splitlines(keepends=True)[1:]):
        if text := line.decode().strip(" \r\n\x1a"):
            row = next(_records([text], separator))
            if text.count('"') % 2 or len(row) >= width or not is_remark(row):
                break
            notes.append(f"skipped {text[:40]!r} below the table")
        end -= len(line)
    return end


def _decimal_columns(body: list[list[str]], width: int, given: str | None) -> list[tuple[str, list[int]]]:
    """The columns that clearly hold decimals, to be parsed at once. The first stays text, to tell blank rows apart."""
    found: dict[str, list[int]] = {".": [], ",": []}
    for place, cells in enumerate(zip(*(row for row in body[:40] if len(row) == width), strict=True)):
        values = set(cells).difference(_NO_NUMBER)
        plain = place and len(values) > 12 and all(map(_PLAIN_NUMBER.fullmatch, values))
        if plain and (clear := next(filter(_CLEAR_DECIMAL.fullmatch, values), None)):
            found["," if "," in clear else "."].append(place)
    return [(mark, places) for mark, places in found.items() if places and given in (None, mark)]


def _read_regular(
    content: bytes, start: int, end: int, width: int, numeric: list[int], separator: str, decimal: str | None
) -> list[Cells] | None:
    """pyarrow's reader, which is fast but needs rows of one width, each on one line."""
    columns = read_fields(memoryview(content)[start:end], width, numeric, decimal or ".", delimiter=separator)
    if columns and content.find(b'"', start) >= 0:  # an open quote would swallow the rows below it
        breaks = content.count(b"\n", start, end - 1) or content.count(b"\r", start, end - 1)
        return columns if len(columns[0]) == breaks + 1 else None
    return columns


def read_fields(
    content: memoryview, width: int, numeric: Sequence[int], decimal: str = ".", **dialect: Any
) -> list[Cells] | None:
    """Text or floats, with null for an empty field. A blank line is a row too, so that rows keep their numbers."""
    types = {str(place): pa.string() for place in range(width)} | {str(place): pa.float64() for place in numeric}
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=list(types), block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(ignore_empty_lines=False, **dialect),
            pyarrow.csv.ConvertOptions(
                column_types=types, null_values=_NO_NUMBER, decimal_point=decimal, check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    return [_empty_as_null(cells) if is_text(cells) else cells for cells in table.columns]


def _empty_as_null(cells: Cells) -> Cells:
    empty = pc.equal(cells, "")
    return pc.if_else(empty, None, cells) if pc.any(empty).as_py() else cells


def _read_irregular(records: Iterator[list[str]], skip: int, width: int, separator: str) -> tuple[list[Cells], Ints]:
    """Python's reader, which takes any padding, and says which row is at fault."""
    numbers: list[int] = []

    def rows() -> Iterator[list[str]]:
        number = skip
        try:
            for number, row in enumerate(records, skip + 1):
                if not "".join(row).strip() or (len(row) < width and row[0].startswith("# ")):
                    continue
                if len(row) < width or "".join(row[width:]).strip():
                    raise InputError(
                        f"row {number} has {len(row)} fields where the table has {width}: {separator.join(row)[:60]!r}."
                        f" Quote a value that holds {separator!r}, or if that is not the separator, give --separator"
                    )
                numbers.append(number)
                yield row[:width]
        except csv.Error as error:
            raise InputError(f"row {number + 1} has a quotation mark that is not closed ({error})") from error

    return text_columns(rows(), width), np.array(numbers, dtype=np.int64)
