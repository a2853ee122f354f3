"""In a fork server, has sandboxes ask only for what Landlock had at LANDLOCK_ABI. The kernel then acts as that did.

With `no-scopes` it reports its own version and refuses scopes, as RHEL 9.7 does. With `idle` it enforces nothing.
"""

import os

import py_landlock

from kerneljudge.sandbox import landlock

KIND = os.environ["LANDLOCK_ABI"]


def version():
    if not (abi := int(KIND)):
        raise py_landlock.LandlockError("Function not implemented")
    return min(abi, py_landlock.get_abi_version())


def create_without_scopes(attributes, create=landlock.create_ruleset):
    if attributes.scoped:
        raise py_landlock.LandlockError("Invalid argument")
    return create(attributes)


if KIND == "no-scopes":
    landlock.create_ruleset = py_landlock.landlock.create_ruleset = create_without_scopes
elif KIND == "idle":
    py_landlock.landlock.restrict_self = lambda *_: None
else:
    landlock.get_abi_version = py_landlock.landlock.get_abi_version = version
