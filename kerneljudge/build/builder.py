"""The builder's process: the fast build where that is sure to agree with the stock one, and else the stock one."""

import os
from pathlib import Path

from kerneljudge.build import stock
from kerneljudge.build.diagnostics import error_report
from kerneljudge.build.fast import headers
from kerneljudge.build.fast.coverage import Coverage, NotCovered
from kerneljudge.build.fast.library import COVERAGE_FILE, LIBRARY
from kerneljudge.build.request import MAX_LOG_LENGTH, BuildOrder, BuildReport, BuildRequest, FallingBack
from kerneljudge.sandbox import Channel


def main(supervisor: Channel) -> None:
    order = supervisor.receive(BuildOrder)
    request, is_fast, why_stock = order.request, order.fast_library is not None, None
    try:
        try:
            library = build_fast(request, Path(order.fast_library)) if order.fast_library else None
        except NotCovered as reason:
            library, is_fast, why_stock = None, False, f"The fast build does not cover {str(reason)[:200]}."
            stock.check_includes(request, Path("includes"))
            supervisor.send(FallingBack(why=why_stock))
        if library is None:
            ahead = (order.precompiled_header,) if order.precompiled_header else ()
            library = stock.build(request.extended(include_paths=ahead), Path("stock"))
        fd = os.open(library, os.O_RDONLY)
    except (stock.CompileFailed, FileNotFoundError) as error:
        log = str(error)[:MAX_LOG_LENGTH].replace("kj::", "at::")
        supervisor.send(BuildReport(succeeded=False, is_fast=is_fast, why_stock=why_stock, log=log))
    else:
        log = stock.log_of(library)[:MAX_LOG_LENGTH].replace("kj::", "at::")
        supervisor.send(BuildReport(succeeded=True, is_fast=is_fast, why_stock=why_stock, log=log), [fd])


def build_fast(request: BuildRequest, prebuilt: Path) -> Path:
    """Raises `CompileFailed` only for an error that the stock build would have too."""
    coverage = Coverage.model_validate_json((prebuilt / COVERAGE_FILE).read_bytes())
    coverage.write_headers(request, written := Path("headers").resolve())
    # PyTorch's headers are given as system ones, so these are found first.
    changed = request.extended(
        include_paths=(str(written), str(headers.INCLUDE)),
        ldflags=(f"'{prebuilt}/lib{LIBRARY}.so'", f"'-Wl,-rpath,{prebuilt}'"),
    )
    try:
        return stock.build(changed, Path("fast"))
    except stock.CompileFailed as error:
        if coverage.is_contestants_error(str(error), request):
            raise
        raise NotCovered(_what_failed(str(error))) from None


def _what_failed(log: str) -> str:
    report = error_report(log)
    if not report:
        return "something that the file uses"
    error = report[0].partition("error")[2].partition(": ")[2].replace("kj::", "at::")
    return f"something that the file uses ({error[:160]})"
