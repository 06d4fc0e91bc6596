"""`dararo report`: the tables and figures of result folders, or the review of a model."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dararo_cli.cli.gaming_flags import GamingFlags
from dararo_cli.cli.options import Reading, with_groups
from dararo_cli.cli.review import ReviewFlags, review_model
from dararo_cli.cli.terminal import fail, note, warn
from dararo_cli.errors import InputError

if TYPE_CHECKING:
    from dararo_cli.report.assemble import Analysis


@with_groups
def report(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...|MODEL", help="Result folders, which are merged, or a model.")
    ],
    *,
    form: Annotated[
        str | None, typer.Option("--format", metavar="md|csv|latex|html", help="Default: a table for the terminal.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A file for one format, or a folder for every format and the figures.")
    ] = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option("--metric", help="error, balanced-error, auc, log-loss, brier, seconds, ... May be repeated."),
    ] = None,
    baseline: Annotated[str | None, typer.Option(metavar="METHOD", help="Measure differences from this one.")] = None,
    columns: Annotated[str | None, typer.Option(metavar="AXIS", help="Compare this axis, not the methods.")] = None,
    x: Annotated[list[str] | None, typer.Option("--x", metavar="AXIS", help="Draw against this axis only.")] = None,
    name: Annotated[str | None, typer.Option(help="The experiment, if a folder holds several.")] = None,
    check: Annotated[
        Path | None, typer.Option(metavar="EXPECTED.csv", help="Exit with 1 if a cell moved or is missing.")
    ] = None,
    tolerance: Annotated[float, typer.Option(min=0, help="How far a figure may move. Errors are fractions.")] = 0.001,
    review: ReviewFlags,
    gaming: GamingFlags,
    reading: Reading,
) -> None:
    """Print a sweep's tables, write them for a paper, or check them. With a model and --data, write its review."""
    if review.data is not None or (len(folders) == 1 and folders[0].is_file() and folders[0].suffix == ".json"):
        if len(folders) > 1 or any((metrics, baseline, columns, x, name, check)):
            raise InputError("a review takes one model, and none of the flags that compare a sweep's results")
        review_model(folders[0], review, gaming, reading, form, out)
        return
    if review != ReviewFlags() or gaming.given or reading != Reading():
        raise InputError("those flags belong to the review of a model: dararo report MODEL --data TEST")
    from dararo_cli.cli.tables import print_table
    from dararo_cli.report.assemble import Analysis
    from dararo_cli.report.write import find_format, render, write
    from dararo_cli.store.results import read_results

    form = form and find_format(form)
    results = read_results(folders, name)
    analysis = Analysis.of(results, _split(metrics), _split(x), columns, baseline)
    if results.others and not name:
        note(f"Showing the latest experiment. --name chooses another: {', '.join(results.others)}")
    _warn_of_unfinished(results.frame.drop_duplicates("id"))
    if out and check and out.resolve() == check.resolve():
        raise InputError("--out would overwrite the file that --check compares with")
    if out:
        written = write(analysis, out, form)
        note(f"Wrote {written[0]}" if len(written) == 1 else f"Wrote in {out}: {', '.join(p.name for p in written)}")
    elif form:
        sys.stdout.buffer.write(render(analysis, form).encode())
    elif not check:
        for table in analysis.tables():
            print_table(table)
    if check:
        _check(analysis, check, tolerance, to_stderr=bool(form and not out))


def _split(values: list[str] | None) -> list[str]:
    return [part.strip() for value in values or () for part in value.split(",")]


def _warn_of_unfinished(trials: Any) -> None:
    unfinished = trials[trials["status"] != "ok"]
    if counts := [f"{count:,} {status}" for status, count in unfinished["status"].value_counts().items()]:
        warn(f"of {len(trials):,} trials, {' and '.join(counts)}. The same sweep runs those again")
    if "message" in unfinished:
        for message, count in unfinished["message"].value_counts().head(3).items():
            note(f"  {count:,} failed: {message}")


def _check(analysis: "Analysis", expected: Path, tolerance: float, to_stderr: bool) -> None:
    from dararo_cli.cli.tables import print_table
    from dararo_cli.report.check import compare

    verdict = compare(analysis, expected, tolerance)
    if verdict.unlisted:
        warn(f"{verdict.unlisted:,} cells of the results are not in {expected}, so they were not checked")
    if verdict.table.rows:
        print_table(verdict.table, to_stderr)
        fail(f"{verdict.moved:,} of {verdict.cells:,} cells do not match {expected}")
        raise typer.Exit(1)
    note(f"All {verdict.cells:,} cells match {expected}, within {verdict.tolerance}")
