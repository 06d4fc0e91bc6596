"""The one way in which this package compiles a loop."""

from collections.abc import Callable
from typing import Any

import numba

# Sums may be reordered, which lets them vectorise. Infinities and NaNs keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}, "nogil": True}


def compiled(function: Callable[..., Any], signature: Any = None) -> Any:
    try:
        return numba.njit(signature, cache=True, **_OPTIONS)(function)
    except RuntimeError:  # a read-only install with no writable home has nowhere to keep a cache
        return numba.njit(signature, **_OPTIONS)(function)
