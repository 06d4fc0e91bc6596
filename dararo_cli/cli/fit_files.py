"""The files that `dararo fit` writes."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from dararo_cli.cli.fit_flags import Extras
from dararo_cli.cli.terminal import note, warn
from dararo_cli.data.dataset import Dataset
from dararo_cli.data.write import write_csv
from dararo_cli.errors import InputError
from dararo_cli.selection.settings import RECIPES
from dararo_cli.store.model_file import is_model
from dararo_cli.trial.shipping.model import Model
from dararo_cli.trial.spec.setup import Setup
from dararo_cli.trial.task import Fitted

DEFAULT_OUT = Path("model.json")


def write_extras(model: Model, fitted: Fitted, test: Dataset, extras: Extras) -> None:
    if extras.test_out:
        aside = {name: cells.to_pandas() for name, cells in test.aside.items()}
        write_csv(model.labelled(test.frame(), test.labels, aside), extras.test_out)
        note(f"Wrote the {len(test):,} held-out rows to {extras.test_out}.")
    if extras.coefficients:
        write_csv(model.coefficients(), extras.coefficients)
        note(f"Wrote the coefficients to {extras.coefficients}.")
    if extras.worst_case and fitted.worst_case:
        worst = fitted.worst_case()
        rows = model.labelled(model.encoding.decode(worst.X), worst.y, {"weight": worst.weights})
        write_csv(rows, extras.worst_case)
        note(f"Wrote the worst case to {extras.worst_case}: {len(rows):,} rows, weighted by {rows.columns[-1]!r}.")


def check_extras(setup: Setup, extras: Extras) -> None:
    method = setup.method_name
    if extras.worst_case and (setup.method.settings.get("aux_intercept") or getattr(setup.attack, "switches", 0)):
        raise InputError("--worst-case writes rows of your columns, and --aux-intercept and --switch train on others")
    if extras.suspects and method != "rockafellian":
        raise InputError("--suspects needs --method rockafellian")
    if extras.worst_case and method not in RECIPES:
        raise InputError(f"--worst-case needs a robust method, such as dro-aro, not {method}")


def default_out() -> Path | None:
    if not os.access(DEFAULT_OUT.parent, os.W_OK):
        warn("this folder is read-only, so the model will not be saved. Give --out.")
        return None
    return DEFAULT_OUT if not DEFAULT_OUT.exists() or is_model(DEFAULT_OUT) else _numbered(DEFAULT_OUT)


def _numbered(path: Path) -> Path:
    return next(spare for number in count(1) if not (spare := path.with_stem(f"{path.stem}-{number}")).exists())


@contextmanager
def keeping(path: Path | None) -> Iterator[None]:
    """Writing a file that the user did not name loses nothing: a different, earlier one gets a numbered name."""
    if path is None or not path.is_file():
        yield
        return
    spare = _numbered(path)
    shutil.copy2(path, spare)
    try:
        yield
    finally:
        if path.read_bytes() == spare.read_bytes():
            spare.unlink()
        else:
            note(f"The earlier {path} is now {spare}.")
