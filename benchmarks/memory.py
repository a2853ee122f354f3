"""Peak memory of the whole host and of its GPU, while something runs."""

import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_INTERVAL_MS = 200


@contextmanager
def peak_memory() -> Iterator[dict[str, int]]:
    """Afterwards the dictionary holds each one's rise over its start, in MiB."""
    peaks: dict[str, int] = {}
    finished, host_mib = threading.Event(), [_host_mib()]

    def watch_host() -> None:
        while not finished.wait(_INTERVAL_MS / 1000):
            host_mib.append(_host_mib())

    query = [
        "nvidia-smi",
        "--id=0",
        "--query-gpu=memory.used",
        "--format=csv,noheader,nounits",
        f"--loop-ms={_INTERVAL_MS}",
    ]
    with subprocess.Popen(query if shutil.which(query[0]) else ["true"], stdout=subprocess.PIPE, text=True) as gpu:
        assert gpu.stdout is not None
        lines = [gpu.stdout.readline()]
        watchers = [threading.Thread(target=watch_host), threading.Thread(target=lines.extend, args=[gpu.stdout])]
        for watcher in watchers:
            watcher.start()
        try:
            yield peaks
        finally:
            finished.set()
            gpu.terminate()
            for watcher in watchers:
                watcher.join()
    for name, used_mib in (("host", host_mib), ("GPU", [int(line) for line in lines if line.strip().isdigit()])):
        if used_mib:
            peaks[name] = max(used_mib) - used_mib[0]


def _host_mib() -> int:
    fields = {line.split(":")[0]: int(line.split()[1]) for line in Path("/proc/meminfo").read_text().splitlines()}
    return (fields["MemTotal"] - fields["MemAvailable"]) >> 10
