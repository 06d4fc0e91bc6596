"""How long the commands take, each beside the least that its job needs.

Run `python benchmarks/commands.py`. It writes benchmarks/results/commands.md.
"""

import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

DARARO = str(Path(sys.executable).with_name("dararo"))
ENVIRONMENT = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

# Each reads the big file, and writes as many rows and columns as `predict` does.
PANDAS = "import pandas as pd; pd.read_csv('1000000.csv').iloc[:, [0, 1, -2, -1]].to_csv('copy.csv', index=False)"
ARROW = "from pyarrow import csv; csv.write_csv(csv.read_csv('1000000.csv').select([0, 1, 19, 20]), 'copy.csv')"
SCIKIT = """
import sys, pandas as pd
from sklearn.linear_model import LogisticRegressionCV
from sklearn.preprocessing import scale
rows = pd.read_csv(sys.argv[1]); y = rows.pop('default')
LogisticRegressionCV().fit(scale(pd.get_dummies(rows)), y)
"""


def write_table(rows, folder):
    """16 numeric and 4 nominal columns."""
    random = np.random.default_rng(rows)
    numbers = random.standard_normal((rows, 16))
    frame = pd.DataFrame((1000 * numbers).round(2)).add_prefix("amount")
    for column in range(4):
        frame[f"answer{column}"] = random.choice(["own", "rent", "family", "other"], rows)
    frame["default"] = np.where(numbers[:, :4].sum(axis=1) + random.logistic(size=rows) > 1, "yes", "no")
    frame.to_csv(folder / f"{rows}.csv", index=False)


def least_times(commands, folder, repeats):
    """The commands take turns, so that a busy moment does not favour one."""
    seconds = np.empty((repeats, len(commands)))
    for repeat, place in np.ndindex(seconds.shape):
        start = time.perf_counter()
        subprocess.run(commands[place], cwd=folder, env=ENVIRONMENT, check=True, capture_output=True)
        seconds[repeat, place] = time.perf_counter() - start
    return seconds.min(axis=0)


def cases():
    def python(code, *arguments):
        return [sys.executable, "-c", code, *arguments]

    def fit(rows):
        return f"fit {rows}.csv --attack l2:0.1 --out model.json"

    predict = "predict model.json 1000000.csv --out scores.csv"
    for rows in 1000, 10_000, 100_000:
        yield fit(rows), "LogisticRegressionCV in a script", python(SCIKIT, f"{rows}.csv"), 2
    yield "--help", "`import typer, rich`", python("import typer, rich"), 15
    yield "predict model.json 1000.csv", "`import pandas`", python("import pandas"), 15
    yield "attack model.json 1000.csv --attack l2:0.1", "`import pandas`", python("import pandas"), 15
    yield predict, "reading and writing with pandas", python(PANDAS), 3
    yield predict, "reading and writing with pyarrow", python(ARROW), 3


def main():
    lines = [
        "# Time of the commands\n",
        f"Written by `python benchmarks/commands.py`, on {os.cpu_count()} cores ({platform.machine()}) with Python "
        f"{platform.python_version()}. Each figure is the least wall time of several runs of a whole process, with the "
        "solver already compiled. A file is named for its number of rows, and has 16 numeric and 4 nominal columns.\n",
        "| command | seconds | beside | seconds | ratio |\n| --- | ---: | --- | ---: | ---: |",
    ]
    with tempfile.TemporaryDirectory() as scratch:
        for rows in 1000, 10_000, 100_000, 1_000_000:
            write_table(rows, Path(scratch))
        for command, name, floor, repeats in cases():
            ours, theirs = least_times([[DARARO, *command.split()], floor], scratch, repeats)
            lines.append(f"| `dararo {command}` | {ours:.3f} | {name} | {theirs:.3f} | {ours / theirs:.2f} |")
            print(lines[-1], flush=True)
    (Path(__file__).parent / "results" / "commands.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
