import pytest

HEADER = "dataset,attack,method,error_mean"


@pytest.fixture
def check(folder_of, report, tmp_path):
    cells = {("d", "a"): [{"error": 0.1, "auc": 0.9}, {"error": 0.3, "auc": 0.7}], ("d", "b"): [0.5, None]}
    folder = folder_of(cells | {("d", "c"): [{"error": None}] * 2})

    def check(text, code, *flags):
        (tmp_path / "expected.csv").write_text(text)
        return report(folder, "--check", tmp_path / "expected.csv", *flags, code=code)

    return check


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\nd,l2:0.1,a,0.2009\nd,l2:0.1,c,\n",
        f"{HEADER},auc_mean,error_sd,repeats,seconds_mean\nd,L2:1/10,a,0.2,0.8,0.1414,2,99\n",
        f"{HEADER},tolerance\nd,l2:0.1,a,0.25,0.05\n",
        "\ufeffDataset;Attack;Method;Error_Mean\r\nd;l2:0.1;a;0,2\r\n",
    ],
)
def test_figures_within_their_tolerance_pass(check, text):
    assert check(text, 0) == ""


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (f"{HEADER}\nd,l2:0.1,a,0.202\n", "error_mean 0.202 0.2 -0.002 0.001"),
        (f"{HEADER},auc_mean\nd,l2:0.1,a,0.2,0.9\n", "auc_mean 0.9 0.8"),
        (f"{HEADER},repeats\nd,l2:0.1,a,0.2,3\n", "repeats 3 2"),
        (f"{HEADER}\nd,l2:0.2,a,0.2\n", "present missing"),
        (f"{HEADER}\nd,l2:0.1,b,0.5\n", "unfinished trials 0 1"),
        (f"{HEADER}\nd,l2:0.1,c,0.5\n", "error_mean 0.5 n/a"),
        (f"{HEADER}\nd,l2:0.1,a,\n", "error_mean n/a 0.2"),
    ],
)
def test_a_cell_that_moved_or_is_missing_is_printed(check, text, shown):
    assert shown in " ".join(check(text, 1).split())


def test_the_tolerance_flag(check):
    assert check(f"{HEADER}\nd,l2:0.1,a,0.202\n", 0, "--tolerance", "0.002") == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER}\n", "expected.csv"),
        ("dataset,attack,method,error\nd,l2:0.1,a,0.2\n", "nothing to check"),
        ("dataset,method,error_mean\nd,a,0.2\n", "has no attack"),
        (f"{HEADER}\nd,l2:0.1,a,low\n", "'low'"),
    ],
)
def test_a_file_that_checks_nothing_is_bad_input(check, text, message):
    assert message in check(text, 2)
