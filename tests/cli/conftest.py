import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from dararo_cli.cli.main import main


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def dararo(tmp_path, monkeypatch, capsys):
    """Run a command in a scratch folder. The first argument is split at spaces, and the others are kept whole."""
    monkeypatch.chdir(tmp_path)

    def run(words, *whole):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([*words.split(), *map(str, whole)])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


def draw_loans(rows, seed):
    random = np.random.default_rng(seed)
    z = random.standard_normal((3, rows))
    home = random.choice(["own", "rent", "family"], rows)
    risk = -1.5 * z[0] + z[1] + (home == "rent") - 1.3
    columns = {
        "income": (50_000 + 12_000 * z[0]).round(),
        "debt": (8 + 2 * z[1]).round(3),
        "age": (45 + 9 * z[2]).round(),
    }
    return pd.DataFrame(
        columns | {"home": home, "default": np.where(risk + random.logistic(size=rows) > 0, "yes", "no")}
    )


@pytest.fixture
def loans(tmp_path):
    """Writes loans.csv and later.csv from one law, and gives the two frames."""
    frames = draw_loans(400, 0), draw_loans(3000, 1)
    for name, frame in zip(("loans.csv", "later.csv"), frames, strict=True):
        frame.to_csv(tmp_path / name, index=False)
    return frames
