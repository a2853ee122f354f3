"""The fast build: an unchanged `load_inline` file, compiled without parsing PyTorch's headers.

The headers in include/ stand in for PyTorch's. They declare an opaque `Tensor` and the names that real files use, and
the library in runtime/ passes each call to the real PyTorch and the real pybind11. The compilers and their flags are
the stock build's, so the kernels' machine code is too.

`library` builds that library, once for each toolchain. `coverage` decides whether a file may be built this way, and
whether an error can be believed. When in doubt, the stock build decides.
"""
