"""dararo fit"""

import os
import shlex
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dararo_cli.cli.fit_flags import METHOD, Columns, Decisions, Extras, MethodFlags
from dararo_cli.cli.options import AsJson, Reading, Weights, check_outputs, flag, with_groups
from dararo_cli.cli.terminal import console, note, print_json, warn
from dararo_cli.errors import InputError

if TYPE_CHECKING:
    from dararo_cli.trial.job import Job
    from dararo_cli.trial.model import Model

DEFAULT_OUT = Path("model.json")

_DATA = "A file, openml:ID, uci:ID, a catalogue name such as wdbc, or a SPEC.yaml that the flags override."
_METHODS = "erm, aro, dro, dro-aro (default), aro-aux, dro-aro-mix (default with --aux), dro-aro-aux or rockafellian."


@with_groups
def fit(
    data: Annotated[str, typer.Argument(metavar="DATA", help=_DATA)],
    *,
    attack: Annotated[str | None, flag(None, "NORM:RADIUS", "What to withstand, such as l2:0.1 or linf:8/255.")] = None,
    aux: Annotated[str | None, flag(None, "FILE|copula", "Auxiliary rows, from a file or generated.")] = None,
    scale: Annotated[str | None, flag(None, "NAME", "The unit of radii: standard (default), minmax or none.")] = None,
    weights: Weights = None,
    out: Annotated[Path | None, flag(None, "FILE.json", "Where to save the model. Default: model.json.")] = None,
    as_json: AsJson = False,
    columns: Columns,
    method: Annotated[str | None, flag(METHOD, "NAME", _METHODS)] = None,
    settings: MethodFlags,
    decisions: Decisions,
    extras: Extras,
    reading: Reading,
) -> None:
    """Train a certified classifier, explain it, and save it."""
    from dararo_cli.attack import Attack
    from dararo_cli.cli.fit_summary import cautions, show_summary
    from dararo_cli.data.write import write_csv
    from dararo_cli.selection.assessment import Costs
    from dararo_cli.trial.job import Job, Overrides, auxiliary_of, starting_spec

    spec, folder = starting_spec(data, aux is not None)
    flags = Overrides(
        source=reading.source(spec.data[0], **asdict(columns)),
        method=method,
        settings=settings.given(),
        attack=None if attack is None else Attack.parse(attack),
        auxiliary=None if aux is None else auxiliary_of(aux, asdict(reading) | {"sheet": None}),
        scale=scale and scale.lower(),
        weights=weights,
        test=_share(decisions.test),
        group=decisions.group,
        time=decisions.time,
        folds=decisions.folds,
        seed=decisions.seed,
    )
    costs = None if decisions.costs is None else Costs.parse(decisions.costs)
    job = Job.plan(spec, folder, flags, _share(decisions.threshold), costs)
    _check_extras(job, extras)
    check_outputs([out, *asdict(extras).values()], [Path(data), *job.files])
    dealt, notes = job.read()
    for message in notes:
        note(message)
    with console(stderr=True).status(f"Fitting {len(dealt.train):,} rows"):
        model, fitted = job.run(dealt)

    saved = _save(model, out)
    if as_json:
        print_json(model.description() | {"model": saved and str(saved)})
    else:
        show_summary(model)
    if fitted.per_row:
        from dararo_cli.cli.rockafellian import show_suspects

        show_suspects(dealt.train, fitted, extras.suspects)
    for message in cautions(model):
        warn(message)
    if extras.coefficients:
        write_csv(model.coefficients(), extras.coefficients)
        note(f"Wrote the coefficients to {extras.coefficients}.")
    if extras.worst_case and fitted.worst_case:
        worst = fitted.worst_case()
        write_csv(model.as_table(worst.X, worst.y, {"weight": worst.weights}), extras.worst_case)
        note(f"Wrote the worst case, {len(worst):,} weighted rows before the attack, to {extras.worst_case}.")
    if saved:
        note(f"\nSaved {saved}. Score new rows with: dararo predict {shlex.quote(str(saved))} DATA")


def _share(text: str | None) -> float | None:
    from dararo_cli.norms import parse_number

    return None if text is None else parse_number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)


def _check_extras(job: "Job", extras: Extras) -> None:
    from dararo_cli.selection.settings import RECIPES

    method = job.setup.method_name
    if extras.suspects and method != "rockafellian":
        raise InputError("--suspects needs --method rockafellian")
    if extras.worst_case and method not in RECIPES:
        raise InputError(f"--worst-case needs a robust method, such as dro-aro, not {method}")


def _save(model: "Model", out: Path | None) -> Path | None:
    """Unless the user named the file, an earlier model in its place is kept under a numbered name."""
    from dararo_cli.store.model_file import load_model, save_model

    if out is None:
        if not os.access(DEFAULT_OUT.parent, os.W_OK):
            warn("this folder is read-only, so the model was not saved. Give --out.")
            return None
        out = DEFAULT_OUT
        spare = next(path for number in count(1) if not (path := out.with_stem(f"{out.stem}-{number}")).exists())
        try:
            if out.exists() and (earlier := load_model(out)).description() != model.description():
                save_model(earlier, spare)
                note(f"The earlier {out} is now {spare}.")
        except InputError:
            out = spare  # something else has that name
    save_model(model, out)
    return out
