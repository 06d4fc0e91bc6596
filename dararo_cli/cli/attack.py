"""dararo attack"""

from pathlib import Path
from typing import Annotated, Any

import typer

from dararo_cli.cli.options import AsJson, ModelFile, Reading, Weights, check_outputs, flag, with_groups
from dararo_cli.cli.terminal import console, footnote, heading, note, percent, print_json, table

_ATTACK = "Such as l2:0.1 or linf:8/255. Repeat it for more. Default: that of training."


@with_groups
def attack(
    model: ModelFile,
    data: Annotated[str, typer.Argument(metavar="DATA", help="Labelled rows. Columns are matched by name.")],
    *,
    attacks: Annotated[list[str] | None, flag(None, "NORM:RADIUS", _ATTACK, "--attack")] = None,
    target: Annotated[str | None, flag(None, "COL", "The column of labels, if it has another name here.")] = None,
    weights: Weights = None,
    out: Annotated[Path | None, flag(None, "FILE.csv", "Write the attacked rows, in your columns and units.")] = None,
    as_json: AsJson = False,
    reading: Reading,
) -> None:
    """Measure a model's error and loss under attack."""
    from dararo_cli.attack import Attack
    from dararo_cli.data.write import write_csv
    from dararo_cli.store.model_file import load_model

    asked = [Attack.parse(text) for text in attacks or ()]
    saved = load_model(model)
    asked = asked or [saved.attack]
    source = reading.source(data, target=target, aside=weights)
    check_outputs([out], [model, source.path])
    rows = saved.read(source, labelled=True)
    for message in rows.notes:
        note(message)
    if out:
        write_csv(saved.attacked(rows, asked), out)
        note(f"Wrote the attacked rows to {out}.")
    clean, *attacked = saved.measure(rows, [Attack(), *asked], rows.weights(weights) if weights else None)
    exact, unit = saved.classifier.exact, saved.encoding.unit
    if as_json:
        clean_figures = {f"clean_{name}": value for name, value in clean.items() if name != "attack"}
        print_json(
            {
                "rows": len(rows),
                "unit": unit,
                "errors": "exact" if exact else "lower bound (PGD)",
                **clean_figures,
                "attacks": attacked,
            }
        )
        return
    heading(f"{len(rows):,} rows of {rows.name}", gap=False)
    show_measures([clean, *(line for line in attacked if line["attack"] != "none")], exact)
    footnote(f"Radii are in {unit}.")


def show_measures(measures: list[dict[str, Any]], exact: bool) -> None:
    lines = [
        (line["attack"], percent(line["error"]), percent(line["balanced_error"]), f"{line['loss']:.4f}")
        for line in measures
    ]
    console().print(table(("attack", "error", "balanced error", "mean loss"), lines))
    if not exact and len(lines) > 1:
        footnote("The attack is a search (PGD), so each attacked error is only a lower bound.")
