"""Where compiled kernels are kept. A file is used only if it is whole and was saved under the same key.

There is no index: a file holds a checksum and one compiled signature, and is replaced whole. So processes need no lock.
"""

from __future__ import annotations

import hashlib
import logging
import os
from contextlib import suppress
from pathlib import Path

from planner.base.errors import InputError
from planner.base.files import replacing

MOST_FILES = 400
"""In one folder. An edited kernel replaces its file, but one that is renamed, or built for an old Numba, leaves it."""

_FOLDER = "planner-kernels"
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_folders(source: Path, chosen: str, user_wide: str) -> list[Path]:
    """The folders for the kernels of one source file, best first. `chosen` is the user's choice, or empty."""
    home = source.absolute().parent
    # Several installs may share a folder that lies outside them.
    own = Path(_FOLDER, f"{home.name}-{hashlib.sha256(os.fsencode(home)).hexdigest()[:16]}")
    folders = [home / "__pycache__" / _FOLDER]
    if os.path.isabs(user_wide):  # for a user with no home it still begins with "~"
        folders.append(user_wide / own)
    if not chosen:
        return folders
    # Alone, it is sure to get every kernel from a warm-up.
    return [chosen / own] if can_write(chosen / own) else [chosen / own, *folders]


def load(folders: list[Path], name: str, key: str) -> bytes | None:
    """What was saved under this name and key, in any of the folders."""
    for folder in folders:
        with suppress(OSError):
            stored = (folder / name).read_bytes()
            checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum == _checksum(key, content):
                return content
    return None


def save(folders: list[Path], name: str, key: str, content: bytes) -> None:
    """Saves in the first folder that takes it, if any does."""
    for folder in folders:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).unlink(missing_ok=True)  # it may be read-only, or another user's
            with replacing(folder / name) as draft:
                draft.write_bytes(_checksum(key, content) + content)
        except (OSError, InputError) as error:
            logging.getLogger("planner").debug("cannot cache a kernel in %s: %s", folder, error)
        else:
            _remove_oldest(folder)
            return


def can_write(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK)


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def _remove_oldest(folder: Path) -> None:
    with suppress(OSError):  # another process may be removing them too
        for path in sorted(folder.iterdir(), key=os.path.getmtime)[:-MOST_FILES]:
            path.unlink()
