"""Compilers and the build cache.

`builder` runs in a sandbox with no GPU, on the submission's sources and flags, and is trusted for nothing: what it
makes is stored under the digest of what it was given, so it can spoil no other build. `prebuild` makes, in such a
sandbox, what is built once for a toolchain. Those two, `stock` and `fast.library` need torch, and the rest does not.
"""
