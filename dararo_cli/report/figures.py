"""Figures of a measure, or of the selected hyperparameters, against one key. The other keys give the panels."""

import math
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dararo_cli.arrays import Floats, Ints
from dararo_cli.attack import Attack
from dararo_cli.report.document import Figure
from dararo_cli.report.measures import HYPERPARAMETERS, Measure
from dararo_cli.report.summary import Grid, Summary, label_text
from dararo_cli.report.tables import unit_note

PANELS_A_FIGURE = 12
MAX_PANELS = 48

_MARKERS = "osD^vPX*<>"


@dataclass(frozen=True, eq=False)
class Panel:
    """Rows of the grid at places `x`. Without `names` the axis is numeric, and points are joined."""

    title: str
    rows: Ints
    x: Floats
    names: list[str] | None
    label: str


def varying_keys(grid: Grid) -> list[str]:
    """The axes that take several values, else the attack if it does, else the data set."""
    varying = [key for key in grid.stubs if grid.rows[key].nunique() > 1]
    axes = [key for key in varying if key not in ("dataset", "attack", "trained_for")]
    return axes + (["attack"] if "attack" in varying else []) or ["dataset" if "dataset" in grid.stubs else "method"]


def means(grid: Grid, summary: Summary, key: str) -> list[Figure]:
    measure = summary.measure
    scale = 100 if measure.percent else 1
    shown = np.where(np.isfinite(summary.mean), summary.mean * scale, np.nan)
    spread = summary.sd * scale * (measure.name != "covered")
    flagged = ~summary.whole | (grid.empty > 0)

    def plot(axes: Any, panel: Panel, column: int, x: Floats, style: dict[str, Any]) -> None:
        y, hollow = shown[panel.rows, column], flagged[panel.rows, column]
        bars = spread[panel.rows, column]
        axes.errorbar(x, y, bars, linestyle="" if panel.names else "-", linewidth=1.2, elinewidth=0.7, **style)
        axes.plot(x[hollow], y[hollow], linestyle="", markerfacecolor="white", zorder=3, **style)
        if measure.name in ("seconds", "gap") and np.nanmax(shown) > 10 * np.nanmin(shown) > 0:
            axes.set_yscale("log")

    notes = ["Bars are one standard deviation."] if np.nansum(spread) else []
    if (flagged & ~np.isnan(shown)).any():
        notes.append("Hollow points have unfinished trials or an empty intersection.")
    return _figures(grid, key, measure.name, measure.label, ~np.isnan(shown).all(0), plot, notes)


def choices(grid: Grid, key: str) -> list[Figure]:
    """For each hyperparameter that cross-validation chose, a dot for each repeat."""
    frame, figures = grid.frame, []
    searched = grid.recorded("candidates") > 1
    searched_by_users = dict.fromkeys(name for names in grid.recorded("settings.grid").dropna() for name in names)
    for name in [*HYPERPARAMETERS, *searched_by_users]:
        if name in frame and name not in grid.stubs:
            is_fixed = grid.recorded(f"settings.{name}").map(lambda given: isinstance(given, list) and len(given) == 1)
            chosen = frame[name].where(searched & ~is_fixed)
            if chosen.notna().any():
                figures += _choice_figures(grid, key, name, chosen)
    return figures


def _choice_figures(grid: Grid, key: str, name: str, chosen: pd.Series) -> list[Figure]:
    levels = sorted(chosen.dropna().unique(), key=lambda level: (isinstance(level, str), level))
    ordinal = len(levels) <= 12 or any(isinstance(level, str) for level in levels)
    if ordinal:
        heights = grid.arrange(chosen.map({level: place for place, level in enumerate(levels)}).astype(float))
    else:
        heights = grid.arrange(Measure(name, name).values(chosen.to_frame(name)))
    endless = np.isinf(heights)
    top = 1.15 * np.nanmax(np.where(endless, 0, heights))
    heights[endless] = top
    jitter = np.linspace(-0.25, 0.25, heights.shape[2] + 2)[1:-1] * ordinal

    def plot(axes: Any, panel: Panel, column: int, x: Floats, style: dict[str, Any]) -> None:
        dots = heights[panel.rows, column] + jitter
        axes.plot(np.repeat(x, dots.shape[1]), dots.ravel(), linestyle="", alpha=0.55, markeredgewidth=0, **style)
        if ordinal:
            axes.set_yticks(range(len(levels)), [f"{v:.3g}" if isinstance(v, float) else str(v) for v in levels])
            axes.set_ylim(-0.5, len(levels) - 0.5)
        elif endless.any():
            axes.axhline(top, color="grey", linestyle=":", linewidth=0.8)

    notes = ["A dot for each repeat."] + ["The dotted line is infinity."] * bool(endless.any())
    return _figures(grid, key, f"selected-{name}", f"Selected {name}", ~np.isnan(heights).all((0, 2)), plot, notes)


