"""Weka's ARFF, dense and sparse. The common Python readers each reject files that Weka accepts."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dararo_cli.data.formats.delimited import read_fields, text_columns
from dararo_cli.data.numbers import NumberReader
from dararo_cli.data.source import DataSource
from dararo_cli.data.spelling import fold, match
from dararo_cli.data.table import Cells, Table, column_names
from dararo_cli.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_VALUE = re.compile(rf"\s*({_QUOTED}|[^,\t%]*?)\s*(,|\t|%.*|$)")
_PAIR = re.compile(rf"(\d+)\s+({_QUOTED}|[^,\s}}]+)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    levels: tuple[str, ...] = ()


def read_arff(content: bytes, source: DataSource, expected: Sequence[str]) -> Table:
    lines = enumerate(io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline=""), 1)
    attributes, data_line = _read_header(lines)
    data = ((number, text) for number, line in lines if (text := line.strip()) and text[0] != "%" and text != "```")
    first = next(data, None)
    if first is None:
        raise InputError("the file has no rows of data")
    if first[1].startswith("{"):
        return _read_sparse([first, *data], attributes, source)
    columns = _read_regular(content, len(attributes), first[0] - 1)
    if columns is None:
        numbered = [first, *data]
        columns = text_columns((_row(*line, len(attributes)) for line in numbered), len(attributes))
        rows = np.array([number for number, _ in numbered])
    else:
        rows = np.arange(len(columns[0])) + first[0]
    return _table(attributes, columns, rows, source)


def _read_header(lines: Iterator[tuple[int, str]]) -> tuple[list[_Attribute], int]:
    attributes = []
    for number, line in lines:
        text = line.strip()
        if text.lower().startswith("@data") and attributes:
            names = column_names([attribute.name for attribute in attributes])
            return [replace(attribute, name=name) for attribute, name in zip(attributes, names, strict=True)], number
        if not text.lower().startswith("@attribute"):
            continue
        declared = _ATTRIBUTE.fullmatch(text)
        name, kind = (_unquote(declared[1]), declared[2]) if declared else ("", "")
        if kind.startswith("{"):
            while "}" not in kind and (more := next(lines, None)):
                kind += more[1].strip()
            attributes.append(_Attribute(name, "nominal", tuple(_values(kind[1 : kind.rfind("}")]))))
        elif known := re.match(r"numeric|real|integer|string|date", kind.lower()):
            attributes.append(_Attribute(name, known[0] if known[0] in ("string", "date") else "numeric"))
        else:
            raise InputError(f"line {number}: {text[:60]!r} is no numeric, nominal, string or date attribute")
    raise InputError("this is no ARFF file: it needs @attribute lines, and then @data")


def _unquote(text: str) -> str:
    if len(text) < 2 or text[0] not in "'\"" or text[-1] != text[0]:
        return text
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])


def _values(line: str) -> list[str]:
    if not re.search("['\"%\t]", line):
        return [value.strip() for value in line.split(",")]
    values = []
    for found in _VALUE.finditer(line):
        values.append(_unquote(found[1]))
        if found[2] not in (",", "\t"):
            break
    return values


def _row(number: int, line: str, width: int) -> list[str]:
    values = _values(line)
    if len(values) == 1:
        values = [_unquote(value) for value in re.findall(rf"{_QUOTED}|\S+", line)]
    if len(values) < width or any(values[width:]):
        raise InputError(f"line {number} has {len(values)} values for {width} attributes: {line[:60]!r}")
    return values[:width]


def _read_regular(content: bytes, width: int, skip: int) -> list[Cells] | None:
    """pyarrow's reader, for data that is plain CSV with single quotes."""
    start = re.search(rb"(?im)(^|\r)\s*@data", content)
    assert start
    end = len(content.rstrip())
    while (last := content.rfind(b"\n", 0, end)) > 0 and content[last:end].strip()[:1] in (b"%", b""):
        end = last
    if any(
        content.find(mark, start.end(), end) >= 0 for mark in (b"%", b'"', b" '", b"\t", b"\n\n", b"\n\r\n", b"\r\r")
    ):
        return None
    try:
        return read_fields(memoryview(content)[:end], width, skip, quote_char="'", escape_char="\\").columns
    except pa.ArrowInvalid:
        return None


