"""NVIDIA's Nsight Compute and compute-sanitizer. `runner` is the sandbox in which one of them watches `one_call`.

`nsight` and `sanitizer` hold each tool's command and read its output, and are pure.
"""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

NSIGHT = "ncu"
SANITIZER = "compute-sanitizer"


@dataclass(frozen=True)
class Program:
    path: str
    readable: tuple[str, ...]  # the folders that it may run from


def find_program(name: str) -> Program | None:
    """On the path, or else in the CUDA toolkit. What is found there is often a script that starts the real one."""
    toolkits = (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda")
    folders = [os.environ.get("PATH", ""), *(f"{toolkit}/bin" for toolkit in toolkits if toolkit)]
    if (found := shutil.which(name, path=os.pathsep.join(folders))) is None:
        return None
    path = Path(found).resolve()
    beside = [folder for pattern in ("nsight-compute*", SANITIZER) for folder in path.parent.parent.glob(pattern)]
    own = path if path.parent in (Path.home(), Path("/")) else path.parent
    return Program(str(path), (str(own), *map(str, beside), "/opt/nvidia/nsight-compute"))
