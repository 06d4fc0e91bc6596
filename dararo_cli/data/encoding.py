"""The map between the user's columns and the numbers on which radii are measured."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dararo_cli.arrays import Floats, Matrix
from dararo_cli.data.dataset import Dataset, Kind
from dararo_cli.data.spelling import match
from dararo_cli.errors import InputError, unknown_name
from dararo_cli.linear import LinearModel

UNITS = {
    "standard": "standard deviations of the training rows",
    "minmax": "ranges of the training rows",
    "none": "the columns' own units",
}
MAX_CELLS = 2_000_000_000

_BLOCK_CELLS = 1 << 16  # rows are encoded a block at a time, which stays in the processor's cache

Levels = tuple[str | None, ...]


@dataclass(frozen=True, eq=False)
class Encoding:
    """Each encoded column is (value − centre) / spread, with `fill` in place of a missing value.

    A nominal column has a 0/1 column for each of its `levels`, or just one for two levels. These are not scaled. The
    level None stands for missing values, if the training rows had any. An unseen category is filled, so that it counts
    as the average training row.
    text: the one column of a language model, which is passed on as it is.
    missing, decimal: the user's markers of a missing value and decimal mark, which later files share.
    """

    columns: tuple[str, ...]
    levels: dict[str, Levels]
    scale: str
    centre: Floats
    spread: Floats
    fill: Floats
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    text: str | None = None

    @classmethod
    def fit(cls, train: Dataset, scale: str | None = None) -> "Encoding":
        scale = scale or train.scale
        if scale not in UNITS:
            raise unknown_name("scale", scale, UNITS)
        if not len(train):
            raise InputError(f"{train.name} leaves no training rows")
        if text := next((name for name, kind in train.kinds.items() if kind == "text"), None):
            return cls((text,), {}, "none", np.zeros(1), np.ones(1), np.zeros(1), text=text)
        levels: dict[str, Levels] = {}
        if isinstance(train.features, pd.DataFrame):
            numeric = iter(_scaling(train.features.select_dtypes("number").to_numpy(float), scale).T)
            parts = []
            for name, kind in train.kinds.items():
                if kind == "nominal":
                    levels[name], shares = _levels(train.features[name].array)
                    parts += [(0.0, 1.0, share) for share in shares]
                else:
                    parts.append(next(numeric))
            centre, spread, fill = np.ascontiguousarray(np.transpose(parts))
        else:
            centre, spread, fill = _scaling(train.features, scale)
        return cls(train.columns, levels, scale, centre, spread, fill, train.source.missing, train.source.decimal)

    @property
    def kinds(self) -> dict[str, Kind]:
        if self.text:
            return {self.text: "text"}
        return {name: "nominal" if name in self.levels else "numeric" for name in self.columns}

    @property
    def unit(self) -> str:
        return "token embeddings" if self.text else UNITS[self.scale]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(encoded for name in self.columns for encoded in self.names_of(name))

    def names_of(self, column: str) -> list[str]:
        """The encoded columns that stand for one of the user's."""
        if column not in self.levels:
            return [column]
        return [f"{column}={'(missing)' if level is None else level}" for level in _shown(self.levels[column])]

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each of the user's columns lies among the encoded ones."""
        ends = np.cumsum([0] + [len(self.names_of(name)) for name in self.columns]).tolist()
        return {name: slice(ends[place], ends[place + 1]) for place, name in enumerate(self.columns)}

    def places(self, column: str, values: Iterable[str]) -> list[int]:
        """Each value's place among the levels of a nominal column, or -1."""
        return match(values, [level for level in self.levels[column] if level is not None])

    def transform(self, data: Dataset) -> Matrix:
        """The encoded rows. Sparse rows stay sparse, and texts stay an array of strings."""
        if self.text:
            return np.array(data.texts(), dtype=object)
        features = data.features
        if hasattr(features, "tocsr") and not self.centre.any():
            encoded = features.astype(float)
            values = np.where(np.isnan(encoded.data), self.fill[encoded.indices], encoded.data)
            encoded.data = values / self.spread[encoded.indices]
            return encoded
        if len(data) * len(self.fill) > MAX_CELLS:
            raise InputError(
                f"{len(data):,} rows of {len(self.fill):,} encoded columns are past the limit of {MAX_CELLS:,} cells. "
                "Leave out a column with many categories, or use a sparse format"
            )
        features = features.toarray() if hasattr(features, "tocsr") else features
        parts = self._parts(features) if isinstance(features, pd.DataFrame) else [(slice(None), features, None)]
        encoded = np.empty((len(data), len(self.fill)))
        step = max(_BLOCK_CELLS // len(self.fill), 1024)
        for start in range(0, len(data), step):
            block = encoded[start : start + step]
            for span, values, indicators in parts:
                part = values[start : start + step]
                block[:, span] = part if indicators is None else indicators[part]
            np.copyto(block, self.fill, where=np.isnan(block))
            block -= self.centre
            block /= self.spread
        return encoded

    def _parts(self, frame: pd.DataFrame) -> list[tuple[Any, Any, Floats | None]]:
        """Pieces of the encoded rows: where each goes, its values or codes, and for codes the encoded row of each."""
        parts: list[tuple[Any, Any, Floats | None]] = []
        numeric = np.ones(len(self.fill), dtype=bool)
        for name, levels in self.levels.items():
            if name in frame:  # otherwise it has the fractional columns that `decode` writes, which are numbers
                categories: Any = frame[name].array
                places = self.places(name, categories.categories)
                places.append(len(levels) - 1 if None in levels else -1)  # code -1 is a missing value
                indicators = np.equal.outer(places, _shown(np.arange(len(levels)))).astype(float)
                indicators[np.less(places, 0)] = np.nan
                parts.append((self.spans[name], categories.codes, indicators))
                numeric[self.spans[name]] = False
        values = frame[[name for name, wanted in zip(self.names, numeric, strict=True) if wanted]].to_numpy(float)
        return [*parts, (slice(None) if numeric.all() else np.flatnonzero(numeric), values, None)]

    def decode(self, X: Matrix) -> pd.DataFrame:
        """Encoded rows in the user's columns and units. A column that is no longer one-hot stays as `name=level`s."""
        values = (X.toarray() if hasattr(X, "tocsr") else X) * self.spread + self.centre
        if not self.levels:
            return pd.DataFrame(values, columns=list(self.columns), copy=False)
        decoded: dict[str, Any] = {}
        for name, span in self.spans.items():
            block, levels = values[:, span], self.levels.get(name, ())
            whole = np.hstack([1 - block, block]) if len(levels) == 2 else block
            if levels and np.isin(whole, (0, 1)).all() and (whole.sum(axis=1) == 1).all():
                decoded[name] = pd.array(list(levels), dtype="str").take(whole.argmax(axis=1))
            else:
                decoded.update(zip(self.names_of(name), block.T, strict=True))
        return pd.DataFrame(decoded)

    def in_user_units(self, model: LinearModel) -> LinearModel:
        """The same scores from unscaled values: one coefficient for each of `names`."""
        coef = model.coef / self.spread
        return LinearModel(coef, float(model.intercept - coef @ self.centre))

    def to_json(self) -> dict[str, Any]:
        return {
            "columns": list(self.columns),
            "levels": {name: list(levels) for name, levels in self.levels.items()},
            "scale": self.scale,
            "centre": self.centre.tolist(),
            "spread": self.spread.tolist(),
            "fill": self.fill.tolist(),
            "missing": list(self.missing),
            "decimal": self.decimal,
            "text": self.text,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Encoding":
        centre, spread, fill = (np.array(stored[key], dtype=float) for key in ("centre", "spread", "fill"))
        levels = {name: tuple(levels) for name, levels in stored["levels"].items()}
        reading = tuple(stored["missing"]), stored["decimal"], stored["text"]
        encoding = cls(tuple(stored["columns"]), levels, stored["scale"], centre, spread, fill, *reading)
        fits = centre.shape == spread.shape == fill.shape == (len(encoding.names),) and encoding.scale in UNITS
        if not (fits and np.isfinite([centre, spread, fill]).all() and (spread > 0).all()):
            raise InputError("the stored encoding is damaged: its scaling does not fit its columns")
        return encoding


def _shown(levels: Any) -> Any:
    """The levels that get a column."""
    return levels[1:] if len(levels) == 2 else levels


def _levels(categories: Any) -> tuple[Levels, Floats]:
    """The levels that occur, and the mean of each one's column."""
    counts = np.roll(np.bincount(categories.codes.astype(np.intp) + 1, minlength=len(categories.categories) + 1), -1)
    levels = tuple(level for level, count in zip([*categories.categories, None], counts, strict=True) if count)
    return levels, _shown(counts[counts > 0] / counts.sum())


def _scaling(X: Matrix, scale: str) -> Floats:
    """The centre, spread and fill of each numeric column. A constant column has spread 1."""
    if hasattr(X, "tocsr"):
        return _sparse_scaling(X, scale)
    step = max(_BLOCK_CELLS // len(X), 1) if X.flags.f_contiguous else max(X.shape[1], 1)
    return np.hstack([_dense_scaling(X[:, start : start + step], scale) for start in range(0, X.shape[1] or 1, step)])


def _dense_scaling(X: Floats, scale: str) -> Floats:
    known = ~np.isnan(X)
    where = True if known.all() else known
    count = np.maximum(known.sum(axis=0), 1)
    low, high = (np.nan_to_num(extreme.reduce(X, axis=0)).astype(float) for extreme in (np.fmin, np.fmax))
    mean = np.where(high > low, X.sum(axis=0, where=where, dtype=float) / count, low)
    # Values that differ only by rounding, such as 0.3 and 0.1 + 0.2, are one constant.
    varies = high - low > 1e-14 * np.abs(mean)
    if scale == "none":
        return np.stack([np.zeros_like(mean), np.ones_like(mean), mean])
    if scale == "minmax":
        return np.stack([low, np.where(varies, high - low, 1), mean])
    deviation = np.sqrt(np.square(X - mean).sum(axis=0, where=where) / count)
    return np.stack([mean, np.where(varies & (deviation > 0), deviation, 1), mean])


def _sparse_scaling(X: Matrix, scale: str) -> Floats:
    """Sparse columns are not centred. A shift changes no distance, and the intercept absorbs it."""
    rows, width = X.shape
    known = ~np.isnan(X.data)
    values, places = X.data[known], X.indices[known]
    count = np.maximum(rows - np.bincount(X.indices[~known], minlength=width), 1)
    zeros = count - np.bincount(places, minlength=width)
    mean = np.bincount(places, values, width) / count
    low, high = np.where(zeros > 0, 0, np.inf), np.where(zeros > 0, 0, -np.inf)
    np.minimum.at(low, places, values)
    np.maximum.at(high, places, values)
    deviation = np.sqrt((np.bincount(places, np.square(values - mean[places]), width) + zeros * mean**2) / count)
    spread = {"standard": deviation, "minmax": high - low, "none": 1}[scale]
    return np.stack([np.zeros(width), np.where(high > low, spread, 1), mean])
