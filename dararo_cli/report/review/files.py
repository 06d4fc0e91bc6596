"""The review's two formats. Neither needs another file."""

from collections.abc import Callable

from dararo_cli.report.document import Report
from dararo_cli.report.formats import markdown


def _html(report: Report) -> str:
    from dararo_cli.report.formats import html
    from dararo_cli.report.formats.images import render_images

    figures = [figure for section in report.sections for figure in section.figures]
    return html.render(report, [render_images(figure, ["svg"])["svg"] for figure in figures])


FORMATS: dict[str, Callable[[Report], str]] = {"html": _html, "md": markdown.render}
