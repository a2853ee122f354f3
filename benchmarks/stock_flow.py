"""The baseline: how a submission is usually judged, in a process of its own and with no sandbox.

Stock `load_inline`, inputs made on the CPU, 5 checks and 100 timed calls.
"""

import json
import os
import runpy
import time
from pathlib import Path
from typing import Any

RESULT_FILE = "result.json"
LOG_FILE = "log"
_CHECKS, _WARM_UPS, _TIMED = 5, 3, 100


def run(pair: Path, device: str, folder: Path) -> None:
    """`folder` is empty. It takes the caches, what the file prints, and the result."""
    os.chdir(folder)
    os.environ.update(dict.fromkeys(("TORCH_EXTENSIONS_DIR", "TRITON_HOME", "TRITON_CACHE_DIR"), str(folder)))
    for stream in (1, 2):
        os.dup2(os.open(LOG_FILE, os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
    marks = [("start", time.monotonic())]
    import torch

    def wait() -> None:
        if device == "cuda":
            torch.cuda.synchronize()

    def on_device(values: list[Any]) -> list[Any]:
        return [value.to(device) if isinstance(value, torch.Tensor) else value for value in values]

    def construct(kind: Any) -> Any:
        torch.manual_seed(0)
        arguments = on_device(reference["get_init_inputs"]())
        return kind(*arguments).to(device)

    reference = runpy.run_path(str(pair / "reference.py"))
    marks.append(("importing", time.monotonic()))
    submission = runpy.run_path(str(pair / "submission.py"), reference)
    marks.append(("building", time.monotonic()))
    with torch.no_grad():
        old, new = construct(reference["Model"]), construct(submission["ModelNew"])
        is_right = True
        for _ in range(_CHECKS):
            inputs = on_device(reference["get_inputs"]())
            is_right &= torch.allclose(old(*inputs), new(*inputs), rtol=1e-2, atol=1e-2)
        marks.append(("checking", time.monotonic()))
        for _ in range(_WARM_UPS + _TIMED if is_right else 0):
            new(*inputs)
            wait()
    marks.append(("timing", time.monotonic()))
    phases_s = {name: end - marks[index][1] for index, (name, end) in enumerate(marks[1:])}
    Path(RESULT_FILE).write_text(
        json.dumps({"verdict": "accepted" if is_right else "wrong_answer", "phases_s": phases_s})
    )
