import io
import os

import pytest

from kerneljudge.build.cache import BuildCache, Library
from kerneljudge.build.request import BuildRequest


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("KERNELJUDGE_CACHE", str(tmp_path))
    return tmp_path / "builds"


def request(text, **more):
    return BuildRequest(name="same", units={"main.cpp": text}, **more)


def store(cache, wanted, is_fast=False):
    cache.store(wanted, Library(io.BytesIO(bytes(100)), is_fast)).file.close()


def has(cache, wanted, may_be_fast=True):
    library = cache.open(wanted, may_be_fast=may_be_fast)
    return library is not None and library.file.close() is None


def test_an_entry_is_for_its_sources_flags_toolchain_and_method_alone():
    store(BuildCache("gcc 12"), request("a"), is_fast=True)
    assert has(BuildCache("gcc 12"), request("a"))
    assert not has(BuildCache("gcc 12"), request("b"))
    assert not has(BuildCache("gcc 12"), request("a", cflags=("-O3",)))
    assert not has(BuildCache("gcc 12"), request("a"), may_be_fast=False)
    assert not has(BuildCache("gcc 13"), request("a"))


def test_a_full_cache_drops_what_was_used_longest_ago(folder):
    cache = BuildCache("", max_bytes=250)
    store(cache, request("a"))
    store(cache, request("b"))
    for path in folder.iterdir():
        os.utime(path, (1, 1))
    assert has(cache, request("a"))
    store(cache, request("c"))
    assert [has(cache, request(text)) for text in "abc"] == [True, False, True]


def test_a_store_that_dies_leaves_no_entry_and_is_cleared_up_later(folder):
    class Dying(io.BytesIO):
        def read(self, size=-1):
            raise KeyboardInterrupt

    cache = BuildCache("")
    with pytest.raises(KeyboardInterrupt):
        cache.store(request("a"), Library(Dying(), False))
    assert not has(cache, request("a"))
    (left,) = folder.iterdir()
    os.utime(left, (1, 1))
    store(cache, request("b"))
    assert not left.exists()
