"""Intervals for the difference between two methods that met the same rows."""

import numpy as np
from scipy.special import stdtrit

from dararo_cli.arrays import Floats

CONFIDENCE = 0.95


def half_width(by_repeat: Floats, overlap: Floats, by_block: Floats) -> Floats:
    """Half the interval around the mean of paired differences, which run along the last axis. NaN marks an absent one.

    Repeats that reuse rows are correlated, so their variance is scaled by 1/repeats + overlap, not 1/repeats (Nadeau
    and Bengio's corrected resampled t-test). `overlap` is test rows over all other rows.

    Repeats on one fixed test set say nothing about its luck. `by_block` holds the differences on disjoint blocks of
    such a set, whose variance is added, with Satterthwaite's degrees of freedom.
    """
    repeats, across_repeats = _count_and_variance(by_repeat)
    blocks, across_blocks = _count_and_variance(by_block)
    first = across_repeats * (1 / repeats + overlap)
    second = across_blocks / blocks
    spread = first**2 / np.maximum(repeats - 1, 1) + second**2 / np.maximum(blocks - 1, 1)
    freedom = np.divide((first + second) ** 2, spread, out=np.ones_like(spread), where=spread > 0)
    width = stdtrit(freedom, (1 + CONFIDENCE) / 2) * np.sqrt(first + second)
    return np.where((repeats > 1) | (blocks > 1), width, np.nan)


def mean(values: Floats, axis: int = -1) -> Floats:
    """The mean of the values that are present, and NaN if none is."""
    count = (~np.isnan(values)).sum(axis)
    return np.nansum(values, axis) / np.where(count, count, np.nan)


def deviation(values: Floats) -> Floats:
    count, variance = _count_and_variance(values)
    return np.where((count > 1) & np.isfinite(mean(values)), np.sqrt(variance), np.nan)


def _count_and_variance(values: Floats) -> tuple[Floats, Floats]:
    count = np.maximum((~np.isnan(values)).sum(-1), 1)
    with np.errstate(invalid="ignore"):  # an infinite kappa has no spread
        return count, np.nansum((values - mean(values)[..., None]) ** 2, -1) / np.maximum(count - 1, 1)
