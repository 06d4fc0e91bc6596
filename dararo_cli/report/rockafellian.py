"""The tables and figures of training through wrong labels: early stopping, shifted weights, and accuracy by epoch."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from dararo_cli.report.document import Cell, Figure, Table
from dararo_cli.report.summary import label_text
from dararo_cli.store.results import Results

MOST_CELLS = 24

_COLOURS = {"train": "tab:red", "validation": "tab:orange", "test": "tab:blue"}


def reweighting(results: Results) -> list[Table | Figure]:
    sections: list[Table | Figure] = []
    curves, shifts = _having(results, "curves"), _having(results, "shifts")
    if len(curves):
        sections.append(_epoch_table(curves))
        rows = curves.groupby([key for key in curves.index.names if key != "method"], sort=False)
        for number, (_, row) in enumerate(list(rows)[:MOST_CELLS], 1):
            title = f"Accuracy by epoch: {_describe(row)}"
            sections.append(Figure(f"accuracy-by-epoch-{number}", title, partial(_draw_curves, row)))
    if len(shifts):
        sections.append(_shift_table(shifts))
    return sections


def _having(results: Results, name: str) -> pd.Series:
    """That detail of each finished trial that has it, indexed by the trial's cell. Test attacks do not change it."""
    if "details" not in results.frame:
        return pd.Series()
    trials = results.frame.dropna(subset="details").drop_duplicates(["id", *_keys(results)])
    keys = [key for key in _keys(results) if key != "trained_for" or trials[key].nunique() > 1]
    if trials.duplicated([*keys, "repeat"]).any():
        keys.insert(1, "attack")  # models that were trained for different attacks
    return trials.set_index(keys)["details"].map(lambda details: details.get(name)).dropna()


def _keys(results: Results) -> list[str]:
    return [key for key in results.keys if key != "attack"]


def _cells(details: pd.Series) -> Iterator[tuple[list[Cell], list[Any]]]:
    for labels, repeats in details.groupby(details.index.names, sort=False):
        yield [Cell(label_text(label)) for label in labels], repeats.tolist()


def _describe(row: pd.Series) -> str:
    first = row.index.to_frame().iloc[0].drop("method")
    return ", ".join(
        label_text(label) if key == "dataset" else f"{key} {label_text(label)}" for key, label in first.items()
    )


def _epoch_table(curves: pd.Series) -> Table:
    rows = []
    for labels, repeats in _cells(curves):
        test = np.array([repeat["test"] for repeat in repeats])
        stopped = [repeat["test"][np.argmax(repeat["validation"])] for repeat in repeats if "validation" in repeat]
        figures = [
            f"{100 * np.mean(values):.2f}" if len(values) else "n/a" for values in (test[:, -1], stopped, test.max(1))
        ]
        rows.append([*labels, *map(Cell, [str(len(repeats)), str(test.shape[1]), *figures])])
    header = [*map(str, curves.index.names), "repeats", "epochs", "last epoch", "best validation epoch", "oracle"]
    notes = [
        "Oracle: the best test accuracy of any epoch. It picks by the test rows, so no real run can attain it.",
        "These come from training, which may use bfloat16, so they can differ slightly from the saved model's.",
    ]
    return Table("Test accuracy by stopping rule (%)", header, rows, curves.index.nlevels, notes=notes)


def _shift_table(shifts: pd.Series) -> Table:
    rows = []
    for labels, repeats in _cells(shifts):
        updates = len(repeats[0]["counts"])
        for update in dict.fromkeys([1, min(2, updates), updates]):
            for kind in "corrupted", "clean":
                counts = np.mean([repeat["counts"][update - 1][kind] for repeat in repeats], axis=0)
                rows.append([*labels, Cell(str(update)), Cell(kind), *(Cell(f"{count:,.0f}") for count in counts)])
    edges = shifts.iloc[0]["edges"]
    bands = [f"under {edges[0]:g}", *(f"{low:g} to {high:g}" for low, high in pairwise(edges)), f"over {edges[-1]:g}"]
    header = [*map(str, shifts.index.names), "update", "rows", *bands]
    notes = ["The number of rows whose weight is that multiple of their first, as a mean over the finished repeats."]
    return Table("How far rows were reweighted", header, rows, shifts.index.nlevels + 2, notes=notes)


def _draw_curves(row: pd.Series, figure: Any) -> None:
    methods = row.groupby("method", sort=False)
    figure.set_size_inches(4.2 * len(methods), 3.4)
    panels = figure.subplots(1, len(methods), sharey=True, squeeze=False)[0]
    for axes, (method, repeats) in zip(panels, methods, strict=True):
        for name in repeats.iloc[0]:
            accuracy = 100 * np.mean([repeat[name] for repeat in repeats], axis=0)
            label = "test" if name == "test" else f"{name} (labels as given)"
            axes.plot(range(1, len(accuracy) + 1), accuracy, color=_COLOURS[name], linewidth=1.2, label=label)
        axes.set(title=str(method), xlabel="epoch")
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.legend(fontsize="small")
    panels[0].set_ylabel("accuracy (%)")
