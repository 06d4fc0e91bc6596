"""Synthetic rows from a Gaussian copula with empirical marginals."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from dararo_cli.arrays import Floats, Ints
from dararo_cli.data.dataset import Dataset
from dararo_cli.errors import InputError
from dararo_cli.seeds import random_stream

MAX_CELLS = 500_000_000


def draw_copula(rows: Dataset, count: int, seed: int, joint: bool = False) -> Dataset:
    """Draw `count` rows like the given ones, with their class shares.

    Every drawn value, missing ones included, occurs in its column, so categories stay valid and zeros stay zeros.
    Each class has its own copula. With `joint` there is one for all rows, with the label as one more column.
    """
    if "text" in rows.kinds.values():
        raise InputError(f"a copula cannot write text, which {rows.name} holds. Give auxiliary rows from a file")
    if not len(rows) or count < 1:
        raise InputError("the copula needs some rows to learn from, and at least one to draw")
    if max(len(rows), count) * len(rows.kinds) > MAX_CELLS:
        raise InputError(f"the copula is limited to {MAX_CELLS:,} cells (rows times columns)")
    random = random_stream("copula", seed)
    values = _by_column(rows)
    labels = np.repeat(np.arange(len(rows.target.classes)), _apportion(rows, count))
    if joint:
        drawn, normal = _draw(np.vstack([values, rows.labels]), count, random)
        drawn = drawn[:-1, np.argsort(normal[-1])]  # labels go by rank, which keeps the class shares exact
    else:
        classes, sizes = np.unique(labels, return_counts=True)
        drawn = np.hstack(
            [_draw(values[:, rows.labels == c], n, random)[0] for c, n in zip(classes, sizes, strict=True)]
        )
    order = random.permutation(count)
    features = _like(rows, drawn[:, order])
    return Dataset(
        rows.source, features, rows.kinds, labels[order], rows.target, np.zeros_like(labels), scale=rows.scale
    )


def _apportion(rows: Dataset, count: int) -> Ints:
    """Whole numbers in proportion to the classes, by largest remainder."""
    exact = np.bincount(rows.labels, minlength=len(rows.target.classes)) * count / len(rows)
    sizes = exact.astype(np.int64)
    sizes[np.argsort(sizes - exact, kind="stable")[: count - sizes.sum()]] += 1
    return sizes


def _draw(values: Floats, count: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """New values, and the normal scores behind them. All arrays are columns by rows."""
    width, size = values.shape
    # Ties are broken at random, which spreads each category or repeated value over its own interval.
    scores = np.empty_like(values)
    quantiles = ndtri((np.arange(size) + 0.5) / size)
    quantiles /= quantiles.std() or 1
    for column, column_scores in zip(values, scores, strict=True):
        shuffle = random.permutation(size)
        column_scores[shuffle[np.argsort(column[shuffle], kind="stable")]] = quantiles
    shrink = _shrinkage(scores)
    if width <= size:
        correlation = (1 - shrink) * (scores @ scores.T) / size + shrink * np.eye(width)
        normal = np.linalg.cholesky(correlation) @ random.standard_normal((width, count))
    else:  # the same law, without the matrix of all pairs of columns
        normal = np.sqrt((1 - shrink) / size) * scores @ random.standard_normal((size, count))
        normal += np.sqrt(shrink) * random.standard_normal((width, count))
    ranks = np.minimum((ndtr(normal) * size).astype(np.intp), size - 1)
    return np.take_along_axis(np.sort(values, axis=1), ranks, axis=1), normal


def _shrinkage(scores: Floats) -> float:
    """Ledoit and Wolf's weight on the identity: the sampling noise of the correlations, over their size."""
    width, size = scores.shape
    gram = scores @ scores.T if width <= size else scores.T @ scores
    total = np.square(gram).sum() / size**2
    noise = (np.square(np.square(scores).sum(axis=0)).mean() - total) / size
    return float(np.clip(noise / (total - width), 1e-6, 1)) if total - width > 1e-9 else 1.0


def _by_column(rows: Dataset) -> Floats:
    if isinstance(rows.features, pd.DataFrame):
        columns = (rows.features[name] for name in rows.kinds)
        return np.array([column.cat.codes if column.dtype == "category" else column for column in columns], dtype=float)
    dense = rows.features.toarray() if hasattr(rows.features, "tocsr") else rows.features
    return np.ascontiguousarray(dense.T, dtype=float)


def _like(rows: Dataset, drawn: Floats) -> object:
    if not isinstance(rows.features, pd.DataFrame):
        return type(rows.features)(drawn.T) if hasattr(rows.features, "tocsr") else np.ascontiguousarray(drawn.T)
    columns = dict(zip(rows.kinds, drawn, strict=True))
    for name in [name for name, kind in rows.kinds.items() if kind == "nominal"]:
        columns[name] = pd.Categorical.from_codes(columns[name].astype(int), rows.features[name].cat.categories)
    return pd.DataFrame(columns)
