"""dararo predict"""

from pathlib import Path
from typing import Annotated

import typer

from dararo_cli.cli.gaming_flags import GamingFlags
from dararo_cli.cli.options import ModelFile, Reading, check_outputs, flag, with_groups
from dararo_cli.cli.terminal import note
from dararo_cli.errors import InputError


@with_groups
def predict(
    model: ModelFile,
    data: Annotated[str, typer.Argument(metavar="DATA", help="The rows to score. Columns are matched by name.")],
    *,
    out: Annotated[Path | None, flag(None, "FILE.csv", "Write here, not to standard output.")] = None,
    keep: Annotated[list[str] | None, flag(None, "COL", "Copy this column, such as an id, to the output.")] = None,
    norm: Annotated[str | None, flag(None, "l1|l2|linf", "The radius's norm. Default: that of training.")] = None,
    gaming: GamingFlags,
    reading: Reading,
) -> None:
    """Write each row's label, probability and certified radius as CSV."""
    from dararo_cli.data.write import write_csv
    from dararo_cli.norms import parse_norm
    from dararo_cli.store.model_file import load_model

    if gaming.only is not None:
        raise InputError("--only goes by true labels, which predict does not read. Filter its output by prediction")
    saved = load_model(model)
    attack = gaming.attack(None, saved.attack)
    saved.encoded(attack)  # refuses a bad budget before the file is read
    norm = parse_norm(norm or saved.attack.norm)
    source = reading.source(data, aside=keep)
    check_outputs([out], [model, source.path])
    rows = saved.read(source)
    for message in rows.notes:
        note(message)
    write_csv(saved.predict(rows, norm, attack), out)
    classes = saved.target.classes
    chance = f"{saved.target.name} = {classes[1]}" if len(classes) == 2 else "the predicted class"
    note(
        f"{f'Wrote {len(rows):,} rows to {out}. ' if out else ''}"
        f"probability is that of {chance}; radius is {norm}, in {saved.encoding.unit}."
        + (f" certified is against: {attack}." if getattr(attack, "by_column", False) else "")
    )
