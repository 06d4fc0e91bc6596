"""Rerun the small experiments of regress.toml, and check their figures or accept them."""

import argparse
import io
import os
import sys
import tempfile
import time
import tomllib
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache

from dararo_cli.cli.main import main as dararo

HERE = Path(__file__).parent
CASES = tomllib.loads((HERE / "regress.toml").read_text("utf-8"))
DISTILBERT = "distilbert/distilbert-base-uncased"


def lacking(needs: str | None) -> str | None:
    """Nothing is downloaded, so that a host that is down cannot fail the check."""
    if needs and not os.environ.get("DARARO_DATA_DIR"):
        return "DARARO_DATA_DIR is not set"
    if needs == "distilbert" and not isinstance(try_to_load_from_cache(DISTILBERT, "model.safetensors"), str):
        return f"{DISTILBERT} is not in Hugging Face's cache"
    return None


def succeeds(*arguments: Any) -> bool:
    """Run a command, and show what it printed only if it fails."""
    printed = io.StringIO()
    try:
        with redirect_stdout(printed), redirect_stderr(printed):
            dararo(list(map(str, arguments)))
    except SystemExit as stop:
        if stop.code:
            print(printed.getvalue(), end="")
            return False
    return True


def passes(name: str, accept: bool) -> bool:
    case, expected = CASES[name], HERE / "expected" / f"{name}.csv"
    overrides = [f"--set={override}" for override in case["set"]]
    metrics = [f"--metric={metric}" for metric in case["metrics"]]
    action = ["--out", expected] if accept else ["--check", expected, "--tolerance", case["tolerance"]]
    # A sweep cannot see that dararo's own code has changed, so an old folder would pass with nothing rerun.
    with tempfile.TemporaryDirectory() as folder:
        swept = succeeds("sweep", HERE / f"{case.get('spec', name)}.yaml", "--out", folder, *overrides)
        return swept and succeeds("report", folder, *metrics, *action)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all of them")
    parser.add_argument("--accept", action="store_true", help="write the figures to expected/")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in CASES]:
        parser.error(f"regress.toml has no {', '.join(unknown)}. Choose from: {', '.join(CASES)}")
    os.environ["HF_HUB_OFFLINE"] = "1"
    failed = []
    for name in options.names or CASES:
        start = time.perf_counter()
        if reason := lacking(CASES[name].get("needs")):
            print(f"skipped   {name}: {reason}")
        elif passes(name, options.accept):
            print(f"{'accepted' if options.accept else 'ok':9} {name} ({time.perf_counter() - start:.0f} s)")
        else:
            print(f"FAILED    {name}")
            failed.append(name)
    if failed:
        advice = "" if options.accept else ". If the change is meant, `make regress-accept` keeps the new figures"
        sys.exit(f"Failed: {', '.join(failed)}{advice}")


if __name__ == "__main__":
    main()