def _figures(
    grid: Grid, key: str, name: str, label: str, has_values: Any, plot: Callable[..., None], notes: list[str]
) -> list[Figure]:
    if not has_values.any():
        return []
    panels = _panels(grid, key)
    if len(panels) > MAX_PANELS:
        notes = [*notes, f"Only the first {MAX_PANELS} of {len(panels)} panels are drawn."]
    shows_radius = (grid.frame["attack"] != "none").any() or any("epsilon" in text for text in [name, *grid.stubs])
    caption = " ".join(notes + (unit_note(grid) if shows_radius else []))
    figures = []
    for start in range(0, min(len(panels), MAX_PANELS), PANELS_A_FIGURE):
        stem = re.sub(r"[^A-Za-z0-9]+", "-", f"{name} by {key}") + (f"-{start // PANELS_A_FIGURE + 1}" if start else "")
        some = panels[start : start + PANELS_A_FIGURE]
        draw = partial(_draw, grid, some, np.flatnonzero(has_values), plot, label, caption)
        figures.append(Figure(stem, f"{label} by {key}", draw))
    return figures


def _panels(grid: Grid, key: str) -> list[Panel]:
    rows = grid.rows
    others = [other for other in grid.stubs if other != key and rows[other].nunique() > 1]
    panels = []
    for values, part in rows.groupby(others, sort=False) if others else [((), rows)]:
        named = zip(others, map(label_text, values), strict=True)
        title = ", ".join(text if other in ("dataset", "method") else f"{other} {text}" for other, text in named)
        labels = list(part[key])
        norms = {attack.norm for attack in map(Attack.parse, labels) if attack.alpha} if key == "attack" else set()
        if len(norms) == 1 and len(labels) > 2:
            x, label = np.array([Attack.parse(text).alpha for text in labels]), f"{norms.pop()} attack radius"
        elif all(isinstance(value, int | float) for value in labels) and len(labels) > 1:
            x, label = np.array(labels, dtype=float), key
        else:
            names = [textwrap.shorten(label_text(value), 40, placeholder="…") for value in labels]
            panels.append(Panel(title, part.index.to_numpy(), np.arange(len(labels), dtype=float), names, key))
            continue
        panels.append(Panel(title, part.index.to_numpy()[np.argsort(x)], np.sort(x), None, label))
    return panels


def _draw(
    grid: Grid, panels: list[Panel], columns: Ints, plot: Callable[..., None], label: str, caption: str, canvas: Any
) -> None:
    widest = max(len(panel.names or ()) for panel in panels)
    panel_width = min(max(3.2 if len(panels) > 1 else 4.8, widest * max(0.6, 0.12 * len(columns))), 10)
    across = min(len(panels), max(int(10 // panel_width), 1), 2 if len(panels) == 4 else 3)
    down = math.ceil(len(panels) / across)
    canvas.set_size_inches(across * panel_width + 0.4, down * 2.6 + 0.8)
    styles = {
        column: {"color": f"C{column}", "marker": _MARKERS[column % len(_MARKERS)], "markersize": 4.5}
        for column in columns
    }
    for place, panel in enumerate(panels):
        axes = canvas.add_subplot(down, across, place + 1)
        logarithmic = _lay_out_x(axes, panel)
        for order, column in enumerate(columns):
            side = (order - (len(columns) - 1) / 2) / len(columns)  # methods stand apart, so that none hides another
            step = 0.6 if panel.names else 0.03 * np.ptp(np.log(panel.x) if logarithmic else panel.x)
            x = panel.x * math.exp(side * step) if logarithmic else panel.x + side * step
            plot(axes, panel, column, x, styles[column])
        axes.set(title=textwrap.fill(panel.title, int(14 * panel_width)), xlabel=panel.label)
        axes.set_ylabel(textwrap.fill(label, 30) if place % across == 0 else "")
    handles = [axes.plot([], [], linestyle="", **style)[0] for style in styles.values()]
    names = [grid.columns[column] for column in columns]
    fitting = int(across * panel_width / (0.5 + 0.07 * max(map(len, names))))
    title = None if grid.across == "method" else grid.across
    canvas.legend(
        handles,
        names,
        loc="outside upper center",
        ncols=max(fitting, 1),
        title=title,
        handletextpad=0.1,
        columnspacing=1,
    )
    canvas.supxlabel(textwrap.fill(caption, int(18 * across * panel_width)), size=7.5, color="#555555")


def _lay_out_x(axes: Any, panel: Panel) -> bool:
    """Return whether the scale is logarithmic."""
    if panel.names:
        slanted = len(panel.names) > 1 and sum(map(len, panel.names)) > 36
        every = math.ceil(len(panel.names) / 40)
        turn = {"rotation": 30, "ha": "right"} if slanted else {}
        axes.set_xticks(panel.x[::every], panel.names[::every], **turn)
        axes.set_xlim(-0.5, len(panel.names) - 0.5)
        axes.grid(False, axis="x")
        return False
    if logarithmic := bool(panel.x[0] > 0 and panel.x[-1] >= 20 * panel.x[0]):
        axes.set_xscale("log")
    if len(panel.x) <= 7 and (logarithmic or np.diff(panel.x).min() > 0.09 * np.ptp(panel.x)):
        axes.set_xticks(panel.x)
        axes.xaxis.set_major_formatter("{x:.4g}")
    return logarithmic
