import os
from pathlib import Path

import pytest

# Tests run in parallel processes, where more BLAS threads only slow each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and reference cases beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs ../shared/data")
    return SHARED


@pytest.fixture
def mirror(shared, monkeypatch):
    """Serve the catalogue from the local copies."""
    monkeypatch.setenv("DARARO_DATA_DIR", str(shared / "data"))
    return shared / "data"
