"""How the review writes its numbers and tables."""

from collections.abc import Iterable, Sequence

from dararo_cli.report.document import Cell, Table


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def between(low: float, high: float) -> str:
    return f"{100 * low:.1f} to {100 * high:.1f}%"


def table(title: str, header: Sequence[str], lines: Iterable[Sequence[str]], note: str = "", stubs: int = 1) -> Table:
    rows = [[Cell(text) for text in line] for line in lines]
    return Table(title, list(header), rows, stubs, notes=[note] if note else [])
