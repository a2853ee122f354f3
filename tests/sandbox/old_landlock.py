"""In a fork server, has sandboxes ask only for what Landlock had at LANDLOCK_ABI. The kernel then acts as that did."""

import os

import py_landlock

from kerneljudge.sandbox import confine


def version():
    if not (abi := int(os.environ["LANDLOCK_ABI"])):
        raise py_landlock.LandlockError("Function not implemented")
    return min(abi, py_landlock.get_abi_version())


confine.get_abi_version = py_landlock.landlock.get_abi_version = version
