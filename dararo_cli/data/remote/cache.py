"""One checksummed copy of each download, so that later runs need no network."""

import hashlib
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from dararo_cli.atomic import replacing, write_text
from dararo_cli.errors import DararoError, InputError
from dararo_cli.norms import parse_number

VERSION = 1
TIME_LIMITS = {"DARARO_FETCH_SILENCE": 30, "DARARO_FETCH_LIMIT": 1800}


@dataclass(frozen=True)
class Copy:
    """A downloaded file, and what its service says about the columns."""

    file: str
    target: str | None = None
    ids: list[str] = field(default_factory=list)
    nominal: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    sha256: str = ""
    version: int = VERSION


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "dararo"
    return Path(os.environ.get("DARARO_CACHE_DIR") or default).expanduser()


def seconds(variable: str) -> float:
    try:
        limit = parse_number(os.environ.get(variable) or TIME_LIMITS[variable])
    except InputError:
        limit = math.nan
    if not 0 < limit <= 1e6:
        raise InputError(f"{variable} must be a number of seconds, above 0 and at most a million")
    return limit


def cached_copy(address: str, refresh: bool = False) -> Copy:
    """The copy of `openml:ID`, `uci:ID` or `huggingface:REPO`. It is downloaded if it is absent or damaged."""
    folder = cache_folder() / address.replace(":", "-").replace("/", "-")
    if not refresh and (copy := _intact(folder)):
        return copy
    from filelock import FileLock

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock", timeout=2 * seconds("DARARO_FETCH_LIMIT")):
            # Another process may have finished the download while this one waited.
            return (not refresh and _intact(folder)) or _download(address, folder)
    except OSError as error:
        raise DararoError(f"cannot keep {address} in {folder}: {error}. DARARO_CACHE_DIR moves the cache") from error


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _intact(folder: Path) -> Copy | None:
    try:
        copy = Copy(**json.loads((folder / "copy.json").read_bytes()))
        if copy.version == VERSION and _sha256(folder / copy.file) == copy.sha256:
            return replace(copy, file=str(folder / copy.file))
    except (OSError, ValueError, TypeError):
        pass
    return None


def _download(address: str, folder: Path) -> Copy:
    for abandoned in folder.glob("partial-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix="partial-", dir=folder) as scratch:
        copy = _run_client(address, Path(scratch))
        fetched = Path(copy.file)
        digest = _sha256(fetched)
        # The name follows the content, so the old copy stays whole until copy.json points away from it.
        kept = folder / f"data-{digest[:16]}{fetched.suffix}"
        with replacing(kept) as partial:
            fetched.replace(partial)
    copy = replace(copy, file=kept.name, sha256=digest)
    write_text(folder / "copy.json", json.dumps(asdict(copy), indent=1))
    for old in set(folder.glob("data-*")) - {kept}:
        old.unlink()
    return replace(copy, file=str(kept))


def _run_client(address: str, scratch: Path) -> Copy:
    """The clients have no deadline and keep global state, so each runs in a process that can be stopped."""
    limit = seconds("DARARO_FETCH_LIMIT")
    arguments = [address, str(scratch.absolute()), str(seconds("DARARO_FETCH_SILENCE"))]
    command = [sys.executable, "-P", "-m", "dararo_cli.data.remote.clients", *arguments]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=limit, env=_environment())
    except subprocess.TimeoutExpired:
        raise DararoError(
            f"{address} was not downloaded within {limit:g} seconds. Try again, or raise DARARO_FETCH_LIMIT"
        ) from None
    if done.returncode:
        last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise DararoError(f"the download of {address} stopped with status {done.returncode}: {last_words}")
    outcome = json.loads((scratch / "outcome.json").read_bytes())
    if "refused" in outcome:
        raise InputError(outcome["refused"])
    if "failed" in outcome:
        raise DararoError(
            f"could not download {address}: {outcome['failed']}. Try again later, or set DARARO_DATA_DIR to a mirror"
        )
    return Copy(**outcome)


def _environment() -> dict[str, str]:
    """This process's variables and import path, and any server that its program has set on a client."""
    settings = {
        "DARARO_OPENML_SERVER": getattr(sys.modules.get("openml.config"), "server", ""),
        "DARARO_UCI_SERVER": getattr(sys.modules.get("ucimlrepo.fetch"), "API_BASE_URL", ""),
    }
    return {**settings, **os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
