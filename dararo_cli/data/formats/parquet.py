"""Parquet, whose columns carry their own types."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.parquet

from dararo_cli.data.source import DataSource
from dararo_cli.data.table import Table, column_names
from dararo_cli.errors import InputError

DECLARED = b"dararo.target", b"dararo.ids"  # metadata keys under which a cached download keeps its columns' roles


def read_parquet(content: bytes, source: DataSource, expected: Sequence[str]) -> Table:
    try:
        cells = pyarrow.parquet.ParquetFile(pa.BufferReader(content)).read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"this is not a whole Parquet file ({error})") from error
    names = column_names(cells.column_names)
    index = [name for name in (cells.schema.pandas_metadata or {}).get("index_columns", []) if isinstance(name, str)]
    target, ids = ((cells.schema.metadata or {}).get(key, b"").decode() for key in DECLARED)
    nominal = [name for name, kind in zip(names, cells.schema.types, strict=True) if pa.types.is_dictionary(kind)]
    plain = [column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column for column in cells]
    return Table.of(
        pa.table(plain, names),
        target=target or None,
        nominal=frozenset(nominal),
        ids=frozenset([*index, *ids.splitlines()]),
    )
