"""Carries a folder from one sandbox to another, or to the supervisor, as one file descriptor."""

import shutil
import tarfile
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO


def pack(folders: Mapping[str, Path]) -> IO[bytes]:
    """Each folder goes under its name, or at the top if that is `.`."""
    packed = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, folder in folders.items():
            archive.add(folder, name)
    packed.flush()
    return packed


def unpack(packed: IO[bytes], folder: Path) -> None:
    """Takes only plain files and folders. They are made readable by any user, since each sandbox may have its own."""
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
