"""Which layers of confinement to try on this host, and where its sandboxes keep their files."""

import os
import tempfile
import threading
from dataclasses import dataclass

from kerneljudge.build.cache import cache_folder
from kerneljudge.devices.backends import DeviceUnavailable
from kerneljudge.runtime import fallbacks
from kerneljudge.sandbox import cgroups

NO_SANDBOX = (
    "This host offers neither Landlock nor namespaces, so nothing can be confined here ({causes}). Use Linux 5.13 or "
    "later with `landlock` in its `lsm=` list, or allow unprivileged user namespaces. To judge a file of your own "
    "without a sandbox, pass --allow-sandbox-escape to `kerneljudge judge`."
)

_may_escape = threading.Event()


@dataclass(frozen=True)
class Layers:
    landlock: bool
    namespaces: bool


def allow_sandbox_escape() -> None:
    """Lets this process judge even where no sandbox can be made. A submission can then reach your files."""
    _may_escape.set()


def candidates() -> list[Layers]:
    """Returns the sets of layers to try, strongest first. Containers refuse in many ways, so only trying tells."""
    order = [Layers(True, True), Layers(True, False), Layers(False, True)]
    if os.environ.get("KERNELJUDGE_NAMESPACES") == "0":
        order = [Layers(True, False)]
    return [*order, Layers(False, False)] if _may_escape.is_set() else order


def usable_cgroup() -> str | None:
    if (parent := cgroups.delegated()) is None:
        return None
    try:
        cgroups.take_over(parent)
    except OSError as error:
        fallbacks.note(
            "no_cgroup", f"Sandboxes do without hard limits, as the cgroup {parent} cannot be used: {error}."
        )
        return None
    return str(parent)


def scratch_parent() -> str:
    """Returns the folder to make sandboxes' scratch folders in.

    Libraries are loaded from a scratch folder and from the cache, so neither may be mounted `noexec`.
    """
    cache = cache_folder()
    try:
        cache.mkdir(parents=True, exist_ok=True)
        if os.statvfs(cache).f_flag & os.ST_NOEXEC:
            raise DeviceUnavailable(
                f"The cache {cache} is mounted `noexec`, so set KERNELJUDGE_CACHE to a folder where programs may run."
            )
        if not os.statvfs(temporary := tempfile.gettempdir()).f_flag & os.ST_NOEXEC:
            return temporary
        (scratch := cache / "scratch").mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise DeviceUnavailable(
            f"The judge has nowhere to keep its files ({error}), so free some space, or set KERNELJUDGE_CACHE and "
            "TMPDIR to folders that it may write."
        ) from error
    fallbacks.note("noexec", f"{temporary} is mounted `noexec`, so scratch folders are made in {scratch}.")
    return str(scratch)
