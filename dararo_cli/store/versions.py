"""The versions that a result was computed with."""

import platform
from functools import cache
from importlib import metadata

_PACKAGES = ("dararo", "numpy", "scipy", "numba", "pandas", "scikit-learn", "POT", "cvxpy", "clarabel", "torch")


@cache
def versions() -> dict[str, str]:
    installed = {name: found.version for name in _PACKAGES for found in metadata.distributions(name=name)}
    return {"python": platform.python_version(), "platform": platform.platform(), **installed}
