import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def loans():
    """A clean table, in the types that loading must give."""
    random = np.random.default_rng(0)
    rows = 60
    frame = pd.DataFrame(
        {
            "amount": random.integers(50_000, 3_000_000, rows) / 100,
            "rate": random.integers(10, 200, rows) / 1000,
            "age": random.integers(18, 70, rows).astype(float),
            "home city": random.choice(["Bern", "New York", "Zürich"], rows),
            "owner": random.choice(["no", "yes"], rows),
            "default": random.choice(["no", "yes"], rows),
        }
    )
    frame.loc[3, "rate"] = np.nan
    return frame


@pytest.fixture
def save(tmp_path):
    """Write text, bytes or a frame to a file, and return its path."""

    def write(content, name="table.csv"):
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def assert_holds():
    """Check that a data set has exactly a frame's values, with its last column as the labels."""

    def check(data, frame, names=True):
        expected = frame.iloc[:, :-1]
        assert data.features.shape == expected.shape
        assert not names or list(data.columns) == list(expected)
        for (_, found), (_, column) in zip(data.features.items(), expected.items(), strict=True):
            if pd.api.types.is_numeric_dtype(column):
                np.testing.assert_allclose(found.to_numpy(), column, rtol=1e-14)
            else:
                assert list(found.astype(object).fillna("")) == list(column.fillna(""))
        assert [data.target.classes[label] for label in data.labels] == list(frame.iloc[:, -1].astype(str))

    return check
