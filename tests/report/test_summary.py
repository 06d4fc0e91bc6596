import io
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dararo_cli.report.paired import half_width

NO_BLOCKS = np.full(1, np.nan)


def long(report, *arguments):
    return pd.read_csv(io.StringIO(report(*arguments, "--format", "csv"))).set_index(["dataset", "method"])


def test_means_deviations_and_ranks(folder_of, report):
    errors = np.random.default_rng(0).random((4, 3, 5))
    folder = folder_of({(f"d{row}", f"m{column}"): errors[row, column] for row, column in np.ndindex(4, 3)})
    table = long(report, folder)
    assert list(table["error_mean"]) == pytest.approx(errors.mean(2).ravel())
    assert list(table["error_sd"]) == pytest.approx(errors.std(2, ddof=1).ravel())
    assert list(table["error_mark"] == "best") == list((errors.mean(2) == errors.mean(2).min(1, keepdims=True)).ravel())
    ranks = re.search(r"mean rank(.*)", report(folder))[1].split()
    assert ranks == [f"{rank:.2f}" for rank in stats.rankdata(errors.mean(2), axis=1).mean(0)]
    assert list(long(report, folder, "--metric", "accuracy")["accuracy_mark"] == "best") == list(
        table["error_mark"] == "best"
    )


def test_differences_are_paired_and_overlap_widens_them(folder_of, report):
    luck = np.array([0.1, 0.3, 0.2, 0.4, 0.15, 0.25])
    worse = luck + np.array([0.01, 0.03, 0.005, 0.02, 0.0, 0.025])
    cells = {("d", "a"): luck, ("d", "b"): worse}
    apart = long(report, folder_of(cells, overlap=0)).loc["d", "b"]
    low, high = stats.ttest_rel(worse, luck).confidence_interval()
    assert [apart["error_difference_low"], apart["error_difference_high"]] == pytest.approx([low, high])
    assert low > 0 and pd.isna(apart["error_mark"])

    shared = long(report, folder_of(cells, overlap=0.5), "--baseline", "b")
    assert shared.loc[("d", "b"), "error_mark"] == "tie"
    widened = (high - low) / 2 * np.sqrt(1 + 6 * 0.5)
    assert shared.loc[("d", "a"), "error_difference_high"] == pytest.approx(-(low + high) / 2 + widened)


def test_two_equally_good_methods_are_rarely_told_apart_on_overlapping_splits():
    random = np.random.default_rng(1)
    by_row = random.standard_normal((2000, 1, 100))
    tested = random.random((2000, 10, 100)).argsort(-1) < 40
    differences = (by_row * tested).sum(-1) / 40

    def false_alarms(overlap):
        return np.mean(np.abs(differences.mean(-1)) > half_width(differences, overlap, NO_BLOCKS))

    assert false_alarms(0.0) > 0.3
    assert 0.035 < false_alarms(40 / 60) < 0.065


def test_on_one_fixed_test_set_identical_repeats_are_no_evidence(folder_of, report):
    blocks = {"a": np.array([0.1, 0.3, 0.1, 0.2, 0.3]), "b": np.array([0.2, 0.2, 0.2, 0.2, 0.3])}
    cells = {
        ("d", name): [{"error": errors.mean(), "blocks": [{"error": error} for error in errors]}] * 4
        for name, errors in blocks.items()
    }
    row = long(report, folder_of(cells, overlap=0)).loc["d", "b"]
    assert row["error_mark"] == "tie"
    assert row["error_difference_high"] == pytest.approx(
        stats.ttest_rel(blocks["b"], blocks["a"]).confidence_interval()[1]
    )


@pytest.mark.parametrize("form", [[], ["--format", "md"], ["--format", "latex"], ["--format", "html"]])
def test_every_form_says_what_is_missing_and_what_the_unit_is(folder_of, report, form):
    folder = folder_of(
        {
            ("d", "partial"): [0.01, None, {"status": "failed"}],
            ("d", "static"): [0.2, 0.2, {"error": 0.2, "details": {"balls_meet": False}}],
            ("d", "forest"): [{"error": None}] * 3,
            ("d", "plain"): [0.3] * 3,
        }
    )
    text = report(folder, *form)
    for said in "1 of 3 repeats, 1 failed, 1 missing", "empty intersection in 1 of 3", "n/a", "radii: metres":
        assert said in text
    table = long(report, folder).loc["d"]
    assert list(table.loc["partial", ["repeats", "failed", "missing"]]) == [1, 1, 1]
    assert list(table.index[table["error_mark"] == "best"]) == ["static"]


def test_folders_with_different_methods_merge(folder_of, report):
    table = long(report, folder_of({("d", "a"): [0.1, 0.2]}), folder_of({("d", "b"): [0.3, 0.4], ("e", "b"): [0, 1]}))
    assert table["error_mean"].to_dict() == {("d", "a"): 0.15, ("d", "b"): 0.35, ("e", "b"): 0.5}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--metric", "eror"], "Did you mean 'error'"),
        (["--format", "pdf"], "md, csv, latex, html"),
        (["--baseline", "b"], "unknown baseline"),
        (["--x", "size"], "unknown axis"),
        (["--out", "table.docx"], "name a file that ends in"),
        (["--name", "other"], "unknown experiment"),
        (["nowhere"], "nowhere holds no results"),
    ],
)
def test_bad_flags(folder_of, report, flags, message):
    assert message in report(folder_of({("d", "a"): [0.1]}), *flags, code=2)
