"""compute-sanitizer's command, and what its log says."""

import posixpath
import re
from collections.abc import Iterator

from kerneljudge.tools.messages import MAX_FINDINGS, MAX_PLACES, MAX_TEXT_LENGTH, Access, Finding, Place

LOG = "sanitizer.log"
# PyTorch would cut its tensors from a few large allocations, within which any access is valid.
ENVIRONMENT = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}

_PREFIX = "========= "
_PADDING_BYTES = 4096
_PYTORCHS_KERNELS = "kns=_ZN2at6native"
_LOCATION = re.compile(
    r"(?:\bat |Device Frame: ?)(?P<function>.+?)[+:]0x[0-9a-f]+(?: in (?P<file>.+?):(?P<line>[1-9]\d{0,8})\b)?"
)
_RACE = re.compile(r"(?P<level>\w+): Race reported between ")
_RACING_ACCESS = re.compile(r"(\w+) access at ")
_SUMMARY = re.compile(r"(?:ERROR|RACECHECK) SUMMARY: (\d+)")
_TROUBLE = re.compile(r"Internal Sanitizer Error|Fatal|Error: (?!Race)|Target application|Unable to", re.IGNORECASE)


def command(program: str, check: str) -> list[str]:
    """Errors of CUDA's API are left out, since libraries cause them on purpose."""
    options = ["--padding", str(_PADDING_BYTES), "--report-api-errors", "no"] if check == "memcheck" else []
    options += ["--show-backtrace", "device", "--kernel-name-exclude", _PYTORCHS_KERNELS, "--launch-timeout", "0"]
    return [program, "--tool", check, *options, "--log-file", LOG]


def read_findings(log: str) -> list[Finding]:
    """Each once, though it is reported for many threads."""
    findings: dict[object, Finding] = {}
    for title, *details in _records(log):
        if race := _RACE.match(title):
            finding = _race([title, *details], is_error=race["level"].lower() == "error")
        elif details and details[0].startswith("at "):
            finding = _bad_access(title, details)
        else:
            continue
        findings.setdefault((title, *(access.places for access in finding.accesses)), finding)
    return list(findings.values())[:MAX_FINDINGS]


def read_fault(log: str) -> str | None:
    """Why a log without findings does not show that there are none."""
    titles = [record[0] for record in _records(log)]
    if trouble := next(filter(_TROUBLE.match, titles), None):
        return f"compute-sanitizer says: {trouble.removeprefix('Error: ').rstrip('.')}"
    counts = [int(found[1]) for found in map(_SUMMARY.match, titles) if found]
    if not counts:
        return "compute-sanitizer ended without a summary"
    return f"compute-sanitizer says: {titles[1]}" if any(counts) and not read_findings(log) and titles[1:] else None


def _records(log: str) -> Iterator[list[str]]:
    """A record is a line and the indented ones that follow it."""
    record: list[str] = []
    for line in log.splitlines():
        if line.startswith(_PREFIX) and (text := line.removeprefix(_PREFIX)[:2000]).strip():
            if record and not text.startswith("    "):
                yield record
                record = []
            record.append(text.strip())
    if record:
        yield record


def _bad_access(title: str, details: list[str]) -> Finding:
    frames = [details[0], *(line for line in details if line.startswith("Device Frame"))]
    kernel = _LOCATION.match(frames[-1]) or _LOCATION.match(frames[0])
    thread = [line for line in details if line.startswith("by thread")]
    address = [line for line in details if line.startswith(("Address ", "Access ", "and is "))]
    message = " ".join([title, *([f"in {kernel['function']}"] if kernel else []), *thread])
    message = ". ".join(filter(None, (message, re.sub(r"(?: at)? 0x[0-9a-f]+", "", " ".join(address)))))
    places = _places(frames)
    return Finding(is_error=not title.lower().startswith("warning"), accesses=(_access(message, places),))


def _race(lines: list[str], *, is_error: bool) -> Finding:
    accesses = [
        Access(
            race="write" if kind[1] == "Write" else "read",
            text=located["function"][:MAX_TEXT_LENGTH],
            places=_places([line]),
        )
        for line in lines[:MAX_PLACES]
        if (kind := _RACING_ACCESS.search(line)) and (located := _LOCATION.search(line))
    ]
    return Finding(is_error=is_error, accesses=tuple(accesses) or (_access(lines[0], ()),))


def _access(text: str, places: tuple[Place, ...]) -> Access:
    return Access(text=text[:MAX_TEXT_LENGTH], places=places)


def _places(lines: list[str]) -> tuple[Place, ...]:
    found = [place for place in map(_LOCATION.search, lines) if place and place["file"]][:MAX_PLACES]
    return tuple(
        Place(
            function=place["function"][:MAX_TEXT_LENGTH],
            file=posixpath.basename(place["file"])[:MAX_TEXT_LENGTH],
            line=int(place["line"]),
        )
        for place in found
    )
