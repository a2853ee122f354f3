"""The files that every sandbox may use."""

import os
import site
import sys

# Not /etc whole: it holds credentials, and a judge that runs as root owns them.
SYSTEM = (
    "/bin",
    "/lib",
    "/lib64",
    "/sbin",
    "/sys",
    "/usr",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ld.so.conf",
    "/etc/ld.so.conf.d",
    "/etc/localtime",
    "/etc/os-release",
)
DEVICES = ("/dev/null", "/dev/random", "/dev/urandom", "/dev/zero")


def python_installation() -> tuple[str, ...]:
    """This Python and its packages.

    Of a checkout or a PYTHONPATH folder it takes only the packages that have been imported, since the service's
    data may lie beside them.
    """
    roots = {sys.prefix, sys.base_prefix, *site.getsitepackages()}
    if site.ENABLE_USER_SITE:
        roots.add(site.getusersitepackages())
    for name, module in list(sys.modules.items()):
        if "." not in name and (file := vars(module).get("__file__")) and os.path.isabs(file):
            roots.add(os.path.dirname(file) if "__path__" in vars(module) else file)
    return outermost(roots - {"/"})


def outermost(paths: set[str]) -> tuple[str, ...]:
    """The paths that exist, and the targets of those that are links, less any that lies inside another."""
    found = {form for path in paths if os.path.exists(path) for form in (os.path.abspath(path), os.path.realpath(path))}
    kept: list[str] = []
    for path in sorted(found, key=len):
        if not any(path.startswith(parent + "/") for parent in kept):
            kept.append(path)
    return tuple(kept)
