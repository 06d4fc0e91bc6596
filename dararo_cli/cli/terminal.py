"""Printing. Results go to stdout, and notes and progress to stderr. Users' text is never read as markup."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


@cache
def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def plain(value: object, style: str = "") -> "Text":
    """Text that shows as it is, with control characters spelt out."""
    from rich.text import Text

    return Text(_printable(value), style=style)


def _printable(value: object) -> str:
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], str(value))


def note(message: str) -> None:
    typer.secho(_printable(message), sys.stderr, dim=True)


def warn(message: str) -> None:
    typer.echo(f"{typer.style('Warning:', 'yellow', bold=True)} {_printable(message)}", sys.stderr)


def fail(message: str) -> None:
    typer.echo(f"{typer.style('Error:', 'red', bold=True)} {_printable(message)}", sys.stderr)


def heading(title: str, gap: bool = True) -> None:
    if gap:
        console().print()
    console().print(plain(title, "bold"), soft_wrap=True)


def footnote(message: str) -> None:
    console().print(plain(f" {message}", "dim"), soft_wrap=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> "Table":
    """A table whose first `left` columns hold names, and the others numbers."""
    from rich import box
    from rich.table import Table

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, header_style="dim")
    for position, title in enumerate(header):
        grid.add_column(plain(title), justify="left" if position < left else "right", overflow="fold")
    for row in rows:
        grid.add_row(*map(plain, row))
    return grid


def facts(pairs: Iterable[tuple[str, object]]) -> "Table":
    """Labelled values, one a line."""
    from rich.table import Table

    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="cyan", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, value in pairs:
        grid.add_row(plain(f" {label}"), plain(value))
    return grid


def percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}%"


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))  # noqa: T201
