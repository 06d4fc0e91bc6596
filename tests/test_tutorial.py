"""Runs the code of the user docs, and compares what the commands print with what the pages show."""

import re
import shlex
from pathlib import Path

import pytest

from dararo_cli.cli.main import main

DOCS = Path(__file__).parents[1] / "docs"
NUMBER = r"([-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?)"


def matches(shown, printed):
    """Spacing is free, `...` stands for anything, and numbers may differ in their last digits."""
    parts = re.split(NUMBER, " ".join(shown.split()))
    pattern = NUMBER.join(re.escape(text).replace(r"\.\.\.", ".*?") for text in parts[::2])
    found = re.fullmatch(pattern, " ".join(printed.split()))
    return found and list(map(float, found.groups())) == pytest.approx(list(map(float, parts[1::2])), rel=0.02)


def test_the_comparison_can_fail():
    assert matches("loss  0.250..., gap ...", "loss 0.25012, gap 1e-7")
    assert not matches("error 12.0%", "error 12.5%")
    assert not matches("error 12.0%", "loss 12.0%")


@pytest.mark.parametrize(
    ("page", "part"),
    [("../README.md", 0), ("tutorial.md", 0), ("tutorial.md", 1), ("python.md", 0), ("wrong-labels.md", 0)],
)
def test_the_page_runs_as_written(page, part, tmp_path, monkeypatch, capsys, request):
    if part:
        request.getfixturevalue("mirror")
    text = (DOCS / page).read_text("utf-8").split("## A decision that people game")[part]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    blocks, names = re.findall(r"^```(python|console|yaml)\n(.*?)^```", text, re.M | re.S), {}
    assert len(blocks) >= 2
    for language, block in blocks:
        if language == "python":
            exec(block, names)
            continue
        if language == "yaml" and block.startswith("# "):
            Path(block.split()[1]).write_text(block, "utf-8")
        for command, shown in re.findall(r"^\$ dararo (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
            capsys.readouterr()
            with pytest.raises(SystemExit) as stop:
                main(shlex.split(command))
            printed = capsys.readouterr()
            assert stop.value.code == 0, printed.err
            remaining = iter(printed.out.splitlines())
            for line in shown.splitlines():
                if line not in ("", "..."):
                    assert any(matches(line, other) for other in remaining), f"{line!r} is not in:\n{printed.out}"


def test_every_link_between_pages_leads_somewhere():
    pages = [*DOCS.glob("*.md"), DOCS.parent / "README.md"]
    for page in pages:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
                slugs = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in slugs, f"{page.name} links to {target}#{anchor}"
