"""The rows that a setup needs: loaded once, and dealt out anew for each repeat."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from dararo_cli.arrays import Floats, Ints
from dararo_cli.data.copula import draw_copula
from dararo_cli.data.dataset import Dataset
from dararo_cli.data.load import load, load_auxiliary
from dararo_cli.errors import InputError
from dararo_cli.seeds import derive_seed
from dararo_cli.selection.folds import Folds
from dararo_cli.trial.spec.setup import Setup
from dararo_cli.trial.splits import Division, divide, draw_rows
from dararo_cli.trial.train import Auxiliary

SYNTHETIC_PER_REAL_ROW = 3
FEWEST_FOR_A_COPULA = 10


@dataclass(frozen=True, eq=False)
class Dealt:
    """One repeat's rows. `overlap` is how much repeats share: test rows over all other rows, or 0."""

    train: Dataset
    test: Dataset
    draw_aux: Callable[[], Auxiliary]
    aux_rows: int
    weights: Floats | None
    folds: Folds
    seed: int
    overlap: float
    fixed_test: bool


def load_inputs(setup: Setup, loaded: dict[Any, Dataset]) -> dict[str, Dataset]:
    """The setup's files by role: data, and perhaps test and auxiliary. `loaded` keeps them for other setups.

    Artificial rows are no input, since each repeat draws its own.
    """
    main = replace(setup.source, name=None), setup.multiclass
    if main not in loaded:
        loaded[main] = load(setup.source, setup.multiclass)
    inputs = {} if setup.source.entry == "artificial" else {"data": loaded[main]}
    for role, source in ("test", setup.split.file), ("auxiliary", setup.auxiliary.path):
        if source is not None:
            if (main, source) not in loaded:
                loaded[main, source] = load_auxiliary(source, loaded[main])
            inputs[role] = loaded[main, source]
    if "data" not in inputs:
        del loaded[main]
    return inputs


def deal(setup: Setup, inputs: dict[str, Dataset], repeat: int, hold_out: bool = True) -> Dealt:
    """Without `hold_out`, every row trains that is not reserved, and there are no test rows."""
    seed, split = derive_seed(setup.seed, repeat), setup.split
    drawn_anew = "data" not in inputs
    data = load(replace(setup.source, seed=derive_seed(setup.source.seed, seed))) if drawn_anew else inputs["data"]
    reserved = data.where(*setup.reserved) if setup.reserved else np.zeros(len(data), bool)
    usable = np.flatnonzero(~reserved)
    everything = Division(usable, usable[:0], usable[:0], fixed_test=False)
    division = divide(data, split, usable, seed, inputs.get("test")) if hold_out else everything
    train, test = data.take(division.train), inputs.get("test", data).take(division.test)
    fixed_test = division.fixed_test and not drawn_anew
    return Dealt(
        train,
        test,
        *_auxiliary(setup, data, inputs.get("auxiliary"), np.flatnonzero(reserved), division, seed),
        train.weights(setup.weights) if setup.weights else None,
        folds_of(setup, train),
        seed,
        0.0 if drawn_anew or fixed_test else len(test) / (len(usable) - len(test)),
        fixed_test,
    )


def folds_of(setup: Setup, train: Dataset) -> Folds:
    group, time = setup.split.group, setup.split.time
    return Folds(setup.folds, train.groups(group) if group else None, train.times(time) if time else None)


def generate(rows: Dataset, generator: str, seed: int, count: int | None = None) -> Dataset:
    count = count or SYNTHETIC_PER_REAL_ROW * len(rows)
    return draw_copula(rows, count, derive_seed(seed, "auxiliary"), joint=generator == "joint-copula")


def _auxiliary(
    setup: Setup, data: Dataset, file: Dataset | None, picked: Ints, division: Division, seed: int
) -> tuple[Callable[[], Auxiliary], int]:
    """A generator learns from the rows left over. With none, it learns from the training rows, again in each fold."""
    wanted, rest = setup.auxiliary, division.rest
    if file is not None or wanted.column:
        origin, pool = (data, picked) if file is None else (file, np.arange(len(file)))
        chosen = draw_rows(origin, pool, wanted.rows, seed, "auxiliary")
        return partial(origin.take, chosen), len(chosen)
    if not wanted.generator:
        return lambda: None, 0
    generator = partial(generate, generator=wanted.generator, seed=seed)
    if not len(rest):
        count = wanted.rows or SYNTHETIC_PER_REAL_ROW * len(division.train)
        return lambda: partial(generator, count=wanted.rows), count
    if len(rest) < FEWEST_FOR_A_COPULA or not np.ptp(data.labels[rest]):
        raise InputError(
            f"{len(rest)} rows are left over to fit the copula, which needs {FEWEST_FOR_A_COPULA}, of two classes. "
            "Leave more, or leave out split.train so that it learns from the training rows"
        )
    count = wanted.rows or len(rest)
    return lambda: generator(data.take(rest), count=count), count
