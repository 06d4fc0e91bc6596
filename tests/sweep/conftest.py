import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from dararo_cli.cli.main import main
from dararo_cli.store.results import load_results

# A user's own method. It logs each fit, and misbehaves when a file in the folder tells it to.
PROBE = """
import os, signal, time
from pathlib import Path
import numpy as np

class Probe:
    def __init__(self, folder, tag="a", seed=0):
        self.folder, self.tag, self.seed = Path(folder), tag, seed

    def fit(self, X, y):
        with (self.folder / "fits.log").open("a") as log:
            log.write(f"{self.tag} {self.seed} {os.getpid()} {os.getppid()}\\n")
        print("noise on stdout")
        order = self.folder / f"order-{self.tag}"
        exec(order.read_text() if order.exists() else "")
        self.coef_ = X[y == 1].mean(0) - X[y == 0].mean(0) + np.random.standard_normal(X.shape[1]) * ord(self.tag) / 300
        self.intercept_ = 0.0

    def predict(self, X):
        return (X @ self.coef_ > 0).astype(int)
"""
COMMAND = [sys.executable, "-c", "from dararo_cli.cli.main import main; main()"]


class Lab:
    """A folder with a table, the probe, and a spec of two probes with 6 repeats: 12 trials."""

    def __init__(self, path, capsys):
        self.path, self.capsys, self.started = path, capsys, []
        self.spec, self.out = path / "spec.yaml", path / "out"
        rows = [f"{i % 7 + i % 2},{i * 37 % 11 / 3 + i % 2},{i * 13 % 5},{'yes' if i % 2 else 'no'}" for i in range(80)]
        (path / "rows.csv").write_text("\n".join(["a,b,c,label", *rows]) + "\n")
        (path / "probe.py").write_text(PROBE)
        self.write_spec("ab")

    def write_spec(self, tags, more=""):
        methods = [f"  - {{method: 'probe:Probe', name: {tag}, tag: {tag}, folder: '{self.path}'}}\n" for tag in tags]
        self.spec.write_text(f"data: rows.csv\nattacks: l2:0.1\nrepeats: 6\nmethods:\n{''.join(methods)}{more}")

    def order(self, tag, code):
        (self.path / f"order-{tag}").write_text(code)

    def run(self, *arguments):
        self.capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *self.capsys.readouterr()

    def sweep(self, *more, out=None):
        return self.run("sweep", self.spec, "--out", out or self.out, *more)

    def start(self, *more, **options):
        return self.spawn([*COMMAND, "sweep", self.spec, "--out", self.out, *more], **options)

    def spawn(self, command, **options):
        options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True} | options
        # A test run in the background would otherwise hand down an ignored SIGINT.
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        self.started.append(subprocess.Popen(command, **options))
        signal.signal(signal.SIGINT, previous)
        return self.started[-1]

    def table(self, *folders):
        code, out, err = self.run("report", *(folders or [self.out]), "--format", "csv")
        assert code == 0, err
        return out

    def log(self):
        log = self.path / "fits.log"
        return [line.split() for line in log.read_text().splitlines()] if log.exists() else []

    def fits(self):
        """The trials that started since the last call."""
        fits = sorted((tag, int(seed)) for tag, seed, *_ in self.log())
        (self.path / "fits.log").unlink(missing_ok=True)
        return fits

    def saved(self):
        if not list(self.out.glob("plans/[0-9a-f]*.json")):
            return []
        done = load_results(self.out).query("status == 'ok'")
        return sorted((row.method, int(row.trial_seed)) for row in done.itertuples())

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def is_running(self, pid):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
        return bool(state.strip()) and "Z" not in state

    def finishes_as(self, undisturbed, *more):
        """Run again: only the trials that were not saved may start, and the table must be the undisturbed one."""
        table, every_trial = undisturbed
        saved = self.saved()
        self.fits()
        for order in self.path.glob("order-*"):
            order.unlink()
        assert self.sweep(*more)[0] == 0
        assert sorted(self.fits() + saved) == every_trial
        assert self.table() == table


@pytest.fixture
def lab(tmp_path, capsys):
    lab = Lab(tmp_path, capsys)
    yield lab
    for process in lab.started:
        process.kill()
        process.wait()


_undisturbed = []


@pytest.fixture
def undisturbed(tmp_path_factory, capsys):
    """The table and the trials of one quiet run with one job."""
    if not _undisturbed:
        quiet = Lab(Path(tmp_path_factory.mktemp("quiet")), capsys)
        assert quiet.sweep("--jobs", "1")[0] == 0
        _undisturbed.extend([quiet.table(), quiet.fits()])
        assert len(set(_undisturbed[1])) == 12
    return _undisturbed
