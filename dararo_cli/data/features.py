"""Gathering a table's feature columns, as it has them or as a model needs them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from dararo_cli.arrays import Matrix
from dararo_cli.data.columns import ColumnReader
from dararo_cli.data.dataset import Kind
from dararo_cli.data.spelling import listed, match
from dararo_cli.data.table import Table
from dararo_cli.errors import InputError

_TO_NOMINAL = ". If the column holds categories, say so with --nominal"


def gather_features(reader: ColumnReader, kinds: dict[str, Kind]) -> tuple[Matrix, dict[str, Kind]]:
    """The columns in `kinds`, after those of the table's matrix that are not left out."""
    table = reader.table
    columns = {name: reader.read(name, kind, _TO_NOMINAL) for name, kind in kinds.items()}
    if gaps := [name for name, kind in kinds.items() if kind == "numeric" and np.isnan(columns[name]).any()]:
        table.notes.append(f"missing numbers are filled with the training mean in {listed(gaps, 5)}")
    if table.matrix is None:
        return pd.DataFrame(columns, copy=False), kinds
    places = [place for place, name in enumerate(table.matrix_names) if name not in reader.left_out]
    inner: dict[str, Kind] = {table.matrix_names[place]: "numeric" for place in places}
    return _joined(_matrix(table, places), list(inner), columns), inner | kinds


def matched_features(
    reader: ColumnReader, kinds: Mapping[str, Kind], shares: Mapping[str, list[str]], spare: list[str] | None
) -> tuple[Matrix, dict[str, Kind], list[str]]:
    """The columns in `kinds`, under those names, in that order.

    shares: the numeric columns that may stand in for each nominal one.
    spare: if given, the table's other usable columns are returned too, apart from these.
    """
    table = reader.table
    known = [*table.matrix_names, *table.columns]
    wanted: dict[str, Kind] = {}
    for (name, kind), place in zip(kinds.items(), match(kinds, known), strict=True):
        as_shares = place < 0 and name in shares and -1 not in match(shares[name], known)
        wanted.update(dict.fromkeys(shares[name], "numeric") if as_shares else {name: kind})
    places = dict(zip(wanted, match(wanted, known), strict=True))
    used = {*places.values(), *match(spare or [], known)}
    others = [name for place, name in enumerate(known) if place not in used]
    unused = [] if spare is None or table.open_ended else _usable(reader, others)
    absent = [name for name, place in places.items() if place < 0]
    if table.open_ended:
        absent = [name for name in absent if not name.removeprefix("column").isdecimal()]
    if absent:
        adds = (
            f", and adds {listed(unused)}" if unused else f". Its other columns are {listed(others)}" if others else ""
        )
        raise InputError(f"its columns differ from the training columns. It lacks {listed(absent)}{adds}")
    width = len(table.matrix_names)
    inner = [name for name, place in places.items() if place < width]
    if len(inner) < width and isinstance(table.matrix, np.ndarray) and spare is None and source_is_unnamed(table):
        raise InputError(f"its rows have {width:,} values, and the model's have {len(inner):,}")
    columns = {name: reader.read(known[place], wanted[name]) for name, place in places.items() if place >= width}
    if table.matrix is None:
        return pd.DataFrame(columns, copy=False), wanted, unused
    if nominal := [name for name in inner if wanted[name] != "numeric"]:
        raise InputError(f"the model takes {listed(nominal)} as categories, but here they are part of a matrix")
    features = _joined(_matrix(table, [places[name] for name in inner]), inner, columns)
    return (features[list(wanted)] if columns else features), wanted, unused


def source_is_unnamed(table: Table) -> bool:
    return table.matrix_names[:1] == ("column1",)


def _usable(reader: ColumnReader, names: list[str]) -> list[str]:
    outer = reader.infer([name for name in names if name in reader.table.columns], {})
    return [name for name in names if name in outer or name not in reader.table.columns]


def _matrix(table: Table, places: list[int]) -> Matrix:
    """Some columns of the table's matrix, as floats. The place -1 is a column of zeros."""
    matrix = table.matrix
    assert matrix is not None
    if -1 in places:
        matrix = matrix.copy()
        matrix.resize(matrix.shape[0], matrix.shape[1] + 1)
    if places != list(range(matrix.shape[1])):
        matrix = matrix[:, places]
    if table.images:
        return np.divide(matrix, 255, dtype=np.float32)
    matrix = matrix.astype(float, copy=False)
    if np.isinf(matrix.data if hasattr(matrix, "tocsr") else matrix).any():
        row, column = (axis[0] for axis in (abs(matrix) == np.inf).nonzero())
        raise InputError(f"row {table.rows[row]}, column {table.matrix_names[places[column]]!r} is infinite")
    return matrix


def _joined(matrix: Matrix, names: list[str], columns: dict[str, Any]) -> Matrix:
    """The matrix alone, or with other columns a frame, which is dense."""
    if not columns:
        return matrix
    dense = matrix.toarray() if hasattr(matrix, "tocsr") else matrix
    return pd.concat([pd.DataFrame(dense, columns=names), pd.DataFrame(columns)], axis=1)
