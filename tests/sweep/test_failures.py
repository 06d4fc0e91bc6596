import json
import os
import resource
import signal

import pytest

SLEEP_FROM = "len((self.folder / 'fits.log').read_text().splitlines()) >= {} and time.sleep(600)"


@pytest.mark.parametrize("moment", ["planning", "first trial", "mid-run", "at full speed"])
def test_sigkill_loses_nothing_and_leaves_no_worker(lab, undisturbed, moment):
    started = {"planning": 0, "first trial": 1, "mid-run": 8, "at full speed": 5}[moment]
    for tag in "ab":
        lab.order(tag, "time.sleep(0.02)" if moment == "at full speed" else SLEEP_FROM.format(started))
    sweep = lab.start("--jobs", "2")
    lab.wait_until(lambda: lab.out.exists() and len(lab.log()) >= started)
    if moment == "mid-run":
        lab.wait_until(lambda: len(lab.saved()) >= 6)
    sweep.kill()
    sweep.wait()
    lab.wait_until(lambda: not any(lab.is_running(pid) for *_, pid, _ in lab.log()))
    lab.finishes_as(undisturbed, "--jobs", "1")


def test_ctrl_c_stops_a_long_trial_cleanly(lab, undisturbed):
    lab.order("b", "time.sleep(600)")
    sweep = lab.start("--jobs", "1")
    lab.wait_until(lambda: len(lab.log()) == 7 and len(lab.saved()) == 6)
    os.killpg(sweep.pid, signal.SIGINT)
    message = sweep.communicate(timeout=60)[1]
    assert sweep.returncode == 130
    assert "The same command resumes" in message and "Traceback" not in message
    assert not lab.is_running(lab.log()[-1][2])
    lab.finishes_as(undisturbed, "--jobs", "1")


def test_a_dead_worker_fails_one_trial_only(lab, undisturbed):
    lab.order("a", "order.unlink(); os.kill(os.getpid(), signal.SIGKILL)")
    code, _, err = lab.sweep("--jobs", "1")
    assert code == 1
    assert "a, repeat 0: its worker process was killed by signal 9" in err
    assert len(lab.saved()) == 11
    lab.finishes_as(undisturbed)


def test_a_trial_past_its_time_limit_is_stopped_and_retried(lab, undisturbed):
    lab.order("b", "order.unlink(); time.sleep(600)")
    code, _, err = lab.sweep("--jobs", "1", "--time-limit", "2")
    assert code == 1
    assert "time limit of 2 s" in err
    assert len(lab.saved()) == 11
    lab.finishes_as(undisturbed)


def test_failures_are_shown_in_the_sweep_and_in_the_report(lab, undisturbed):
    lab.order("a", "1 / 0")
    code, _, err = lab.sweep("--jobs", "1")
    assert code == 1
    assert err.count("ZeroDivisionError") == 6 and len(lab.saved()) == 6
    code, out, err = lab.run("report", lab.out)
    assert "(6 failed)" in out and "6 failed: ZeroDivisionError" in err
    lab.finishes_as(undisturbed)


def test_a_full_disk_keeps_the_saved_trials_and_ignores_the_torn_one(lab, undisturbed):
    assert lab.sweep("--jobs", "1", out=lab.path / "sized")[0] == 0
    [journal] = (lab.path / "sized" / "records").iterdir()
    lines = journal.read_bytes().splitlines(keepends=True)
    room = sum(map(len, lines[:6])) + len(lines[6]) // 2
    lab.fits()

    sweep = lab.start("--jobs", "1", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    message = sweep.communicate(timeout=120)[1]
    assert sweep.returncode == 1
    assert "make room" in message and "Traceback" not in message
    [journal] = (lab.out / "records").iterdir()
    with pytest.raises(json.JSONDecodeError):
        json.loads(journal.read_bytes().splitlines()[-1])
    assert len(lab.saved()) == 5
    lab.finishes_as(undisturbed, "--jobs", "1")


def test_two_sweeps_of_one_folder_run_each_trial_once(lab, undisturbed):
    lab.order("a", "while not (self.folder / 'go').exists(): time.sleep(0.01)")
    first = lab.start("--jobs", "1")
    lab.wait_until(lab.log)
    second = lab.start("--shard", "1/2")
    assert any("Waiting for another sweep" in line for line in second.stderr)
    (lab.path / "go").touch()
    assert first.wait(120) == second.wait(120) == 0
    assert [lab.table(), lab.fits()] == undisturbed
