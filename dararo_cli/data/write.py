"""The one CSV writer. Users' text stays text when a spreadsheet opens the file."""

import io
import sys
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dararo_cli.atomic import replacing
from dararo_cli.data.table import Cells, cells_of
from dararo_cli.errors import InputError

_FORMULA = r"^\s*[=+\-@].|^[\t\r]"
_NUMBER = r"^[-+]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_BATCH_CELLS = 1 << 20


def write_csv(frame: pd.DataFrame, path: Path | None) -> None:
    """Write UTF-8 to a file, whole or not at all, or to standard output for None."""
    if path is None:
        sys.stdout.flush()
        if not hasattr(sys.stdout, "buffer"):  # a notebook
            sys.stdout.write(csv_text(frame))
            return
        _write(frame, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write")
    with (
        replacing(path) as scratch,
        pa.output_stream(scratch.open("wb"), "gzip" if path.suffix == ".gz" else None) as file,
    ):
        _write(frame, file)


def csv_text(frame: pd.DataFrame) -> str:
    buffer = io.BytesIO()
    _write(frame, buffer)
    return buffer.getvalue().decode()


def _write(frame: pd.DataFrame, file: IO[bytes]) -> None:
    # pyarrow's own writer quotes every text or none, so the fields are joined here.
    file.write((",".join(_fields(pa.array(map(str, frame.columns), pa.string())).to_pylist()) + "\n").encode())
    columns = [_cells(column) for _, column in frame.items()]
    step = max(_BATCH_CELLS // max(len(columns), 1), 1024)
    for start in range(0, len(frame), step):
        lines = pc.binary_join_element_wise(*(_fields(cells[start : start + step]) for cells in columns), ",")
        file.write(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer())
        file.write(b"\n")


def _cells(column: pd.Series) -> Cells:
    cells = cells_of(column)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _fields(cells: Cells) -> Cells:
    texts = cells.cast(pa.string()).fill_null("")
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        return texts
    coded = texts.dictionary_encode()
    texts = coded.dictionary
    runs = pc.and_not(pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _NUMBER))
    texts = pc.if_else(runs, pc.binary_join_element_wise("'", texts, ""), texts)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, '[",;\t\r\n]'), quoted, texts).take(coded.indices)
