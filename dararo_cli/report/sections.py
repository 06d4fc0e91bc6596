"""The tables and figures that only some methods have. Each source returns none for results that are not its own."""

from collections.abc import Callable, Sequence

from dararo_cli.report.document import Figure, Table
from dararo_cli.report.rockafellian import reweighting
from dararo_cli.report.rockafellian_examples import worked_examples
from dararo_cli.store.results import Results

SOURCES: list[Callable[[Results], Sequence[Table | Figure]]] = [reweighting, worked_examples]


def extra_sections(results: Results) -> list[Table | Figure]:
    return [section for source in SOURCES for section in source(results)]
