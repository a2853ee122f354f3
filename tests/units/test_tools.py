"""Reads made-up output in the formats of Nsight Compute and compute-sanitizer."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kerneljudge.contract.counters import KernelCounters, pack_report, unpack_report
from kerneljudge.tools import nsight, sanitizer


def log(*lines):
    return "".join(f"========= {line}\n" for line in ("COMPUTE-SANITIZER", *lines))


def bad_read(thread, file="/tmp/build/cuda.cu", line=12):
    return (
        "Invalid __global__ read of size 4 bytes",
        "    at __ldg(const float *)+0x70 in sm_32_intrinsics.hpp:134",
        f"    by thread ({thread},0,0) in block (15,0,0)",
        f"    Address 0x7f00000040{thread:02x} is out of bounds",
        "    and is 1 bytes after the nearest allocation at 0x7f0000000000 of size 16,384 bytes",
        f"        Device Frame: void shift<float>(const T1 *, T1 *)+0x60 in {file}:{line}",
        "",
    )


def race(level, file="cuda.cu", lines=(5, 7)):
    return (
        f"{level}: Race reported between Write access at flip(float *)+0x90 in {file}:{lines[0]}",
        f"    and Read access at flip(float *)+0x100 in {file}:{lines[1]} [512 hazards]",
        "",
    )


TABLE = (
    '==PROF== Disconnected\n"ID","Kernel Name","gpu__time_duration.sum","launch__waves_per_multiprocessor",'
    '"sm__throughput.avg.pct_of_peak_sustained_elapsed","lts__t_sector_hit_rate.pct",'
    '"gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"\n'
    '"","","ns","","%","%","%"\n"0","scale(float *, int)","1,204,500","31.03","12.50","n/a","88"\n'
)


def test_a_bad_access_is_told_once_with_its_frames_innermost_first():
    text = log(*bad_read(254), *bad_read(255), *bad_read(3, line=14), "ERROR SUMMARY: 3 errors")
    first, second = sanitizer.read_findings(text)
    (access,) = first.accesses
    assert access.text == (
        "Invalid __global__ read of size 4 bytes in void shift<float>(const T1 *, T1 *) by thread (254,0,0) in block "
        "(15,0,0). Address is out of bounds and is 1 bytes after the nearest allocation of size 16,384 bytes"
    )
    assert [(place.file, place.line) for place in access.places] == [("sm_32_intrinsics.hpp", 134), ("cuda.cu", 12)]
    assert (first.is_error, second.accesses[0].places[1].line) == (True, 14)


@pytest.mark.parametrize(("level", "is_error"), [("Error", True), ("ERROR", True), ("Warning", False)])
def test_a_race_has_both_its_sides(level, is_error):
    text = log(*race(level), "RACECHECK SUMMARY: 1 hazard displayed (1 error, 0 warnings)")
    (finding,) = sanitizer.read_findings(text)
    sides = [(each.race, each.text, each.places[0].line) for each in finding.accesses]
    assert sides == [("write", "flip(float *)", 5), ("read", "flip(float *)", 7)]
    assert (finding.is_error, sanitizer.read_fault(text)) == (is_error, None)


def test_a_finding_without_line_information_names_its_function():
    text = log(
        "Invalid __shared__ write of size 8 bytes", "    at tile()+0x50", "    by thread (0,0,0) in block (0,0,0)"
    )
    ((access,),) = (finding.accesses for finding in sanitizer.read_findings(text))
    assert (access.places, "in tile() by thread" in access.text) == ((), True)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["ERROR SUMMARY: 0 errors"], None),
        (["RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)"], None),
        ([], "without a summary"),
        (
            ["Error: Device not supported. Please refer to the manual.", "ERROR SUMMARY: 1 error"],
            "Device not supported",
        ),
        (["Internal Sanitizer Error: It didn't track the launch.", "ERROR SUMMARY: 0 errors"], "didn't track"),
        (["Target application returned an error", "ERROR SUMMARY: 0 errors"], "returned an error"),
        (["A kind of error that is yet to come", "ERROR SUMMARY: 1 error"], "yet to come"),
    ],
)
def test_a_log_is_clean_only_if_the_sanitizer_got_to_the_end_and_counted_nothing(lines, cause):
    fault = sanitizer.read_fault(log(*lines))
    assert fault is None if cause is None else cause in fault


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.sampled_from([*bad_read(1), *race("Error")]) | st.text("at:+0x1 in(\n", max_size=20), max_size=40),
    st.integers(0, 90),
)
def test_a_log_that_is_cut_or_jumbled_can_be_read_and_is_never_clean(lines, cut):
    text = log(*(line[: -cut or None] for line in lines))
    assert all(finding.accesses[0].text for finding in sanitizer.read_findings(text))
    assert sanitizer.read_fault(text) == "compute-sanitizer ended without a summary"


def test_counters_are_read_by_name_and_a_missing_one_is_null():
    (kernel,) = nsight.read_counters(TABLE)
    expected = {"time_us": 1204.5, "waves": 31.03, "compute": 0.125, "memory": 0.88}
    assert kernel == KernelCounters(name="scale(float *, int)", **expected)
    assert [value for _, value in kernel.rows] == ["1,204.5 µs", "12%", "88%", "31.03"]


def test_counters_that_the_driver_keeps_for_administrators_name_the_setting():
    assert "NVreg_RestrictProfilingToAdminUsers=0" in nsight.read_fault("==ERROR== ERR_NVGPUCTRPERM - The user ...\n")
    assert nsight.read_fault("==PROF== Connected\n==ERROR== It failed:\n==ERROR== Why.\n") == "it says: It failed: Why"


@pytest.mark.parametrize(
    ("compute", "memory", "dram", "waves", "bound"),
    [
        (0.1, 0.2, 0.2, 0.3, "grid"),
        (0.3, 0.5, 0.5, 40, "latency"),
        (0.2, 0.9, 0.9, 40, "dram"),
        (0.2, 0.9, 0.6, 40, "caches"),
        (0.8, 0.3, 0.1, 0.5, "compute"),
        (0.8, 0.75, 0.7, 40, "balanced"),
        (None, 0.9, 0.9, 40, None),
    ],
)
def test_what_bounds_a_kernel(compute, memory, dram, waves, bound):
    kernel = KernelCounters(name="k", compute=compute, memory=memory, dram=dram, waves=waves)
    assert (kernel.bound, bool(kernel.bound_words)) == (bound, bool(bound))
    assert KernelCounters.model_validate_json(kernel.model_dump_json()) == kernel


def test_a_report_is_kept_whole_or_not_at_all():
    assert unpack_report(pack_report(b"NVR\0" * 1000)) == b"NVR\0" * 1000
    assert pack_report(random.Random(0).randbytes(3 << 20)) is None
