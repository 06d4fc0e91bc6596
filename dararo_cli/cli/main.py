"""The `dararo` command: its subcommands, and the one place where failures become exit codes."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

from dararo_cli.cli.terminal import fail
from dararo_cli.errors import DararoError, InputError

COMMANDS = {
    "Models": ("fit", "attack", "predict"),
    "Experiments": ("init", "sweep", "report", "fetch"),
}

app = typer.Typer(
    help="Certified classifiers that survive little data, attacks and wrong labels.",
    epilog="Try: dararo fit wdbc --attack l2:0.1",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for panel, names in COMMANDS.items():
    for name in names:
        if find_spec(f"dararo_cli.cli.{name}"):
            app.command(rich_help_panel=panel)(getattr(import_module(f"dararo_cli.cli.{name}"), name))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"dararo {version('dararo')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Run one command. Exit with 0 for success, 2 for bad input and 1 for any other failure."""
    os.environ.setdefault("POT_BACKEND_DISABLE_PYTORCH", "1")  # or the transport library imports torch
    try:
        app(arguments, prog_name="dararo")
    except (DararoError, OSError, MemoryError) as error:
        if os.environ.get("DARARO_TRACEBACK"):
            raise
        fail(str(error) or "out of memory")
        bad_input = InputError, FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError
        sys.exit(2 if isinstance(error, bad_input) else 1)
