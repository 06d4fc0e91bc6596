"""Loading rows: to train on, to add to training rows, or to give to a saved model."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from dararo_cli.arrays import Ints
from dararo_cli.data.catalogue import CATALOGUE, Entry
from dararo_cli.data.columns import ColumnReader
from dararo_cli.data.dataset import Dataset, Kind
from dararo_cli.data.encoding import Encoding
from dararo_cli.data.features import matched_features, own_features
from dararo_cli.data.locate import local_files, open_table, with_defaults
from dararo_cli.data.source import DataSource
from dararo_cli.data.spelling import find_all, listed, match
from dararo_cli.data.table import Cells, Table
from dararo_cli.data.target import LEFT_OUT, UNKNOWN, Target
from dararo_cli.errors import InputError

_TARGET_NAME = re.compile(r"(?i)(.*_)?(class|label|target|outcome|diagnosis)|y")


def fetch(source: DataSource | str | Path, refresh: bool = False) -> list[Path]:
    """Make the data available offline, and return its files."""
    source = DataSource.of(source)
    with _reading(source):
        return local_files(source, refresh)


def load(source: DataSource | str | Path, multiclass: bool = False) -> Dataset:
    """Read labelled rows, and work out their target, classes and column types."""
    data = _load(with_defaults(DataSource.of(source), multiclass), multiclass)
    pa.default_memory_pool().release_unused()  # or the parsed cells stay resident through the whole fit
    return data


def _load(source: DataSource, multiclass: bool) -> Dataset:
    with _reading(source):
        table = _open(source)
        if len(table.columns) == 1 and table.matrix is None:
            raise InputError(
                f"the file has only one column, {next(iter(table.columns))[:60]!r}. If it should have more, give "
                "--separator, or remove any quotes around whole lines"
            )
        name = _target_column(table, source)
        found = ColumnReader(table, source).read(name, "nominal")
        target = Target.learn(name, found, source.positive, source.classes, multiclass)
        table, labels = _labelled(table, name, found, target)

        aside = _aside(table, source, name)
        reader = ColumnReader(table, source, dict.fromkeys(table.find(source.ignore), "it is ignored, as asked"))
        taken = {name, *aside, *reader.left_out}
        names = [column for column in table.columns if column not in taken]
        features, kinds = own_features(reader, names, _chosen_kinds(table, source, names))
        if not kinds:
            reasons = "; ".join(f"{column!r}: {why}" for column, why in list(reader.left_out.items())[:5])
            raise InputError(
                f"no column is left beside the target {name!r}. {reasons}. --numeric or --nominal keeps one"
            )
    scale = "none" if table.images or source.entry == "artificial" else "standard"
    data = Dataset(source, features, kinds, labels, target, table.rows, aside, table.is_test)
    return replace(data, scale=scale, left_out=reader.left_out, notes=tuple(table.notes))


def load_for_model(
    source: DataSource | str | Path | pd.DataFrame, encoding: Encoding, target: Target | None = None
) -> Dataset:
    """Read the columns that a model uses, by name. Without a target, every row is kept and has the label -1."""
    shares = {name: encoding.names_of(name) for name in encoding.levels}
    data = _load_matched(source, encoding, encoding.kinds, target, shares)
    notes = list(data.notes)
    for name in [name for name in encoding.levels if name in data.kinds]:
        found = data.features[name].cat.categories
        if len(unseen := found[np.less(encoding.places(name, found), 0)]):
            notes.append(f"column {name!r}: training never saw {listed(unseen, 5)}, which counts as the average row")
    return replace(data, scale=encoding.scale, notes=tuple(notes))


def load_auxiliary(source: DataSource | str | Path, like: Dataset) -> Dataset:
    """Read rows that must have the columns and classes of `like`."""
    spare = [*like.left_out, *like.aside]
    data = _load_matched(source, like.source, like.kinds, like.target, {}, spare)
    return replace(data, scale=like.scale)


def _load_matched(
    given: DataSource | str | Path | pd.DataFrame,
    training: DataSource | Encoding,
    kinds: Mapping[str, Kind],
    target: Target | None,
    shares: Mapping[str, list[str]],
    spare: Collection[str] | None = None,
) -> Dataset:
    """`training` has the choices that the training file was read with. See `matched_features` for the others."""
    source = DataSource("the data frame") if isinstance(given, pd.DataFrame) else DataSource.of(given)
    source = with_defaults(replace(source, missing=(*training.missing, *source.missing)), multiclass=True)
    with nullcontext() if isinstance(given, pd.DataFrame) else _reading(source):
        hinted = replace(source, target=source.target or (target.name if target else None))
        table = Table.of_frame(given) if isinstance(given, pd.DataFrame) else _open(hinted, list(kinds))
        labels, name = np.full(len(table.rows), LEFT_OUT), None
        if target or source.classes:
            name = _label_column(table, source, target)
            found = ColumnReader(table, source).read(name, "nominal", as_written=True)
            if source.classes:
                chosen = np.asarray(found.isin(find_all("class", source.classes, list(found.categories))))
                table, found, labels = table.where(chosen), found[chosen], labels[chosen]
            if target:
                table, labels = _labelled(table, name, found, target)
        aside = _aside(table, source, name)
        if spare is not None:
            spare = [*spare, *aside, *table.find(source.ignore), str(name)]
        reader = ColumnReader(table, source, usual_decimal=training.decimal)
        features, kinds = matched_features(reader, kinds, shares, spare)
    data = Dataset(source, features, kinds, labels, target or Target("", ()), table.rows, aside, table.is_test)
    return replace(data, notes=tuple(table.notes))


@contextmanager
def _reading(source: DataSource) -> Iterator[None]:
    """Check that the data exists, and start each later message with its name."""
    source.check()
    try:
        yield
    except InputError as error:
        raise InputError(f"{source.location}: {error}") from error


def _entry(source: DataSource) -> Entry:
    return CATALOGUE.get(source.entry or "", Entry())


def _open(source: DataSource, expected: list[str] | None = None) -> Table:
    table = open_table(source, expected or ())
    if not len(table.rows):
        raise InputError("the file has no rows of data")
    if _entry(source).complete:
        table = table.where(np.all([np.asarray(cells.is_valid()) for cells in table.columns.values()], axis=0))
    return table


def _target_column(table: Table, source: DataSource) -> str:
    if wanted := source.target or table.target:
        name = table.find([wanted])[0]
        if name not in table.columns:
            raise InputError(f"{name!r} is part of the matrix of features, and cannot be the target")
        return name
    spoken_for = {*table.find(source.ignore), *table.find(source.aside), *table.unfit}
    names = [name for name in table.columns if name not in spoken_for]
    if not names:
        raise InputError("the file has no column of labels")
    if not _TARGET_NAME.fullmatch(names[-1]) and (likely := list(filter(_TARGET_NAME.fullmatch, names))):
        table.notes.append(f"the target is the last column, {names[-1]!r}. If {likely[0]!r} is meant, give --target")
    return names[-1]


def _label_column(table: Table, source: DataSource, target: Target | None) -> str:
    names = list(table.columns)
    if target and not source.target:
        if (place := match([target.name], names)[0]) >= 0:
            return names[place]
        if not table.target:
            raise InputError(f"the labels are needed, but there is no column {target.name!r}. Give their --target")
    return _target_column(table, source)


def _labelled(table: Table, name: str, found: pd.Categorical, target: Target) -> tuple[Table, Ints]:
    """The rows that have one of the target's classes, and those classes."""
    labels = target.codes(found)
    if (labels == UNKNOWN).any():
        cell = table.describe(name, labels == UNKNOWN)
        raise InputError(f"{cell} is not one of the training labels, {listed(target.classes)}")
    if (labels == LEFT_OUT).all():
        raise InputError(f"no row has one of the labels {listed(target.classes)} in column {name!r}")
    if (blank := found.codes < 0).any():
        table.notes.append(f"left out the rows that have no label: {listed(table.rows[blank].tolist(), 5)}")
    return table.where(labels >= 0), labels[labels >= 0]


def _aside(table: Table, source: DataSource, target: str | None) -> dict[str, Cells]:
    """The columns that the user set aside, and those that come beside a matrix of features."""
    names = table.find(source.aside)
    if table.matrix is not None:
        names += [name for name in table.columns if name not in (target, table.target)]
    if inner := [name for name in names if name not in table.columns]:
        raise InputError(f"{listed(inner)} is part of the matrix of features, and cannot be set aside")
    return {name: table.columns[name] for name in names}


def _chosen_kinds(table: Table, source: DataSource, names: list[str]) -> dict[str, Kind]:
    if source.text:
        return {table.find([source.text])[0]: "text"}
    numeric, nominal = table.find(source.numeric), table.find(source.nominal)
    if source.path and (both := set(numeric) & set(nominal)):
        raise InputError(f"{listed(sorted(both))} cannot be both numeric and nominal")
    if nominal and table.matrix is not None:
        raise InputError(f"{listed(nominal)} cannot be nominal: the file's features are a matrix of numbers")
    chosen: dict[str, Kind] = dict.fromkeys(names if _entry(source).one_hot else nominal, "nominal")
    chosen.update(dict.fromkeys(numeric, "numeric"))
    return chosen
