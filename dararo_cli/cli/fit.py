"""dararo fit"""

import shlex
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from dararo_cli.cli.fit_flags import METHOD, Columns, Decisions, Extras, MethodFlags
from dararo_cli.cli.gaming_flags import GamingFlags
from dararo_cli.cli.options import AsJson, Reading, Weights, check_outputs, flag, with_groups
from dararo_cli.cli.terminal import console, note, print_json, warn
from dararo_cli.errors import InputError

Value = TypeVar("Value")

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
    gaming: GamingFlags,
    columns: Columns,
    method: Annotated[str | None, flag(METHOD, "NAME", _METHODS)] = None,
    settings: MethodFlags,
    checkpoint: Annotated[Path | None, flag(METHOD, "DIR", "For networks: save progress here, and resume.")] = None,
    decisions: Decisions,
    extras: Extras,
    reading: Reading,
) -> None:
    """Train a certified classifier, explain it, and save it."""
    from dararo_cli.cli.auxiliary_summary import show_auxiliary
    from dararo_cli.cli.fit_files import check_extras, default_out, keeping, write_extras
    from dararo_cli.cli.fit_summary import cautions, show_summary
    from dararo_cli.norms import parse_number
    from dararo_cli.selection.assessment import Costs
    from dararo_cli.store.model_file import save_model
    from dararo_cli.trial.shipping.job import Job, Overrides, auxiliary_of, starting_spec

    spec, folder = starting_spec(data, aux is not None)
    flags = Overrides(
        source=reading.source(spec.data[0], **asdict(columns)),
        method=method,
        settings=settings.given(),
        attack=gaming.attack(attack, spec.attacks[0] if len(spec.attacks) == 1 else None)
        if attack is not None or gaming.given
        else None,
        auxiliary=None if aux is None else auxiliary_of(aux, asdict(reading) | {"sheet": None}),
        scale=scale and scale.lower(),
        weights=weights,
        test=_read(parse_number, decisions.test),
        group=decisions.group,
        time=decisions.time,
        folds=decisions.folds,
        seed=decisions.seed,
    )
    job = Job.plan(spec, folder, flags, _read(parse_number, decisions.threshold), _read(Costs.parse, decisions.costs))
    check_extras(job.setup, extras)
    path = out or default_out()
    check_outputs([path, *asdict(extras).values()], [Path(data), *job.files])
    dealt, notes = job.read()
    for message in notes:
        note(message)
    if extras.test_out and not len(dealt.test):
        raise InputError("--test-out needs held-out rows: give --test SHARE")
    if (auxiliary := job.check_auxiliary(dealt)) and not as_json:
        show_auxiliary(auxiliary)
    doing = f"Fitting {len(dealt.train):,} rows"
    with console(stderr=True).status(doing) as status:
        model, fitted = job.run(
            dealt, checkpoint, lambda fold, folds: status.update(f"{doing}: fold {fold} of {folds}")
        )
    model.training.update(auxiliary=auxiliary)

    if path:
        with keeping(None if out else path):
            save_model(model, path)
    if as_json:
        print_json(model.description() | {"model": path and str(path)})
    else:
        show_summary(model)
    if fitted.per_row:
        from dararo_cli.cli.rockafellian import show_suspects

        beside_model = path.with_suffix(".suspects.csv") if path and path.is_file() and not extras.suspects else None
        with keeping(beside_model):
            show_suspects(dealt.train, fitted, extras.suspects or beside_model, quiet=as_json)
    note("")
    for message in cautions(model):
        warn(message)
    write_extras(model, fitted, dealt.test, extras)
    if path:
        note(f"Saved {path}. Score new rows with: dararo predict {shlex.quote(str(path))} DATA")


def _read(parse: Callable[[str], Value], text: str | None) -> Value | None:
    return None if text is None else parse(text)
