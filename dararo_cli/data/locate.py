"""From a location to its table: a file, a bundled data set, the local mirror, or a download."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dararo_cli.data.artificial import artificial_table
from dararo_cli.data.catalogue import CATALOGUE, UCI_IDS, Entry
from dararo_cli.data.files import read_file
from dararo_cli.data.source import DataSource
from dararo_cli.data.table import Table

_SCHOOL_SERIES = 4  # NIST's hsf_4 was written by high-school students


def with_defaults(source: DataSource, multiclass: bool) -> DataSource:
    """The source with its catalogue entry's settings, wherever the user gave none."""
    if source.entry is None:
        return source
    entry = CATALOGUE[source.entry]
    if (listed_classes := source.location.partition(":")[2]) and not source.classes:
        source = replace(source, classes=tuple(listed_classes.split(",")))
    options = dict(entry.options)
    if source.target not in (None, options.get("target")) or source.classes:
        options.pop("positive", None)
    if not (multiclass or source.positive or source.classes):
        options |= entry.two_classes
    return replace(source, **{key: value for key, value in options.items() if not getattr(source, key)})


def local_files(source: DataSource) -> list[Path]:
    """The files that hold the data, after a download if they are not here yet. Bundled data has none."""
    source.check()
    if source.path:
        return [source.path]
    entry = _entry(source)
    if mirrored := _mirrored(entry):
        return mirrored
    address = "{}:{}".format(*source.remote) if source.remote else entry.remote
    if address is None:
        return []
    from dararo_cli.data.remote.cache import cached_copy

    return [cached_copy(address)]


def open_table(source: DataSource, expected: Sequence[str] = ()) -> Table:
    if source.entry == "artificial":
        return artificial_table(source)
    files = local_files(source)
    if source.path:
        return read_file(files[0], source, expected)
    entry = _entry(source)
    if not files:
        return _bundled(str(source.entry))
    if files[0].suffix == ".npz":
        return _mirrored_images(files)
    table = read_file(files[0], DataSource(source.location))
    table = replace(table, target=table.target or entry.options.get("target"))
    if source.entry and entry.images:
        return _downloaded_images(table, entry)
    if source.entry == "imdb":
        is_test = np.asarray(pc.equal(table.columns.pop("split"), "test"))
        return replace(table, is_test=is_test)
    return table


def _entry(source: DataSource) -> Entry:
    """The catalogue entry of a name. An id finds the table that it stands for, to use its mirrored file."""
    if source.entry:
        return CATALOGUE[source.entry]
    assert source.remote
    service, number = source.remote
    if service == "uci":
        return CATALOGUE[UCI_IDS[number]] if number in UCI_IDS else Entry()
    same = (entry for entry in CATALOGUE.values() if entry.remote == f"openml:{number}" and not entry.images)
    return next(same, Entry())


def _mirrored(entry: Entry) -> list[Path]:
    mirror = os.environ.get("DARARO_DATA_DIR")
    files = [Path(mirror).expanduser() / name for name in entry.files] if mirror else []
    return files if all(file.is_file() for file in files) else []


def _bundled(name: str) -> Table:
    from sklearn import datasets

    bunch = datasets.load_breast_cancer() if name == "wdbc" else datasets.load_digits()
    columns = dict(zip(map(str, bunch.feature_names), bunch.data.T, strict=True))
    target = "diagnosis" if name == "wdbc" else "digit"
    return Table.of(pa.table({**columns, target: bunch.target_names[bunch.target]}), target=target)


def _mirrored_images(files: list[Path]) -> Table:
    from dararo_cli.data.formats.npz import read_arrays, table_of_arrays

    table = table_of_arrays({name: array for file in files for name, array in read_arrays(file.read_bytes()).items()})
    columns = {"label" if name == table.target else name: cells for name, cells in table.columns.items()}
    if "hsf" in columns:
        columns["writers"] = pc.if_else(pc.equal(columns["hsf"], _SCHOOL_SERIES), "school", "census")
    return replace(table, columns=columns, target="label", images=True)


def _downloaded_images(table: Table, entry: Entry) -> Table:
    """OpenML keeps a column for each pixel, and the test rows last."""
    labels = table.columns.pop(table.target or next(reversed(table.columns)))
    pixels = np.array([np.asarray(cells).astype(np.uint8) for cells in table.columns.values()])
    count = pixels.shape[1]
    if entry.pixel_order:
        shape, axes = entry.pixel_order
        pixels = pixels.reshape(*shape, count).transpose(*axes, len(shape)).reshape(-1, count)
    is_test = np.arange(count) >= count - entry.test_rows if 0 < entry.test_rows < count else None
    return Table.of_matrix(np.ascontiguousarray(pixels.T), {"label": labels}, is_test=is_test, images=True)
