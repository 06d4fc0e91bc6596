"""CSV, TSV and other text with one row a line."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from dararo_cli.arrays import Ints
from dararo_cli.data.formats.layout import TOP_ROWS, Layout, build_table, find_layout, is_remark
from dararo_cli.data.source import DataSource
from dararo_cli.data.table import Cells, Table
from dararo_cli.errors import InputError

_SEPARATORS = "\t;|, "  # in a tie the first wins, since commas also mark decimals and spaces also part words
_BATCH_CELLS = 500_000
_BLOCK_BYTES = 1 << 24

csv.field_size_limit(max(csv.field_size_limit(), _BLOCK_BYTES))


def read_delimited(content: bytes, source: DataSource, expected: Sequence[str]) -> Table:
    lines = list(islice(_lines(content), TOP_ROWS + (source.header or 0)))
    declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE) if lines else None
    separator = source.separator or (declared[1] if declared else _find_separator(lines))
    top = list(islice(_records(_lines(content), separator), TOP_ROWS + (source.header or 0)))
    if declared:
        top[0] = []
    layout = find_layout(top, source.header, expected)
    widths = Counter(len(row) for row in top[layout.skip :] if any(cell.strip() for cell in row))
    width = max(widths, key=lambda width: (widths[width], width == len(layout.header)), default=len(layout.header))
    if any(layout.header[width:]) or (layout.header and width > len(layout.header) + 1):
        width = len(layout.header)
    plain_top = separator != " " and not any(
        f'{separator} "' in line or '"' in line for line in lines[: layout.skip - 1]
    )
    padded_quotes = any(f'{separator} "' in line for line in lines)
    found = _read_regular(content, separator, layout, width) if plain_top and not padded_quotes else None
    return build_table(layout, *(found or _read_irregular(content, separator, layout, width)), separator)


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")


def _records(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_separator(lines: list[str]) -> str:
    """The separator that gives the longest run of rows of one width."""

    def longest_run(separator: str) -> int:
        rows = [row for row in _records(lines, separator) if any(row)]
        if separator == " " and 2 * sum(row[0][-1:] in ",;|" for row in rows) > len(rows):
            return 0
        return max((len(list(run)) for width, run in groupby(map(len, rows)) if width > 1), default=0)

    runs = {separator: longest_run(separator) for separator in _SEPARATORS}
    best = max(runs, key=runs.__getitem__)
    return best if runs[best] else ","


def _read_regular(content: bytes, separator: str, layout: Layout, width: int) -> tuple[list[Cells], Ints] | None:
    """pyarrow's reader, which is fast but takes only rows of one width."""
    if any("\n" in name or "\r" in name for name in layout.header):
        return None
    try:
        cells = read_fields(content, width, layout.skip, delimiter=separator, newlines_in_values=b'"' in content)
    except pa.ArrowInvalid:
        return None
    if b'"' in content and content.count(b'"') % 2:
        return None  # an open quote in the last column would swallow the rows below it
    return cells.columns, np.arange(cells.num_rows) + layout.skip + 1


def read_fields(content: Any, width: int, skip: int = 0, **dialect: Any) -> pa.Table:
    """Every field as text, with null for an empty one. A blank line is a row too, so that rows keep their numbers."""
    names = [str(place) for place in range(width)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(column_names=names, skip_rows=skip, block_size=_BLOCK_BYTES),
        pyarrow.csv.ParseOptions(ignore_empty_lines=False, **dialect),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True, check_utf8=False
        ),
    )


def _read_irregular(content: bytes, separator: str, layout: Layout, width: int) -> tuple[list[Cells], Ints]:
    """Python's reader, which takes padding and remarks, and says which row is at fault."""
    numbers: list[int] = []

    def rows() -> Iterator[list[str]]:
        number, remark = 0, None
        try:
            for number, row in enumerate(_records(_lines(content), separator, strict=content.count(b'"') % 2 == 1), 1):
                if number <= layout.skip or not any(map(str.strip, row)) or row[0].strip() == "\x1a":
                    continue
                fits = len(row) >= width and not any(map(str.strip, row[width:]))
                if not fits and is_remark(row):
                    remark = remark or (number, row)
                    continue
                if remark or not fits:
                    raise _ragged(*(remark or (number, row)), width, separator)
                numbers.append(number)
                yield row[:width]
        except csv.Error as error:
            raise InputError(f"row {number + 1} has a quotation mark that is not closed ({error})") from error
        if remark:
            layout.notes.append(f"skipped the remarks from row {remark[0]} on")

    return text_columns(rows(), width), np.array(numbers, dtype=np.int64)


def _ragged(number: int, row: list[str], width: int, separator: str) -> InputError:
    return InputError(
        f"row {number} has {len(row)} fields where the table has {width}: {separator.join(row)[:60]!r}. "
        f"A value that holds {separator!r} needs quotes. If that is not the separator, give it with --separator"
    )


def text_columns(rows: Iterator[Sequence[str]], width: int) -> list[Cells]:
    """Rows of one width as columns, with null for an empty cell. Batches keep few Python strings alive."""
    batches = []
    while batch := [cell or None for row in islice(rows, _BATCH_CELLS // max(width, 1) + 1) for cell in row]:
        batches.append(pa.array(batch, pa.string()))
    return [pa.chunked_array([batch[place::width] for batch in batches], pa.string()) for place in range(width)]
