"""Carries a folder from one sandbox to another, or to the supervisor, as one file descriptor."""

import shutil
import tarfile
import tempfile
from pathlib import Path
from typing import IO


def pack(folder: Path) -> IO[bytes]:
    packed = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.add(folder, ".")
    packed.flush()
    return packed


def unpack(packed: IO[bytes], folder: Path) -> None:
    """Plain files and folders alone, readable by any user, since each sandbox may have its own."""
    packed.seek(0)
    with tarfile.open(fileobj=packed) as archive:
        for member in archive:
            path = (folder / member.name).resolve()
            if not path.is_relative_to(folder.resolve()) or not (member.isdir() or member.isfile()):
                raise tarfile.TarError(f"{member.name} is not a plain file inside the folder")
            if content := archive.extractfile(member):
                with path.open("wb") as copy:
                    shutil.copyfileobj(content, copy)
            else:
                path.mkdir(exist_ok=True)
            path.chmod(0o755)
