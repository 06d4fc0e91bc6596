"""Loading rows: to train on, to add to training rows, or to give to a saved model."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from dararo_cli.arrays import Ints
from dararo_cli.data.catalogue import CATALOGUE, Entry
from dararo_cli.data.categories import read_categories
from dararo_cli.data.columns import ColumnReader
from dararo_cli.data.dataset import Dataset, Kind
from dararo_cli.data.encoding import Encoding
from dararo_cli.data.features import gather_features, matched_features
from dararo_cli.data.locate import local_files, open_table, with_defaults
from dararo_cli.data.numbers import describe_cell
from dararo_cli.data.source import DataSource
from dararo_cli.data.spelling import listed, match
from dararo_cli.data.table import Table
from dararo_cli.data.target import LEFT_OUT, UNKNOWN, Target
from dararo_cli.errors import InputError

_TARGET_NAME = re.compile(r"(?i)(.*[\W_])?(class|label|target|outcome|diagnosis)|y")


def fetch(source: DataSource | str | Path) -> list[Path]:
    """Make the data available offline, and return its files."""
    source = DataSource.of(source)
    source.check()
    with _naming(source):
        return local_files(source)


def load(source: DataSource | str | Path, multiclass: bool = False) -> Dataset:
    """Read labelled rows, and work out their target, classes and column types."""
    source = with_defaults(DataSource.of(source), multiclass)
    source.check()
    with _naming(source):
        table = _open(source)
        name = _target_column(table, source)
        found = ColumnReader(table, source).read(name, "nominal")
        target = Target.learn(name, found, source.positive, source.classes, multiclass)
        table, labels = _labelled(table, name, found, target)

        aside = _aside(table, source, name)
        reader = ColumnReader(table, source, dict.fromkeys(table.find(source.ignore), "it is ignored, as asked"))
        taken = {name, *aside, *reader.left_out}
        names = [column for column in table.columns if column not in taken]
        kinds = reader.infer(names, _chosen_kinds(table, source, names))
        features, kinds = gather_features(reader, kinds)
        if not kinds:
            reasons = "; ".join(f"{column!r}: {why}" for column, why in list(reader.left_out.items())[:5])
            raise InputError(f"no column is left beside the target {name!r}. {reasons or 'Is --separator right?'}")
        scale = "none" if table.images or source.entry == "artificial" else "standard"
        notes = tuple(table.notes)
        return Dataset(
            source, features, kinds, labels, target, table.rows, aside, table.is_test, scale, reader.left_out, notes
        )


def load_for_model(source: DataSource | str | Path, encoding: Encoding, target: Target | None = None) -> Dataset:
    """Read the columns that a model uses, by name. Without a target, every row is kept and has the label -1."""
    source = DataSource.of(source)
    source = replace(source, missing=(*encoding.missing, *source.missing))
    shares = {name: encoding.names_of(name) for name in encoding.levels}
    data = _load_matched(source, encoding.kinds, target, shares)[0]
    notes = list(data.notes)
    for name, levels in encoding.levels.items():
        if name in data.kinds:
            found = data.features[name].cat.categories
            unseen = found[np.less(match(found, [level for level in levels if level is not None]), 0)]
            if len(unseen):
                notes.append(f"column {name!r}: training never saw {listed(unseen, 5)}, so it counts as an average row")
    return replace(data, scale=encoding.scale, notes=tuple(notes))


def load_auxiliary(source: DataSource | str | Path, like: Dataset) -> Dataset:
    """Read rows that must have the columns and classes of `like`."""
    source = DataSource.of(source)
    source = replace(source, missing=(*like.source.missing, *source.missing))
    data, unused = _load_matched(source, like.kinds, like.target, {}, like)
    if unused:
        raise InputError(f"{source.location}: its columns differ from the training columns. It adds {listed(unused)}")
    return replace(data, scale=like.scale)


def _load_matched(
    source: DataSource,
    kinds: Mapping[str, Kind],
    target: Target | None,
    shares: Mapping[str, list[str]],
    like: Dataset | None = None,
) -> tuple[Dataset, list[str]]:
    """The rows, and with `like` the columns that it does not have."""
    source = with_defaults(source, multiclass=True)
    source.check()
    with _naming(source):
        if target and source.target is None and source.path:
            source = replace(source, target=target.name)
        table = _open(source, list(kinds))
        if source.classes:
            name = _target_column(table, source)
            found = read_categories(table.columns[name], source.missing)
            table = table.where(np.asarray(found.isin(Target.learn(name, found, (), source.classes, True).only)))
        labels, label_column = np.full(len(table.rows), LEFT_OUT), None
        if target:
            label_column = _label_column(table, source, target)
            found = read_categories(table.columns[label_column], source.missing, merge=False)
            table, labels = _labelled(table, label_column, found, target)
        aside = _aside(table, source, label_column)
        spare = [
            label_column or "",
            *aside,
            *table.find(source.ignore),
            *([*like.left_out, *like.aside] if like else []),
        ]
        features, kinds, unused = matched_features(ColumnReader(table, source), kinds, shares, spare if like else None)
        unlabelled = Target("", ())
        data = Dataset(source, features, kinds, labels, target or unlabelled, table.rows, aside, table.is_test)
        return replace(data, notes=tuple(table.notes)), unused


@contextmanager
def _naming(source: DataSource) -> Iterator[None]:
    """Start each message with the file that it is about."""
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
            raise InputError(f"{name!r} is one of the features, and cannot be the target")
        return name
    spoken_for = {*table.find(source.ignore), *table.find(source.aside), *table.ids}
    names = [name for name in table.columns if name not in spoken_for]
    if not names:
        raise InputError("the file has no column of labels")
    if not _TARGET_NAME.fullmatch(names[-1]) and (likely := list(filter(_TARGET_NAME.fullmatch, names))):
        table.notes.append(f"the target is the last column, {names[-1]!r}. If {likely[0]!r} is meant, give --target")
    return names[-1]


def _label_column(table: Table, source: DataSource, target: Target) -> str:
    names = list(table.columns)
    if source.target not in (None, target.name):
        return _target_column(table, source)
    if (place := match([target.name], names)[0]) >= 0:
        return names[place]
    if table.target:
        return table.target
    raise InputError(f"the labels are needed, but there is no column {target.name!r}. Name theirs with --target")


def _labelled(table: Table, name: str, found: pd.Categorical, target: Target) -> tuple[Table, Ints]:
    """The rows that have one of the target's classes, and those classes."""
    labels = target.codes(found)
    if (labels == UNKNOWN).any():
        cell = describe_cell(table.columns, table.rows, name, labels == UNKNOWN)
        raise InputError(f"{cell} is not one of the training labels, {listed(target.classes)}")
    if (labels == LEFT_OUT).all():
        raise InputError(f"no row has one of the labels {listed(target.classes)} in column {name!r}")
    if (blank := found.codes < 0).any():
        table.notes.append(f"left out the rows that have no label: {listed(table.rows[blank].tolist(), 5)}")
    return table.where(labels >= 0), labels[labels >= 0]


def _aside(table: Table, source: DataSource, target: str | None) -> dict[str, object]:
    """The columns that the user set aside, and those that come beside an array of features."""
    names = table.find(source.aside)
    if isinstance(table.matrix, np.ndarray):
        names += [name for name in table.columns if name not in (target, table.target)]
    if inner := [name for name in names if name not in table.columns]:
        raise InputError(f"{listed(inner)} is part of the matrix of features, and cannot be set aside")
    return {name: table.columns[name] for name in names}


def _chosen_kinds(table: Table, source: DataSource, names: list[str]) -> dict[str, Kind]:
    numeric, nominal = table.find(source.numeric), table.find(source.nominal)
    if both := set(numeric) & set(nominal) if source.path else None:
        raise InputError(f"{listed(sorted(both))} cannot be both numeric and nominal")
    if inner := [name for name in nominal if name not in table.columns]:
        raise InputError(f"{listed(inner)} is part of the matrix of features, which holds only numbers")
    chosen: dict[str, Kind] = dict.fromkeys(names if _entry(source).one_hot else nominal, "nominal")
    chosen.update(dict.fromkeys(numeric, "numeric"))
    chosen.update(dict.fromkeys(table.find([source.text] if source.text else []), "text"))
    return chosen
