"""The baseline: how a submission is usually judged, in one fresh process and with no sandbox.

Stock `load_inline`, inputs made on the CPU, 5 checks and 100 timed calls. Prints one line of JSON last.
"""

import json
import runpy
import sys
import time
from typing import Any

_CHECKS, _WARM_UPS, _TIMED = 5, 3, 100


def main(reference_file: str, submission_file: str, device: str) -> None:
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

    reference = runpy.run_path(reference_file)
    marks.append(("importing", time.monotonic()))
    submission = runpy.run_path(submission_file, reference)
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
    print(json.dumps({"verdict": "accepted" if is_right else "wrong_answer", "phases_s": phases_s}))


if __name__ == "__main__":
    main(*sys.argv[1:])
