"""A report as one page that needs no other file, no network and no script."""

import base64

from jinja2 import Environment, PackageLoader, StrictUndefined

from dararo_cli.report.document import Report, visible


def render(report: Report, drawings: list[bytes]) -> str:
    """`drawings` has each figure as SVG."""
    pages = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(str(value)),
    )
    encoded = [base64.b64encode(drawing).decode() for drawing in drawings]
    pictures = [(figure.title, picture) for figure, picture in zip(report.figures, encoded, strict=True)]
    return pages.get_template("page.html.jinja").render(report=report, pictures=pictures) + "\n"