def _table(attributes: list[_Attribute], columns: list[Cells], rows: np.ndarray, source: DataSource) -> Table:
    nominal = frozenset(attribute.name for attribute in attributes if attribute.kind == "nominal")
    unknown = pa.scalar(None, pa.string())
    cells = {
        attribute.name: pc.if_else(pc.equal(column, "?"), unknown, column)
        for attribute, column in zip(attributes, columns, strict=True)
    }
    table = Table(cells, rows, nominal=nominal)
    numbers = NumberReader(table, source.decimal or ".", source.missing)
    for attribute in attributes:
        if attribute.kind == "numeric":
            cells[attribute.name] = pa.array(numbers.read(attribute.name), from_pandas=True)
        elif attribute.kind == "nominal":
            cells[attribute.name] = _declared(attribute, cells[attribute.name], rows, source)
    return replace(table, ids=frozenset(attribute.name for attribute in attributes if attribute.kind == "date"))


def _declared(attribute: _Attribute, cells: Cells, rows: np.ndarray, source: DataSource) -> Cells:
    """The cells in their declared spelling."""
    found = pc.unique(cells).drop_null()
    levels = [*attribute.levels, *source.missing, "?", ""]
    places = match(found.to_pylist(), levels)
    if -1 in places:
        value = found[places.index(-1)]
        raise InputError(
            f"line {rows[pc.index(cells, value).as_py()]}, column {attribute.name!r}: {value.as_py()!r} is not among "
            "the values that its @attribute line declares"
        )
    return pa.array([levels[place] for place in places], pa.string()).take(pc.index_in(cells, value_set=found))


def _read_sparse(lines: list[tuple[int, str]], attributes: list[_Attribute], source: DataSource) -> Table:
    """Numeric and 0/1 attributes stay a sparse matrix. An entry that is left out is 0, or the first declared value."""
    from scipy import sparse

    rows = np.array([number for number, _ in lines])
    for number, line in lines:
        if line[0] != "{" or (line.split("%")[0].rstrip()[-1] != "}" and line[-1] != "}"):
            raise InputError(f"line {number} is not a sparse row such as {{0 1.5, 3 yes}}: {line[:60]!r}")
    pairs = [_PAIR.findall(line) for _, line in lines]
    owners = np.repeat(np.arange(len(lines)), [len(row) for row in pairs])
    places = np.array([int(place) for row in pairs for place, _ in row], dtype=np.int64)
    texts = pa.array([_unquote(text) for row in pairs for _, text in row], pa.string())
    if (beyond := places >= len(attributes)).any():
        raise InputError(
            f"line {rows[owners[beyond.argmax()]]} names an attribute beyond the {len(attributes)} declared"
        )

    names = [attribute.name for attribute in attributes]
    apart = np.array([a.kind != "numeric" and [fold(level) for level in a.levels] != ["0", "1"] for a in attributes])
    wanted = [source.target or names[-1], *source.aside, *source.nominal]
    apart[[place for place in match(wanted, names) if place >= 0]] = True
    columns = []
    for place in np.flatnonzero(apart):
        picks = np.full(len(lines), len(texts))
        picks[owners[places == place]] = np.flatnonzero(places == place)
        columns.append(pa.chunked_array([texts, [(*attributes[place].levels, "0")[0]]], pa.string()).take(picks))
    table = _table([attributes[place] for place in np.flatnonzero(apart)], columns, rows, source)

    inside = ~apart[places]
    entries = Table({"a sparse entry": texts.filter(inside)}, rows[owners[inside]])
    values = NumberReader(entries, ".", source.missing).read("a sparse entry")
    matrix = sparse.csr_array((values, (owners[inside], places[inside])), (len(lines), len(names)))[:, ~apart]
    inner = tuple(name for name, outside in zip(names, apart, strict=True) if not outside)
    return replace(table, matrix=matrix, matrix_names=inner, target=names[-1])
