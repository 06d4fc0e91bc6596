import json

import pytest

from dararo_cli.store.results import load_results


def would_run(lab, *more):
    code, out, err = lab.sweep("--dry-run", *more)
    assert code == 0, err
    return out.splitlines()


def test_dry_run_lists_the_trials_and_writes_nothing(lab):
    assert would_run(lab)[7] == "rows, attack l2:0.1, b, repeat 1"
    assert len(would_run(lab)) == 12
    assert not lab.out.exists() and not lab.fits()


def test_only_what_is_new_runs(lab, undisturbed):
    assert lab.sweep("--jobs", "2")[0] == 0
    assert [lab.table(), lab.fits()] == undisturbed
    assert would_run(lab) == []
    assert would_run(lab, "--set", "name=other", "--set", "data.name=other", "--set", "methods.a.name=z") == []
    assert would_run(lab, "--time-limit", "5", "--set", "report.metrics=auc") == []
    assert len(would_run(lab, "--set", "repeats=8")) == 4
    for change in "seed=1", "split.test=0.5", "scale=none", "attacks=l2:0.2", "corrupt=0.1", "data.ignore=c":
        assert len(would_run(lab, "--set", change)) == 12, change

    lab.write_spec("cba")
    assert lab.sweep("--jobs", "1")[0] == 0
    fits = lab.fits()
    assert [tag for tag, _ in fits] == ["c"] * 6
    assert {seed for _, seed in fits} == {seed for _, seed in undisturbed[1]}


def test_a_warning_is_shown_once_and_recorded_for_each_trial(lab):
    lab.order("a", "import warnings; warnings.warn('did not converge')")
    code, _, err = lab.sweep("--jobs", "1")
    assert code == 0 and err.count("a: UserWarning: did not converge") == 1
    assert load_results(lab.out)["warnings"].count() == 6


def test_changed_data_is_never_mixed_in_and_the_old_results_remain(lab, undisturbed):
    rows = lab.path / "rows.csv"
    original = rows.read_text()
    lab.sweep("--jobs", "1")
    rows.write_text(original.replace(",", ";").replace("\n", "\r\n"))
    assert would_run(lab) == []

    rows.write_text(original + "1,1,1,no\n")
    lab.sweep("--shard", "1/2", "--jobs", "1")
    assert load_results(lab.out)["status"].value_counts().to_dict() == {"ok": 6, "missing": 6}

    rows.write_text(original)
    lab.fits()
    lab.sweep()
    assert not lab.fits() and lab.table() == undisturbed[0]


def test_editing_a_method_reruns_its_trials_and_no_others(lab):
    probe = lab.path / "probe.py"
    probe.write_text(probe.read_text() + "\nclass Other(Probe):\n    weight = 1\n")
    lab.write_spec("a", f"  - {{method: 'probe:Other', folder: '{lab.path}'}}\n  - erm\n")
    assert lab.sweep("--jobs", "1")[0] == 0
    probe.write_text(probe.read_text().replace("weight = 1", "weight = 2"))
    assert {line.split(", ")[2] for line in would_run(lab)} == {"Other"}


def test_shards_share_the_trials_and_their_folders_merge(lab, undisturbed):
    folders = [lab.path / "one", lab.path / "two"]
    for number, folder in enumerate(folders, 1):
        assert lab.sweep("--shard", f"{number}/2", "--jobs", "1", out=folder)[0] == 0
    assert [lab.table(*folders), lab.fits()] == undisturbed
    assert "3 of 6 repeats, 3 missing" in lab.run("report", folders[0])[1]

    lab.write_spec("c", "seed: 1\n")
    lab.sweep("--jobs", "1", out=lab.path / "other")
    code, _, err = lab.run("report", *folders, lab.path / "other")
    assert code == 2 and "other data or with other settings" in err


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2", "a/b", "-1/2"])
def test_a_bad_shard_is_refused(lab, shard):
    code, _, err = lab.sweep("--shard", shard)
    assert code == 2 and "from 1 to n" in err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("split.train=500", "split.train comes to 500 rows, and 56 are available"),
        ("split.group=nowhere", "nowhere"),
        ("corrupt={kind: class, share: 0.2, flips: {yes: maybe}}", "'maybe'"),
    ],
)
def test_a_spec_that_does_not_fit_its_data_stops_before_any_work(lab, change, cause):
    code, _, err = lab.sweep("--set", change)
    assert code == 2 and cause in err
    assert not lab.out.exists()


def test_the_folder_records_its_provenance(lab):
    lab.spec.write_text("data: rows.csv\nmethods: [{method: dro-aro, epsilon: 0.1, kappa: inf}]\nrepeats: 2\n")
    assert lab.sweep("--jobs", "1")[0] == 0
    frame = load_results(lab.out)
    assert frame["gap"].between(0, 1e-6).all() and (frame["seconds"] > 0).all() and frame["trial_seed"].is_unique
    assert list(frame["kappa"]) == [float("inf")] * 2
    assert list(frame.loc[0, ["train_rows", "test_rows", "checksums.data"]])[:2] == [56, 24]

    [journal] = (lab.out / "records").iterdir()
    header, *_ = [json.loads(line, parse_constant=pytest.fail) for line in journal.read_text().splitlines()]
    assert header["data"][0]["checksum"] == frame.loc[0, "checksums.data"]
    assert header["versions"].keys() >= {"dararo", "numpy", "python"}
    assert next(iter(header["cells"].values()))["settings"]["solver"] == "native"

    journal.write_text(journal.read_text().replace('"format":1', '"format":2'))
    code, _, err = lab.run("report", lab.out)
    assert code == 2 and "later dararo" in err


def test_a_second_experiment_in_the_folder_leaves_the_first_readable(lab, undisturbed):
    lab.sweep("--jobs", "1")
    changes = "name=second", "methods=aro", "test_attacks=[none, l2:1]", "axes.split.train=[20, 40]", "repeats=2"
    assert lab.sweep("--jobs", "1", *(f"--set={change}" for change in changes))[0] == 0
    assert lab.table(lab.out, "--name", "spec") == undisturbed[0]

    frame = load_results(lab.out)
    assert len(frame) == 8 and frame["id"].nunique() == 4 and set(frame["trained_for"]) == {"l2:0.1"}
    assert list(frame["train_rows"]) == list(frame["split.train"])
    clean, attacked = (frame[frame["attack"] == attack] for attack in ("none", "l2:1"))
    assert list(clean["error"]) == list(attacked["clean_error"]) and attacked["error"].mean() > clean["error"].mean()
    _, out, err = lab.run("report", lab.out, "--columns", "split.train")
    assert "split.train 40" in out and "--name chooses another: spec" in err
