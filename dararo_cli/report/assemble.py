"""From results and a choice of view to a report's tables, figures and provenance."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from dararo_cli.errors import unknown_name
from dararo_cli.report import figures
from dararo_cli.report.document import Figure, Report, Table
from dararo_cli.report.measures import Measure, find_measure
from dararo_cli.report.sections import extra_sections
from dararo_cli.report.summary import Grid, Summary, summarise
from dararo_cli.report.tables import differences_table, means_table
from dararo_cli.store.results import Results

_SYNONYMS = {"alpha": "attack", "attacks": "attack", "data": "dataset", "methods": "method"}


@dataclass(frozen=True, eq=False)
class Analysis:
    """`axes` are the keys that figures are drawn against."""

    results: Results
    grid: Grid
    summaries: list[Summary]
    axes: list[str]
    baseline: str | None

    @classmethod
    def of(
        cls,
        results: Results,
        metrics: Sequence[str] = (),
        x: Sequence[str] = (),
        columns: str | None = None,
        baseline: str | None = None,
    ) -> "Analysis":
        """Whatever is not given comes from the spec's `report`."""
        spec = results.plans[0].spec
        view = spec["report"]
        grid = Grid(results, _key(columns or view["columns"] or "method", results.keys))
        baseline = baseline or (None if columns else view["baseline"])
        names = metrics or view["metrics"] or ([] if spec["study"] else ["error"])
        measures = dict.fromkeys(find_measure(name, results.frame) for name in names)
        axes = [_key(name, grid.stubs) for name in x or view["x"] if x or _key(name, results.keys) != grid.across]
        summaries = [summarise(grid, measure, baseline) for measure in measures]
        return cls(results, grid, summaries, axes or figures.varying_keys(grid), baseline)

    def summary(self, measure: Measure) -> Summary:
        known = (summary for summary in self.summaries if summary.measure == measure)
        return next(known, None) or summarise(self.grid, measure, self.baseline)

    def tables(self) -> list[Table]:
        tables: list[Table | Figure | None] = []
        for summary in self.summaries:
            tables.append(means_table(self.grid, summary))
            tables.append(differences_table(self.grid, summary, self.baseline))
        return [part for part in [*tables, *extra_sections(self.results)] if isinstance(part, Table)]

    def figures(self) -> list[Figure]:
        drawn: list[Table | Figure] = []
        if self.summaries:
            timed = [*self.summaries, self.summary(find_measure("seconds", self.results.frame))]
            for summary in {summary.measure: summary for summary in timed}.values():
                drawn += [figure for axis in self.axes for figure in figures.means(self.grid, summary, axis)]
            drawn += figures.choices(self.grid, self.axes[0])
        return [part for part in [*drawn, *extra_sections(self.results)] if isinstance(part, Figure)]

    def report(self, with_figures: bool) -> Report:
        plans = self.results.plans
        title = ", ".join(dict.fromkeys(plan.name for plan in plans))
        drawn = self.figures() if with_figures else []
        return Report(title, plans[0].spec["description"], self.tables(), drawn, _provenance(self.results))


def _key(name: str, keys: list[str]) -> str:
    for spelled in name, name.removeprefix("settings."), _SYNONYMS.get(name):
        if spelled in keys:
            return spelled
    raise unknown_name("axis", name, keys)


def _provenance(results: Results) -> dict[str, str]:
    trials = results.frame.drop_duplicates("id")
    facts = {"Trials": ", ".join(f"{count:,} {status}" for status, count in trials["status"].value_counts().items())}
    facts["Seed"] = ", ".join(dict.fromkeys(str(plan.spec["seed"]) for plan in results.plans))
    if "seconds" in trials:
        facts["Training time"] = f"{pd.to_numeric(trials['seconds'], errors='coerce').sum():,.1f} s in all"
    if "gap" in trials:
        facts["Largest certified gap"] = f"{pd.to_numeric(trials['gap'], errors='coerce').max():.1e}"
    for data in (data for plan in results.plans for data in plan.data):
        facts[f"Data: {data['name']}"] = f"{data['rows']:,} rows, target {data['target']}, SHA-256 {data['checksum']}"
    machines = [*(run["versions"] for run in results.runs), *trials.get("versions", pd.Series()).dropna()]
    versions = dict.fromkeys(f"{name} {version}" for machine in machines for name, version in machine.items())
    return facts | {"Versions": ", ".join(versions)}
