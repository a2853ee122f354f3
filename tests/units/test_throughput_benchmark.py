"""The throughput benchmark's account of the device's time."""

from benchmarks.runs import Run
from benchmarks.throughput import report_turns


def run(**phases_s):
    return Run(verdict="any", seconds=60, phases_s=phases_s)


def test_only_phases_with_the_device_to_themselves_bound_the_rate(capsys):
    accepted = run(waiting=40, preparing=2, baseline=0.5, checking=1, timing=1)
    report_turns([accepted, run(preparing=2, baseline=0.25, checking=0.25), run(building=9)], hourly=1800)
    assert capsys.readouterr().out == (
        "A file takes 2.00 s, and is alone on the device for 1.00 s (baseline 0.25, checking 0.42, timing 0.33), "
        "which allows 3,600 an hour.\n"
    )


def test_files_that_never_reach_the_device_give_no_bound(capsys):
    report_turns([run(building=1)], hourly=3600)
    assert capsys.readouterr().out == ""
